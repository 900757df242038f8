import { describe, expect, test } from 'vitest';
import {
  CtrlFlag,
  CtrlSegment,
  DataSegment,
  type Endpoint,
  Opcode,
  type OrdinaryRequest,
  QueueFullError,
  softwareNic,
  ValidationError,
  Wqe,
  wqe,
} from '../../src/index.js';
import { encodeRequest } from '../../src/verbs/request/check.js';
import { completions, hex, payload, statuses, steppedPair, testDevice } from './support.js';

// Its ring is a single block.
const TINY_QUEUE = { maxSendWr: 1, maxRecvWr: 4, maxSge: 2, maxInline: 0, operations: ['send'] } as const;
const BLOCK = 64;

function handMadeSend({ qp, mr }: Endpoint): Wqe {
  const ctrl = new CtrlSegment();
  ctrl.fm_ce_se = CtrlFlag.CQ_UPDATE;
  ctrl.opmod_idx_opcode = Opcode.SEND;
  ctrl.qpn_ds = 3 | (qp.number << 8);
  const half = mr.length / 2;
  const halves = [0, half].map(
    (offset) => new DataSegment({ byte_count: half, lkey: mr.lkey, addr: mr.address + BigInt(offset) }),
  );
  return Wqe.fromSegments([ctrl, ...halves]);
}

describe('raw and ordinary SENDs in turn', () => {
  test('ten rounds on a queue of one, with the device on its own thread', async () => {
    const { client, server } = testDevice().loopback(TINY_QUEUE);
    expect(client.qp.caps).toMatchObject({ maxSendWr: 1, maxRecvWr: 4, maxSendSge: 2, maxRecvSge: 2 });
    const raw = handMadeSend(client);
    for (let round = 0; round < 10; round++) {
      client.mr.bytes.set(payload(1024, round));
      server.postRecv([server.mr.range(0, 512), server.mr.range(512)]);
      if (round % 2 === 0) client.qp.postRaw(raw);
      else client.qp.postSend([client.mr.range(0, 512), client.mr.range(512)], { signaled: true });
      const [sent, received] = await Promise.all([client.cq.next(), server.cq.next()]);
      expect(sent.opcode).toBe(round % 2 === 0 ? 'driver2' : 'send');
      expect(received.byteLength).toBe(1024);
      expect(hex(server.mr.bytes)).toBe(hex(payload(1024, round)));
    }
  });

  test('70,000 rounds, past the 16-bit index', () => {
    const { client, server } = steppedPair(TINY_QUEUE);
    const raw = handMadeSend(client);
    const words = new Uint32Array(client.mr.bytes.buffer);
    const wrong: number[] = [];
    for (let round = 0; round < 70_000; round++) {
      words.fill(round + 1);
      server.postRecv([server.mr], { id: round });
      if (round % 2 === 0) client.qp.postRaw(raw, { id: round });
      else client.qp.postSend([client.mr], { id: round, signaled: true });
      softwareNic.step();
      const sent = client.cq.poll();
      const isRight =
        sent?.opcode === (round % 2 === 0 ? 'driver2' : 'send') &&
        sent.id === round &&
        server.cq.poll()?.id === round &&
        Buffer.compare(server.mr.bytes, client.mr.bytes) === 0;
      if (!isRight) wrong.push(round);
    }
    expect(wrong).toEqual([]);
    expect(Wqe.from(client.qp.readSendRing()).get('ctrl.wqe_index')).toBe(69_999 % 65_536);
  });

  test("multi-block WQEs that straddle the ring's end", () => {
    const { client, server } = steppedPair({ maxSendWr: 2, maxSge: 12, maxInline: 0 });
    const { ringBlocks } = client.qp.caps;
    const straddled = { raw: 0, regular: 0 };
    let producer = 0;
    for (let round = 0; round < 60; round++) {
      const count = 4 + (round % 9);
      const data = Array.from({ length: count }, (_, index) => client.mr.range(index * 10, 10));
      const path = round % 2 === 0 ? 'raw' : 'regular';
      client.mr.bytes.set(payload(count * 10, round));
      server.postRecv();
      if (path === 'raw') client.qp.postRaw(wqe.send({ qpn: client.qp.number, signaled: true, data }));
      else client.qp.postSend(data, { signaled: true });
      expect(statuses(client.cq)).toEqual(['success']);
      expect(server.cq.poll()?.byteLength).toBe(count * 10);
      expect(hex(server.mr.bytes.subarray(0, count * 10))).toBe(hex(payload(count * 10, round)));
      const blocks = Math.ceil((1 + count) / 4);
      if ((producer % ringBlocks) + blocks > ringBlocks) straddled[path]++;
      producer += blocks;
    }
    expect(Math.min(straddled.raw, straddled.regular)).toBeGreaterThan(1);
  });
});

describe.each(['raw', 'regular'])('a %s request that fails, and the ones behind it', (path) => {
  function post({ qp }: Endpoint, requests: OrdinaryRequest[]) {
    const onPath = requests.map((request, id) =>
      path === 'raw' ? ({ op: 'raw', wqe: encodeRequest(qp, request), id } as const) : { ...request, id },
    );
    qp.post(onPath, { validate: false });
  }
  const summary = ({ cq }: Endpoint) => completions(cq).map(({ id, status }) => `${id} ${status}`);

  test('a bad lkey', () => {
    const { client, server } = steppedPair();
    const sound = { op: 'send', data: [client.mr] } as const;
    server.postRecv();
    post(client, [{ op: 'send', data: [{ ...client.mr.range(0), lkey: 0xbad00 }] }, sound, sound]);
    expect(summary(client)).toEqual(['0 loc_prot_err', '1 wr_flush_err', '2 wr_flush_err']);
    expect(summary(server)).toEqual([]);
  });

  test('a bad rkey', () => {
    const { client, server } = steppedPair();
    const sound = { op: 'write', data: [client.mr], remote: server.mr } as const;
    client.mr.bytes.fill(1);
    post(client, [{ ...sound, remote: { ...client.remote, rkey: 0xbad00 } }, sound]);
    expect(summary(client)).toEqual(['0 rem_access_err', '1 wr_flush_err']);
    expect(server.mr.bytes.includes(1)).toBe(false);
  });

  test('a short receive', () => {
    const { client, server } = steppedPair();
    const send = { op: 'send', data: [client.mr] } as const;
    server.postRecv([server.mr.range(0, 1023)], { id: 8 });
    server.postRecv([server.mr], { id: 9 });
    post(client, [send, send]);
    expect(summary(client)).toEqual(['0 rem_inv_req_err', '1 wr_flush_err']);
    expect(summary(server)).toEqual(['8 loc_len_err', '9 wr_flush_err']);
  });
});

describe('our bytes equal those that libmlx5 leaves in the ring', () => {
  const requests = ({ mr, remote }: Endpoint): Record<string, OrdinaryRequest> => ({
    send: { op: 'send', data: [mr.range(0, 100), mr.range(200, 1)], solicited: true },
    empty: { op: 'send' },
    inline: { op: 'send', inline: payload(61), signaled: true },
    sendImm: { op: 'send', data: [mr], imm: 0x11223344 },
    sendInvalidate: { op: 'send', data: [mr], invalidateRkey: 0xa1b2c3d4, fence: true },
    write: { op: 'write', data: [mr], remote },
    writeImm: { op: 'write', inline: payload(12), remote, imm: 0xfedcba98 },
    read: { op: 'read', data: [mr.range(8, 16), mr.range(64, 3)], remote },
    compareSwap: {
      op: 'compareSwap',
      remote,
      result: mr.range(0, 8),
      compare: 2n ** 64n - 2n,
      swap: 0x0102030405060708n,
    },
    fetchAdd: { op: 'fetchAdd', remote, result: mr.range(8, 8), add: 2n ** 63n + 1n },
  });
  const reliable = Object.keys(requests({ mr: { range: () => {} } } as unknown as Endpoint));
  const datagrams = ['send', 'inline', 'sendImm'];

  test.each([
    [{ transport: 'rc' }, reliable],
    [{ transport: 'rc', extended: false }, reliable],
    [{ transport: 'xrc' }, reliable],
    [{ transport: 'dci' }, reliable],
    [{ transport: 'dci', port: 2 }, reliable],
    [{ transport: 'ud', serviceLevel: 3 }, datagrams],
    [{ transport: 'ud', gidIndex: 0, flowLabel: 0x12345, trafficClass: 9 }, datagrams],
    [{ transport: 'ud', port: 2, serviceLevel: 3 }, datagrams],
  ] as const)('%j', (options, names) => {
    // The ring is new, so the bytes that libmlx5 does not write are zero.
    const { client } = steppedPair(options);
    let block = 0;
    for (const name of names) {
      const request = { ...requests(client)[name], route: client.route } as OrdinaryRequest;
      const ours = encodeRequest(client.qp, request).with({ 'ctrl.wqe_index': block });
      client.qp.post([request]);
      const theirs = client.qp.readSendRing().subarray(block * BLOCK, block * BLOCK + ours.byteLength);
      expect(hex(theirs), name).toBe(ours.hex);
      block += Math.ceil(ours.byteLength / BLOCK);
    }
  });
});

describe('what libmlx5 would not survive is refused, even with validation off', () => {
  function pairWithLiveWqe() {
    const { client, server } = steppedPair({ maxSendWr: 2, maxInline: 0, maxSge: 1 });
    const write = wqe.write({ qpn: client.qp.number, signaled: true, data: [client.mr], remote: server.mr });
    client.qp.postRaw(write, { id: 1 });
    return { client, write };
  }

  test('a full queue', () => {
    const { client, write } = pairWithLiveWqe();
    client.qp.postRaw(write, { id: 2 });
    const ring = hex(client.qp.readSendRing());
    const other = wqe.nop({ qpn: client.qp.number });
    expect(() => client.qp.postRaw(other, { validate: false })).toThrow(QueueFullError);
    expect(hex(client.qp.readSendRing())).toBe(ring);
    expect(completions(client.cq).map(({ id }) => id)).toEqual([1, 2]);
  });

  test.each([
    ['ds 0', (write: Wqe) => write.with({ 'ctrl.ds': 0 }), /ds 0/],
    ['a buffer shorter than ds', (write: Wqe) => write.with({ 'ctrl.ds': 4 }), /holds only 48/],
    ['a buffer one byte short', (write: Wqe) => write.bytes.subarray(0, 47), /holds only 32/],
    ['no bytes', () => new Uint8Array(), /shorter than its 16-byte control segment/],
    ['a WQE larger than its slot', () => wqe.nop({ qpn: 1, ds: 5 }), /sized for 64/],
    ['a WQE larger than the ring', () => new Uint8Array(100_000).fill(0xff), /ds 63/],
  ])('%s', (_, make, message) => {
    const { client, write } = pairWithLiveWqe();
    const ring = hex(client.qp.readSendRing());
    expect(() => client.qp.postRaw(make(write), { validate: false })).toThrow(message);
    expect(hex(client.qp.readSendRing())).toBe(ring);
    expect(statuses(client.cq)).toEqual(['success']);
  });
});

describe('a batch', () => {
  test('mixes raw and ordinary requests in order', () => {
    const { client, server } = steppedPair();
    const writeByte = (value: number) => ({ inline: Uint8Array.of(value), remote: server.mr, signaled: true });
    const raw = (value: number) => wqe.write({ qpn: client.qp.number, ...writeByte(value) });
    client.qp.post([raw(1), { op: 'write', ...writeByte(2), id: 2 }, { op: 'raw', wqe: raw(3), id: 3 }, raw(4).bytes]);
    const done = completions(client.cq).map(({ id, opcode }) => `${id} ${opcode}`);
    expect(done).toEqual(['0 driver2', '2 rdma_write', '3 driver2', '0 driver2']);
    expect(server.mr.bytes[0]).toBe(4);
  });

  test('posts nothing if its last request is invalid, malformed or has no room', () => {
    const { client, server } = steppedPair({ maxSendWr: 4 });
    const sound = { op: 'write', inline: Uint8Array.of(1), remote: server.mr, signaled: true } as const;
    const nop = wqe.nop({ qpn: client.qp.number, signaled: true });
    const foreign = nop.with({ 'ctrl.qpn': client.qp.number + 100 });
    expect(() => client.qp.post([sound, foreign])).toThrow(
      expect.objectContaining({ name: 'ValidationError', index: 1 }),
    );
    expect(() => client.qp.post([sound, nop.with({ 'ctrl.ds': 0 })], { validate: false })).toThrow(/ds 0/);
    client.qp.postRaw(nop);
    expect(() => client.qp.post([sound, nop, sound, nop])).toThrow(QueueFullError);
    expect(statuses(client.cq)).toEqual(['success']);
    expect(server.mr.bytes[0]).toBe(0);

    client.qp.post([sound, nop, sound, nop]);
    expect(statuses(client.cq)).toEqual(Array(4).fill('success'));
  });

  test.each([true, false])('that binds one window twice names its key of each moment (extended: %s)', (extended) => {
    const operations = ['bindWindow', 'localInvalidate'] as const;
    const { client } = steppedPair({ extended, operations, bufferAccess: ['localWrite', 'bindWindow'] });
    const window = client.pd.allocWindow();
    const keys = [window.rkey, window.nextRkey];
    const bind = { op: 'bindWindow', window, region: client.mr, access: ['remoteRead'], signaled: true } as const;
    client.qp.post([bind, { op: 'localInvalidate', key: keys[1] }, bind]);
    // A bind takes three blocks, and an invalidation two.
    const keyAt = (block: number) => Wqe.from(client.qp.readSendRing().subarray(block * BLOCK)).get('ctrl.imm');
    expect([keyAt(0), keyAt(5)]).toEqual(keys);
    expect(statuses(client.cq)).toEqual(['success', 'success']);
  });

  test("that is refused leaves a window's key as it was", () => {
    const { client } = steppedPair({ operations: ['bindWindow'], bufferAccess: ['localWrite', 'bindWindow'] });
    const window = client.pd.allocWindow();
    const { rkey } = window;
    const bind = { op: 'bindWindow', window, region: client.mr, access: ['remoteRead'] } as const;
    expect(() => client.qp.post([bind, { op: 'send' }])).toThrow(/created without send/);
    expect(window.rkey).toBe(rkey);
  });
});

test("a live queue pair validates against its device's present keys", () => {
  const { client, server } = steppedPair();
  const region = client.pd.allocMr(64, { access: [] });
  const rulesOf = (made: Wqe) => client.qp.validate(made).findings.map(({ rule }) => rule);
  const basics = { qpn: client.qp.number, data: [region.range(0)], remote: server.mr.range(0) };
  const write = wqe.write(basics);
  expect(rulesOf(write)).toEqual([]);
  expect(client.qp.validate(wqe.read(basics)).expected.status).toBe('loc_prot_err');
  expect(client.qp.validate(wqe.write({ ...basics, data: [server.mr] })).expected.status).toBe('loc_prot_err');
  expect(client.qp.validate(wqe.write({ ...basics, remote: server.mr.range(1000) })).expected.status).toBe(
    'rem_access_err',
  );
  region.close();
  expect(() => client.qp.postRaw(write)).toThrow(ValidationError);
});
