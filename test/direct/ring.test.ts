import { expect, test } from 'vitest';
import { Batch, QueueFullError, Span, softwareNic, wqe } from '../../src/index.js';
import { queueRecords } from '../../src/sandbox/records/queue.js';
import { sandbox } from '../../src/sandbox/sandbox.js';
import { addon } from '../../src/verbs/native/addon.js';
import { ringSend } from '../../src/verbs/native/doorbell.js';
import { bytesOf, directPair, drain, steppedDevice } from './support.js';

/** Sets the counters of an idle endpoint, ours and the device's, as if it had already done that much work. */
function startAt({ qp, cq }, count: number) {
  const { view } = sandbox();
  const state = queueRecords.QueueState.offsets;
  for (const name of ['producer', 'consumer', 'receiveProducer', 'receiveConsumer']) {
    view.setUint32(qp.rings.address + state[name], count, true);
  }
  const ring = queueRecords.CompletionRing.offsets;
  view.setUint32(cq.ring.address + ring.consumer, count, true);
  view.setUint32(view.getUint32(cq.ring.address + ring.doorbellRecord, true), count & 0xff_ffff);
  ringSend(qp.doorbell);
  addon().ringReceive(qp.doorbell);
  softwareNic.presetQueuePair(qp.device.name, qp.number, { send: count, receive: count });
  softwareNic.presetCompletionQueue(qp.device.name, cq.number, count);
}

test.each([16, 24, 31, 32])('traffic runs across the %i-bit wrap of every counter, and round the rings', (bits) => {
  const { client, server, source } = directPair({ maxSendWr: 4, maxRecvWr: 4, maxInline: 200, cqSize: 7 });
  for (const side of [client, server]) startAt(side, 2 ** bits - 21);
  const batch = new Batch();
  for (let round = 0; round < 40; round++) {
    // One, two, three or four blocks, so that WQEs straddle the ring's end in every way.
    const payload = client.mr.bytes.slice(round, round + [10, 70, 130, 200][round % 4]);
    server.postRecv([server.mr.range(0, 256)], { id: round });
    server.postRecv([server.mr.range(256, 256)], { id: round + 100 });
    client.qp.post(
      batch
        .clear()
        .send(round)
        .inline(payload)
        .send(round + 100)
        .data(source, round, 32)
        .signaled(),
    );
    expect(drain(client)).toMatchObject([{ id: round + 100, status: 'success' }]);
    expect(drain(server)).toMatchObject([{ id: round, byteLength: payload.length }, { id: round + 100 }]);
    expect([bytesOf(server, 0, payload.length), bytesOf(server, 256, 32)]).toEqual([
      [...payload],
      bytesOf(client, round, 32),
    ]);
  }
  expect([client.qp.outstanding, client.qp.producerIndex]).toEqual([0, 140 - 21]);
});

test('room is counted in blocks, and comes back only with a polled completion', () => {
  const { client, target } = directPair({ maxSendWr: 4, maxSge: 1, maxInline: 0 });
  const twoBlocks = new Batch().write(target, 0).inline(new Uint8Array(60));
  const oneBlock = new Batch().write(target, 0).inline(new Uint8Array(8)).signaled();
  expect(client.qp.caps.ringBlocks).toBe(4);
  client.qp.post(twoBlocks);
  client.qp.post(oneBlock);
  const liveBlocks = () => client.qp.readSendRing().subarray(0, 3 * 64);
  const before = liveBlocks();
  expect(() => client.qp.post(twoBlocks)).toThrow(/3 of 4 blocks in use/);
  softwareNic.step();
  expect(() => client.qp.post(twoBlocks)).toThrow(QueueFullError);
  expect(liveBlocks()).toEqual(before);
  expect(drain(client)).toHaveLength(1);
  expect(client.qp.outstanding).toBe(0);
  expect(() => client.qp.post(twoBlocks.write(target, 0).inline(new Uint8Array(100)))).toThrow(
    /even in the empty ring/,
  );
});

test('a full receive queue refuses another, and a short list does not reach an earlier buffer', () => {
  const { client, server, source } = directPair({ maxRecvWr: 2, maxSge: 2 });
  const send = new Batch().send().data(source, 0, 16).signaled();
  for (const _ of [0, 1]) server.postRecv([server.mr.range(0, 8), server.mr.range(100, 8)]);
  expect(() => server.postRecv()).toThrow(QueueFullError);
  for (const _ of [0, 1]) client.qp.post(send);
  expect(drain(server)).toMatchObject([{ status: 'success' }, { status: 'success' }]);
  server.postRecv([server.mr.range(8, 0), server.mr.range(0, 8)], { id: 5 });
  client.qp.post(send);
  expect(drain(server)).toMatchObject([{ id: 5, status: 'loc_len_err', queue: 'receive' }]);
});

test.each([
  ['ds 0', { 'ctrl.ds': 0 }],
  ['a ds beyond its bytes', { 'ctrl.ds': 63 }],
  ["another queue's number", { 'ctrl.qpn': 0 }],
])('a WQE with %s reaches the device when validation is off', (_, change) => {
  const { pair, client } = directPair();
  const sound = wqe.write({ qpn: client.qp.number, remote: client.remote, data: [client.mr], signaled: true });
  expect(() => client.qp.postRaw(sound.with(change))).toThrow(/was not posted/);
  client.qp.postRaw(sound.with(change), { validate: false, id: 3 });
  expect(drain(client)).toMatchObject([{ id: 3, status: expect.stringMatching(/^loc_/) }]);
  pair.reset();
  client.qp.postRaw(sound);
  expect(drain(client)).toMatchObject([{ status: 'success' }]);
});

test('queue pairs share a completion queue, and one that is reset or closed leaves nothing in it', () => {
  const device = steppedDevice();
  const pd = device.allocPd();
  const span = new Span(pd.allocMr(64));
  const cq = device.createCq({ direct: true });
  const queuePairs = [0, 1, 2, 3].map(() => pd.createQp({ direct: true, sendCq: cq }));
  for (const qp of queuePairs) qp.connect(qp.address());
  for (const first of [0, 10]) {
    for (const [at, qp] of queuePairs.entries())
      qp.post(
        new Batch()
          .write(span, 0, first + at)
          .data(span, 32, 8)
          .signaled(),
      );
    softwareNic.step();
  }
  queuePairs[0].reset();
  queuePairs[2].close();
  const found = drain({ cq }).map(
    ({ qpn, id, status }) => `${queuePairs.findIndex((qp) => qp.number === qpn)} ${id} ${status}`,
  );
  expect(found.sort()).toEqual(['1 1 success', '1 11 success', '3 13 success', '3 3 success']);
});

test('a queue has one owner', () => {
  const { device, client } = directPair();
  const scratch = sandbox().allocate(2048);
  expect(() => addon().postSend(client.qp.handle, scratch, 0)).toThrow(/libmlx5 must not post/);
  expect(() => addon().pollCq(client.cq.handle, scratch)).toThrow(/libmlx5 must not touch/);
  expect(() => client.cq.resize(1024)).toThrow(/libmlx5 must not touch/);
  expect(() => client.pd.createQp({ sendCq: client.cq })).toThrow(/needs ordinary ones/);
  expect(() => client.pd.createQp({ sendCq: device.createCq(), direct: true })).toThrow(/direct: true/);
  sandbox().release(scratch);
});

test.each([
  [{ srq: true }, /shared receive queue/],
  [{ events: true }, /no channel/],
  [{ scatterToCqe: true }, /cannot scatter/],
])('a direct endpoint refuses %o', (options, message) => {
  expect(() => steppedDevice().loopback({ direct: true, ...options })).toThrow(message);
});

test('a queue that is unconnected, closed or not RC says so', () => {
  const { device, client, source } = directPair({ transport: 'ud' });
  const batch = new Batch().send().data(source, 0, 8);
  expect(() => client.qp.post(batch)).toThrow(/has no route/);
  expect(() => device.createEndpoint({ direct: true }).qp.post(batch)).toThrow(/not connected/);
  device.close();
  for (const use of [
    () => client.qp.post(batch),
    () => client.qp.postRecv([]),
    () => client.cq.poll(),
    () => client.qp.outstanding,
  ]) {
    expect(use).toThrow(/is closed/);
  }
});

test('closing direct queues gives their sandbox memory back', () => {
  const device = steppedDevice();
  device.loopback({ direct: true, maxSendWr: 1024 }).close();
  const size = sandbox().bytes.length;
  for (let round = 0; round < 100; round++) device.loopback({ direct: true, maxSendWr: 1024 }).close();
  expect(sandbox().bytes.length).toBe(size);
});
