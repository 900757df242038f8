import { describe, expect, test } from 'vitest';
import { Batch, CompletionList, openDevice, runTraffic, Span, softwareNic, wqe } from '../../src/index.js';
import { TRAFFIC_OPS, TRAFFIC_TRANSPORTS, workloadOf } from '../../src/traffic/plan.js';
import { bytesOf, directPair, drain } from './support.js';

describe.each([
  ['direct', true],
  ['through libmlx5', false],
])('%s', (_, direct) => {
  test('a batch of every RC opcode moves the right bytes, and its ids come back', () => {
    const { client, server, source, target } = directPair({ direct });
    const word = new BigUint64Array(server.mr.bytes.buffer, 2048, 1);
    word[0] = 40n;
    for (const id of [1, 2, 3]) server.postRecv([server.mr.range(1024 + 256 * id, 256)], { id: 2 ** 40 + id });
    const batch = new Batch();
    batch.write(target, 0, 1).data(source, 100, 50).data(source, 300, 14);
    batch
      .write(target, 64, 2)
      .inline(Uint8Array.of(9, 8, 7))
      .imm(0xffff_fffe);
    batch.send(3).data(source, 10, 20).signaled();
    batch.send(4).inline(Uint8Array.of(1, 2)).imm(5);
    batch.read(target, 0, 5).data(source, 3000, 64).fence().signaled();
    batch.fetchAdd(target, 2048, 2, 6).data(source, 3200, 8);
    batch
      .compareSwap(target, 2048, 42n, 2n ** 63n, Number.MAX_SAFE_INTEGER)
      .data(source, 3208, 8)
      .signaled();
    const written = [...bytesOf(client, 100, 50), ...bytesOf(client, 300, 14)];
    client.qp.post(batch);

    const sent = drain(client);
    expect(sent.map(({ id, status }) => [id, status])).toEqual(
      [3, 5, Number.MAX_SAFE_INTEGER].map((id) => [id, 'success']),
    );
    expect(sent.map(({ opcode }) => opcode)).toEqual(
      direct ? ['send', 'rdma_read', 'comp_swap'] : Array(3).fill('driver2'),
    );
    expect(drain(server).map(({ id, opcode, byteLength, imm }) => [id - 2 ** 40, opcode, byteLength, imm])).toEqual([
      [1, 'recv_rdma_with_imm', 3, 0xffff_fffe],
      [2, 'recv', 20, undefined],
      [3, 'recv', 2, 5],
    ]);
    expect(bytesOf(server, 0, 68)).toEqual([...written, 9, 8, 7, 0]);
    expect(bytesOf(server, 1536, 20)).toEqual(bytesOf(client, 10, 20));
    expect(bytesOf(client, 3000, 64)).toEqual(written);
    expect([...new BigUint64Array(client.mr.bytes.buffer, 3200, 2), word[0]]).toEqual([40n, 42n, 2n ** 63n]);
    expect(client.qp.outstanding).toBe(0);
  });

  test('a batch that fails validation publishes nothing', () => {
    const { client, server, source, target } = directPair({ direct });
    const stale = new Span({ ...client.mr.range(0), lkey: client.mr.lkey + 0x10000 });
    const batch = new Batch();
    batch.write(target, 0).data(source, 0, 64).signaled();
    batch.write(target, 64).data(stale, 0, 64).signaled();
    const refusal = { name: 'ValidationError', index: 1, findings: [expect.objectContaining({ rule: 'bad-lkey' })] };
    expect(() => client.qp.post(batch)).toThrow(expect.objectContaining(refusal));
    expect(drain(client)).toEqual([]);

    client.qp.post(batch.clear().write(target, 128, 9).data(source, 0, 8).signaled());
    expect(drain(client)).toMatchObject([{ id: 9, status: 'success' }]);
    expect(bytesOf(server, 0, 128)).toEqual(Array(128).fill(0));
  });

  test('a region that has been closed is refused, by a batch and by prepared WQEs that passed before', () => {
    const { client, target } = directPair({ direct });
    const region = client.pd.allocMr(64);
    const batch = new Batch().write(target, 0).data(new Span(region), 0, 64).signaled();
    const prepared = client.qp.prepare(batch.encode(client.qp.number));
    for (const requests of [batch, prepared]) client.qp.post(requests);
    expect(drain(client)).toHaveLength(2);
    region.close();
    for (const requests of [batch, prepared]) expect(() => client.qp.post(requests)).toThrow(/bad-lkey/);
  });

  test('prepared WQEs move, resize and change their immediate, within bounds', () => {
    const { client, server } = directPair({ direct });
    const write = { qpn: client.qp.number, remote: client.remote, data: [client.mr.range(0, 64)], signaled: true };
    const prepared = client.qp.prepare([wqe.write(write), wqe.write({ ...write, imm: 0 })]);
    server.postRecv([]);
    client.qp.post(
      prepared
        .move(0, 4032, 8)
        .move(1, 100, 4091)
        .setLength(1, 5)
        .setImm(1, 77)
        .setId(1, 2 ** 35),
    );
    expect(drain(client).map(({ id }) => id)).toEqual([0, 2 ** 35]);
    expect(drain(server)).toMatchObject([{ imm: 77, byteLength: 5 }]);
    expect([bytesOf(server, 8, 64), bytesOf(server, 4091, 5)]).toEqual([
      bytesOf(client, 4032, 64),
      bytesOf(client, 100, 5),
    ]);

    expect(() => client.qp.post(prepared.setLength(1, 6))).toThrow(/request 1 .*\n.*remote-out-of-bounds/);
    expect(() => client.qp.post(prepared.move(0, 4033, 0))).toThrow(/request 0 .*\n.*local-out-of-bounds/);
    expect(() => client.qp.prepare([wqe.write({ ...write, qpn: 1 })])).toThrow(/qpn-mismatch/);
    expect(drain(client)).toEqual([]);
  });

  test('pollMany gives what poll would', () => {
    const { client, server, source, target } = directPair({ direct, signalAll: true });
    const batch = new Batch();
    for (let id = 0; id < 3; id++) server.postRecv([server.mr], { id: 2 ** 31 + id });
    batch.send().data(source, 0, 10).imm(0xffff_ffff).send().data(source, 0, 20).write(target, 0).imm(3);
    client.qp.post(batch);
    softwareNic.step();
    const list = new CompletionList(2);
    const rows = () => Array.from(list, (_, at) => [list.id(at) - 2 ** 31, list.byteLength(at), list.imm(at)]);
    expect([server.cq.pollMany(list), rows()]).toEqual([
      2,
      [
        [0, 10, 0xffff_ffff],
        [1, 20, undefined],
      ],
    ]);
    expect([server.cq.pollMany(list), rows()]).toEqual([1, [[2, 0, 3]]]);
    expect(list.get(0)).toMatchObject({ opcode: 'recv_rdma_with_imm', queue: 'receive', qpn: server.qp.number });
    expect(() => list.id(1)).toThrow(/no completion 1 among 1/);
    expect(server.cq.pollMany(list)).toBe(0);
    expect(drain(client)).toHaveLength(3);
  });

  test('an error completes with its id and its WQE, the rest are flushed, and the pair recovers', () => {
    const { pair, client, server, source, target } = directPair({ direct });
    const batch = new Batch();
    batch.write(target, 0, 1).data(source, 0, 8);
    batch.write(new Span({ address: target.address, rkey: 0xdead00 }), 0, 2).data(source, 0, 8);
    batch.write(target, 8, 3).data(source, 0, 8);
    for (let round = 0; round < 3; round++) {
      client.qp.post(batch, { validate: false });
      softwareNic.step();
      const list = new CompletionList();
      expect([client.cq.pollMany(list), list.failures]).toEqual([2, 2]);
      expect([...list]).toMatchObject([
        { id: 2, status: 'rem_access_err' },
        { id: 3, status: 'wr_flush_err' },
      ]);
      expect(list.get(0).wqe.subarray(4)).toEqual(batch.encode(client.qp.number)[1].bytes.subarray(4));
      pair.reset();
    }
    client.qp.post([
      { op: 'write', remote: server.mr.range(16), data: [client.mr.range(0, 8)], signaled: true, id: 4 },
    ]);
    expect(drain(client)).toMatchObject([{ id: 4, status: 'success', opcode: 'rdma_write' }]);
    expect(bytesOf(server, 8, 16)).toEqual([...Array(8).fill(0), ...bytesOf(client, 0, 8)]);
  });
});

test('ordinary requests leave the bytes in a direct ring that libmlx5 leaves in its own', () => {
  const [ours, theirs] = [true, false].map((direct) => {
    const { qp } = directPair({
      direct,
      operations: ['send', 'writeImm', 'read', 'compareSwap', 'localInvalidate'],
    }).client;
    const buffer = { address: 0x7f00_0000_1000n, length: 8, lkey: 0x1234, rkey: 0x5678 };
    const requests = [
      { op: 'send', data: [buffer, buffer], solicited: true },
      { op: 'localInvalidate', key: 0x9900 },
      { op: 'write', remote: buffer, inline: Uint8Array.of(1, 2, 3), imm: 7, signaled: true },
      { op: 'read', remote: buffer, data: [buffer], fence: true },
      { op: 'compareSwap', remote: buffer, compare: 1n, swap: 2n, result: buffer },
    ] as const;
    for (const request of requests) qp.post([request], { validate: false });
    const qpn = qp.number.toString(16).padStart(6, '0');
    return Buffer.from(qp.readSendRing().subarray(0, 6 * 64))
      .toString('hex')
      .replaceAll(qpn, 'QPN');
  });
  expect(ours.match(/QPN/g)).toHaveLength(5);
  expect(ours).toBe(theirs);
});

test.each([64, 128] as const)('receives of 1 to 64 bytes reach their buffers, with %i-byte CQEs', (cqeSize) => {
  const { client, server, source } = directPair({ cqeSize });
  const batch = new Batch();
  for (let length = 1; length <= 64; length++) {
    server.postRecv([server.mr.range(64 * (length - 1), 64)], { id: length });
    client.qp.post(batch.clear().send().data(source, length, length).signaled());
    expect(drain(server)).toMatchObject([{ id: length, status: 'success', byteLength: length }]);
    expect(bytesOf(server, 64 * (length - 1), 64)).toEqual([
      ...bytesOf(client, length, length),
      ...Array(64 - length).fill(0),
    ]);
    expect(drain(client)).toHaveLength(1);
  }
});

const runs = TRAFFIC_OPS.flatMap((op) =>
  TRAFFIC_TRANSPORTS.filter(
    (transport) => transport !== 'srd' && workloadOf({ op, transport }).transports.includes(transport),
  ).map((transport) => [op, transport] as const),
);

test.each(runs)('checked %s traffic over %s runs on the direct path', async (op, transport) => {
  using device = openDevice();
  softwareNic.setMode('thread');
  const report = await runTraffic({ device, op, transport, path: 'direct', iterations: 40, depth: 4 });
  expect(report).toMatchObject({ raw: 40, regular: 0, mismatches: 0 });
});
