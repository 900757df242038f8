// Each of these would crash libefa, or have it post something other than what was asked.
import { expect, test } from 'vitest';
import { QueueFullError, softwareNic, wqe } from '../../src/index.js';
import { card, contents, pair, payload, pollAll, stepByHand } from './pairs.js';

test.each([
  [{ maxSge: 0 }, /maxSge must be a whole number from 1 to 2, not 0/],
  [{ maxInline: 33 }, /maxInline must be a whole number from 0 to 32/],
  [{ extended: false, operations: ['read'] }, /need an extended queue pair/],
  [{ operations: ['fetchAdd'] }, /an operation on srd must be one of/],
  [{ transport: 'rc' }, /EFA has srd and ud, and no rc/],
  [{ rawWqe: true }, /EFA has no call that posts a raw WQE/],
  [{ direct: true }, /EFA has no call that posts a raw WQE/],
] as const)('a queue pair with %j is refused', (options, message) => {
  const device = card();
  expect(() => device.allocPd().createQp({ sendCq: device.createCq(), ...options })).toThrow(message);
});

test('a queue pair with no receive queue sends', async () => {
  const { client, server } = pair({ maxRecvWr: 0, server: { maxRecvWr: 1 } });
  expect(() => client.postRecv()).toThrow(/no receive queue/);
  client.mr.bytes.set(payload(1024));
  server.postRecv();
  client.qp.postSend([client.mr], { route: client.route });
  await server.cq.next();
  expect(contents(server)).toEqual(payload(1024));
});

test('a receive is refused where its length would be cut to 16 bits', async () => {
  const { client, server } = pair({ bufferSize: 65_536 });
  expect(() => server.postRecv([server.mr])).toThrow(/receive buffer is 65536, but EFA takes at most 65535/);
  server.postRecv([server.mr.range(0, 65_535)], { id: 2 });
  client.qp.postSend([client.mr.range(0, 8928)], { route: client.route });
  expect(await server.cq.next()).toMatchObject({ id: 2, byteLength: 8928 });
});

test.each([true, false])('a bad request posts none of its batch (extended: %s)', (extended) => {
  stepByHand();
  const { client, server } = pair({ extended, signalAll: false });
  const { route, mr } = client;
  const good = { op: 'send', data: [mr], route, signaled: true } as const;
  const closed = client.pd.createAh({ gid: 'fe80::1' });
  closed.close();
  const foreign = card().allocPd().createAh({ gid: 'fe80::1' });
  const refusals = [
    [{ signaled: false }, /EFA has no unsignalled requests/],
    [{ route: undefined }, /route.ah is missing/],
    [{ route: { ...route, ah: closed } }, /address handle is closed/],
    [{ route: { ...route, ah: foreign } }, /belongs to another device/],
    [{ route: { ...route, remoteQpn: 0x1_0000 + server.qp.number } }, /remoteQpn is \d+, but EFA takes at most 65535/],
    [{ data: [{ ...mr.range(0), lkey: mr.lkey + 2 ** 24 }] }, /lkey is \d+, but EFA takes at most/],
    [{ data: [mr, mr, mr] }, /3 buffers/],
    [{ data: [], inline: payload(1) }, /raise maxInline/],
    [{ fence: true }, /EFA has no fence/],
    [{ solicited: true }, /solicited/],
  ] as const;
  server.postRecv();
  for (const [change, message] of refusals)
    expect(() => client.qp.post([good, { ...good, ...change }])).toThrow(message);
  expect(softwareNic.step()).toBe(0);

  client.qp.post([good]);
  expect(softwareNic.step()).toBe(1);
  expect(server.cq.poll()).toMatchObject({ status: 'success', byteLength: 1024 });
});

test('a read takes one buffer', () => {
  const { client } = pair({ operations: ['read'] });
  const data = [client.mr.range(0, 8), client.mr.range(8, 8)];
  const read = { op: 'read', data, remote: client.remote, route: client.route } as const;
  expect(() => client.qp.post([read])).toThrow(/takes one buffer/);
});

test('a raw mlx5 WQE is refused with the reason', () => {
  const { qp, mr } = pair().client;
  const send = wqe.send({ qpn: qp.number, signaled: true, data: [mr] });
  for (const attempt of [
    () => qp.postRaw(send),
    () => qp.postRaw(send.bytes, { validate: false }),
    () => qp.post([send]),
    () => qp.validate(send),
  ]) {
    expect(attempt).toThrow(/EFA has no call that posts a raw WQE/);
  }
});

test.each([true, false])('a batch that does not fit is not begun (extended: %s)', (extended) => {
  stepByHand();
  const { client, server } = pair({ extended, maxSendWr: 4, maxRecvWr: 4, maxSge: 1 });
  const sends = (count: number) => Array(count).fill({ op: 'send', data: [client.mr], route: client.route });
  for (let count = 0; count < 4; count++) server.postRecv();
  expect(() => server.postRecv()).toThrow(QueueFullError);
  client.qp.post(sends(3));
  expect(() => client.qp.post(sends(2))).toThrow(QueueFullError);
  expect(softwareNic.step()).toBe(3);
  expect(client.qp.outstanding).toBe(3);
  pollAll(client.cq);
  client.qp.post(sends(4));
  expect(client.qp.outstanding).toBe(4);
});

test('a reset waits for outstanding requests, and the ids that follow are right', () => {
  stepByHand();
  const both = pair({ maxRecvWr: 4 });
  const { client, server } = both;
  const exchange = (ids: number[]) => {
    for (const id of ids) client.qp.postSend([client.mr], { id, route: client.route });
    softwareNic.step();
    expect(pollAll(client.cq).map(({ id }) => id)).toEqual(ids);
    return pollAll(server.cq).map(({ id }) => id);
  };
  for (const id of [1, 2, 3]) server.postRecv([server.mr], { id });
  expect(exchange([1])).toEqual([1]);
  expect(() => server.qp.reset()).toThrow(/requests outstanding, and this one has 2/);

  server.qp.modify({ state: 'error' });
  expect(() => server.postRecv()).toThrow(/error state/);
  softwareNic.step();
  expect(pollAll(server.cq)).toMatchObject([2, 3].map((id) => ({ id, status: 'wr_flush_err', queue: 'receive' })));
  both.reset();
  for (const id of [4, 5, 6]) server.postRecv([server.mr], { id });
  expect(exchange([7, 8, 9])).toEqual([4, 5, 6]);
});

test.each([true, false])("a closed queue pair's completions go, and others' stay (extended: %s)", (extended) => {
  stepByHand();
  const { client, server } = pair({ extended });
  const doomed = client.pd.createQp({ sendCq: client.cq, signalAll: true });
  doomed.connect();
  for (const [id, qp] of [doomed, client.qp, doomed, client.qp].entries()) {
    server.postRecv();
    qp.postSend([client.mr], { id, route: client.route });
    softwareNic.step();
  }
  doomed.close();
  expect(pollAll(client.cq).map(({ id }) => id)).toEqual([1, 3]);
  expect(client.qp.outstanding).toBe(0);
});
