import { openDevice, softwareNic, wqe } from '../../src/index.js';
import { expect, type HostileRun, test, underHostileSeeds } from '../../src/vitest/index.js';

/** Reads the peer's buffer, and writes what it read to another place there. */
const forward =
  (fence: boolean) =>
  async ({ client, server }: HostileRun) => {
    const { qp, mr, remote } = client;
    server.mr.bytes.fill(7, 0, 8);
    qp.post([
      { op: 'read', remote, data: [mr.range(0, 8)] },
      { op: 'write', remote: remote.range(64), data: [mr.range(0, 8)], fence, signaled: true },
    ]);
    await expect(client).toCompleteWith();
    expect(server.mr.bytes[64]).toBe(7);
  };

test('a sound test passes under every seed', underHostileSeeds(forward(true), { seeds: 8, failOn: 'warning' }));

test('a missing fence fails with its seed, the finding and what the device did, and fails again', async () => {
  const error = await underHostileSeeds(forward(false), { failOn: 'warning' })().catch((thrown) => thrown);
  const seed = Number(/hostile seed (\d+)/.exec(error.message)?.[1]);
  expect(error.message).toMatch(/fence[\s\S]*QP 0x/);
  await expect(underHostileSeeds(forward(false), { seeds: [seed], failOn: 'warning' })()).rejects.toThrow(
    `seed ${seed}.`,
  );
});

test("a race fails the test's own assertion, which stays the error", async () => {
  const tooSoon = async ({ client, server }: HostileRun) => {
    server.mr.bytes.fill(7);
    client.qp.post([{ op: 'read', remote: client.remote, data: [client.mr], signaled: true }]);
    expect(client.mr.bytes[0]).toBe(7);
  };
  await expect(underHostileSeeds(tooSoon, { only: ['poison'] })()).rejects.toMatchObject({
    name: 'AssertionError',
    message: expect.stringMatching(/to be 7[\s\S]*hostile seed \d+/),
  });
});

test('a finding fails a test whose assertions all hold, and a warning only when that is asked for', async () => {
  const posting = (changes: Record<string, number>) => async (run: HostileRun) => {
    const { qp, cq, mr, remote } = run.client;
    qp.postRaw(wqe.write({ qpn: qp.number, signaled: true, remote, data: [mr] }).with(changes), { validate: false });
    await cq.next().catch(() => {});
  };
  await expect(underHostileSeeds(posting({ 'data.lkey': 1 }))()).rejects.toThrow(/seed 1\.[\s\S]*error bad-lkey/);
  const solicitedWrite = posting({ 'ctrl.se': 1 });
  await underHostileSeeds(solicitedWrite, { seeds: 2 })();
  await expect(underHostileSeeds(solicitedWrite, { failOn: 'warning' })()).rejects.toThrow(
    /\nwarning solicited-without/,
  );
});

test('each seed has a device of its own, and the NIC is in order again afterwards', async () => {
  const runs: HostileRun[] = [];
  await underHostileSeeds((run) => runs.push(run), { seeds: [5, 9], pairOptions: { transport: 'ud' } })();
  expect(runs.map(({ seed, device, client }) => [seed, device.closed, client.qp.transport])).toEqual([
    [5, true, 'ud'],
    [9, true, 'ud'],
  ]);
  using device = openDevice();
  const before = softwareNic.libertiesTaken();
  for (let round = 0; round < 10; round++) await forward(true)(device.loopback() as unknown as HostileRun);
  expect(softwareNic.libertiesTaken()).toEqual(before);
});

test('options that would test nothing are refused', () => {
  expect(() => underHostileSeeds(() => {}, { seeds: 0 })).toThrow(/number of seeds/);
  expect(() => underHostileSeeds(() => {}, { deviceName: 'mlx5_0' })).toThrow(/software card/);
});
