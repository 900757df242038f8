// The hostile device is never worse than a card: where a program leaves no race, it gives what the in-order one gives.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type Loopback, type OrdinaryRequest, softwareNic } from '../../src/index.js';
import { payload } from '../verbs/support.js';
import { steppedCard } from './outcomes.js';

const SLOT = 64;
const MAX_REQUESTS = 24;
const BAD_KEY = 0x7fff00;

const step = fc.record({
  op: fc.constantFrom('write', 'relaxedWrite', 'writeImm', 'send', 'read', 'fetchAdd', 'memcpy'),
  local: fc.nat(2),
  remote: fc.nat(2),
  length: fc.constantFrom(0, 8, 24, SLOT),
  signaled: fc.boolean(),
  fault: fc.oneof(
    { weight: 30, arbitrary: fc.constant('none') },
    { weight: 1, arbitrary: fc.constantFrom('lkey', 'rkey') },
  ),
});
type Step = typeof step extends fc.Arbitrary<infer Value> ? Value : never;

function runnerOf(pair: Loopback) {
  const { client, server } = pair;
  const relaxed = server.pd.registerMr(server.mr.bytes, { access: ['localWrite', 'remoteWrite', 'relaxedOrdering'] });

  /** With `fence` all requests share three slots. Without, each has its own. */
  function requestOf(given: Step, id: number, fence: boolean): OrdinaryRequest {
    const { op, signaled, fault } = given;
    const length = op === 'fetchAdd' ? 8 : op === 'memcpy' ? given.length || 8 : given.length;
    const [from, to] = fence ? [given.local, given.remote] : [id, id];
    const { address, lkey } = client.mr.range(from * SLOT, length);
    const local = { address, length, lkey: fault === 'lkey' ? BAD_KEY : lkey };
    const target = (op === 'relaxedWrite' ? relaxed : server.mr).range(to * SLOT, length);
    const remote = { address: target.address, rkey: fault === 'rkey' ? BAD_KEY : target.rkey };
    const common = { id, signaled, fence };
    const data = length === 0 ? [] : [local];
    if (op === 'send') return { op, data, ...common };
    if (op === 'read') return { op, data, remote, ...common };
    if (op === 'fetchAdd') return { op, add: id + 1, result: local, remote, ...common };
    if (op !== 'memcpy') return { op: 'write', data, remote, imm: op === 'writeImm' ? id : undefined, ...common };
    const destination = client.mr.range((MAX_REQUESTS + to) * SLOT, length);
    return { op, source: local, destination, length, id, signaled, fence };
  }

  return (steps: Step[], fence: boolean) => {
    pair.reset();
    client.mr.bytes.set(payload(client.mr.length, 1));
    server.mr.bytes.set(payload(server.mr.length, 2));
    const takers = steps.filter(({ op }) => op === 'send' || op === 'writeImm');
    client.qp.post(steps.map((given, id) => requestOf(given, id, fence)));
    // The first messages meet no receive, and are sent again.
    softwareNic.step();
    for (const [id] of takers.entries()) server.postRecv([server.mr.range((MAX_REQUESTS + id) * SLOT, SLOT)], { id });
    softwareNic.step({ exhaustRetries: true });
    const completions = [];
    for (let next = client.cq.poll(); next; next = client.cq.poll()) completions.push(`${next.id} ${next.status}`);
    // After a failure, what the flushed requests had done by then is undefined.
    if (completions.some((text) => !text.endsWith('success'))) return { completions };
    return { completions, memory: [client, server].map(({ mr }) => Buffer.from(mr.bytes).toString('hex')) };
  };
}

test.each([true, false])('random requests with fence: %s end as they do in order', (fence) => {
  const operations = ['send', 'write', 'writeImm', 'read', 'fetchAdd', 'memcpy'] as const;
  const pair = steppedCard().loopback({ operations, bufferSize: 2 * MAX_REQUESTS * SLOT });
  const run = runnerOf(pair);
  const kinds = { clean: 0, failed: 0 };
  const programs = fc.array(step, { minLength: 1, maxLength: MAX_REQUESTS, size: 'max' });
  fc.assert(
    fc.property(programs, fc.nat(), (steps, seed) => {
      softwareNic.setSchedule('in-order');
      const expected = run(steps, fence);
      softwareNic.setSchedule('hostile', { seed, byteOrder: true });
      expect(run(steps, fence)).toEqual(expected);
      kinds[expected.memory ? 'clean' : 'failed']++;
    }),
    { seed: 1, numRuns: 300 },
  );
  expect(Math.min(kinds.clean, kinds.failed)).toBeGreaterThan(30);
});
