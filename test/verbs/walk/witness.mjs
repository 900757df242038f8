import assert from 'node:assert/strict';
import { openDevice, softwareNic } from 'wqekit';

const PATIENCE_MS = 60_000;

/** A queue pair that the walk cannot close. Exactly the requests of the posts that succeed must complete, in order. */
export class Witness {
  #expected = [];
  #nextId = 1;

  constructor(direct) {
    this.pair = openDevice().loopback({ direct });
  }

  post(world) {
    const { dice } = world;
    const { qp, mr, remote } = this.pair.client;
    const ids = dice.list(4, () => this.#nextId++);
    const requests = ids.map((id) => {
      const write = { op: 'write', id, signaled: true, data: [mr.range(0, 8)], remote };
      if (dice.oneIn(12)) return { ...write, imm: -1 };
      const name = dice.pick(Object.keys(write));
      const get = () => {
        world.reenter();
        return write[name];
      };
      return dice.oneIn(3) ? Object.defineProperty({ ...write }, name, { get }) : write;
    });
    if (world.attempt(() => qp.post(requests) ?? true)) this.#expected.push(...ids);
    this.#collect();
  }

  #collect() {
    const { cq } = this.pair.client;
    const deadline = Date.now() + PATIENCE_MS;
    let failed = false;
    while (this.#expected.length > 0) {
      const completion = cq.poll();
      if (completion) assert.equal(completion.id, this.#expected.shift());
      else if (softwareNic.mode() === 'stepped') softwareNic.step({ exhaustRetries: true });
      // A queue pair that is connected to a random number may have hit ours.
      failed ||= completion !== undefined && completion.status !== 'success';
      assert.ok(Date.now() < deadline, `request ${this.#expected[0]} never completed`);
    }
    assert.equal(cq.poll(), undefined);
    if (failed) this.pair.reset();
  }
}
