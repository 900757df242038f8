/** Mistakes that real WQE writers have made, each rebuilt here. Of the known ones, only a missing barrier leaves no trace in bytes. */
import { describe, expect, test } from 'vitest';
import { fromHex } from '../../src/base/hex.js';
import {
  CtrlSegment,
  decodeCqe,
  decodeWqe,
  type Finding,
  InlineSegment,
  Opcode,
  validate,
  validateRing,
  validateSequence,
  Wqe,
  wqe,
} from '../../src/wqe/index.js';
import { bind, buffer, dci, localKey, peerKey, qpn, send, times, ud, windowKey, write, zeros } from './rules/case.js';

const named = ({ findings }: { findings: Finding[] }) =>
  findings.map(({ rule, slip }) => (slip ? `${rule}: ${slip}` : rule));
const payload = (length: number) => new Uint8Array(length).fill(0x5a);

function inlineSend(length: number, ds: number): Wqe {
  const segments = [new CtrlSegment({ opcode: Opcode.SEND, qpn, ds }), new InlineSegment({ payload: payload(length) })];
  return Wqe.fromSegments([...segments, zeros(16)], 'rc');
}

function swapped(base: Wqe, ...ranges: [offset: number, size: number][]): Uint8Array {
  const bytes = base.bytes.slice();
  for (const [offset, size] of ranges) bytes.subarray(offset, offset + size).reverse();
  return bytes;
}

function ringOf(blocks: number, slots: Record<number, Uint8Array>): Uint8Array {
  const ring = zeros(64 * blocks);
  for (const [slot, bytes] of Object.entries(slots)) ring.set(bytes, 64 * Number(slot));
  return ring;
}

describe('bugs from the field', () => {
  test('copyrpc 8f002b6: an inline size taken as 4 + align(n)', () => {
    const size = (length: number) => 16 + 4 + Math.ceil(length / 16) * 16;
    expect(named(validate(inlineSend(30, Math.floor(size(30) / 16))))).toEqual(['inline-past-ds: inline-rounding']);
    expect(named(validate(inlineSend(20, Math.ceil(size(20) / 16))))).toEqual(['zero-byte-count: inline-rounding']);
  });

  test('DPDK 130bb7da53: a limit in the wrong unit lets ds pass 63', () => {
    const oversized = wqe.send({ qpn, data: times(62, buffer) }).with({ 'ctrl.qpn_ds': (qpn << 8) | 64 });
    expect(named(validate(oversized))).toEqual(['ds-zero: ds-overflow', 'reserved-bits-set: ds-overflow']);
  });

  test("copyrpc d31f52f: RC's inline limit used on a DCI", () => {
    const queue = { maxWqeBytes: 256 };
    expect(named(validate(wqe.send({ qpn, inline: payload(236) }), queue))).toEqual([]);
    expect(named(validate(wqe.send({ qpn, route: dci, inline: payload(236) }), queue))).toEqual([
      'wqe-exceeds-queue: av-not-counted',
      'large-dc-wqe',
    ]);
    const largest = wqe.send({ qpn, route: dci, inline: payload(940) });
    expect(named(validate(largest.with({ 'inline.byte_count': 988 })))).toEqual([
      'inline-past-ds: av-not-counted',
      'large-dc-wqe',
    ]);
  });

  test('copyrpc b44f283: a data segment of length 0', () => {
    const empty = send.with({ 'data.byte_count': 0 });
    expect(named(decodeWqe(empty.bytes))).toEqual(['zero-byte-count']);
    expect(validate(empty, { device: 'connectx-6' }).findings[0].rule).toBe('message-too-long');
  });

  test('rocm-xio 100: keys not byte-swapped', () => {
    const context = { keys: [localKey], peer: { keys: [peerKey] } };
    expect(named(validate(swapped(write, [24, 4], [36, 4]), context))).toEqual([
      'bad-lkey: key-not-swapped',
      'bad-rkey: key-not-swapped',
    ]);
  });

  test('DeepEP 305: every lane wrote the same index', () => {
    const ring = ringOf(8, { 0: send.bytes, 1: send.bytes, 2: send.bytes });
    expect(validateRing(ring).entries.map(named)).toEqual([[], ...times(2, ['index-mismatch: index-repeated'])]);
  });

  test('UCX 10880: the counter reaches opmod after 65,536 posts', () => {
    expect(named(validate(send.with({ 'ctrl.opmod_idx_opcode': (65_541 << 8) | Opcode.SEND })))).toEqual([
      'undefined-opmod: index-in-opmod',
    ]);
  });

  test("rdma-core c4344e46f: a WQE written straight past the ring's end", () => {
    const { bytes } = wqe.send({ qpn, index: 3, signaled: true, data: times(4, buffer) });
    const context = { ring: { consumer: 3, producer: 5 } };
    expect(
      validateRing(ringOf(4, { 3: bytes.subarray(0, 64), 0: bytes.subarray(64) }), context).entries.map(named),
    ).toEqual([[]]);
    expect(validateRing(ringOf(4, { 3: bytes.subarray(0, 64) }), context).entries.map(named)).toEqual([
      ['zero-byte-count: not-wrapped'],
    ]);
  });

  test('rocm-xio 100: the send counter in the receive word of the doorbell record', () => {
    const { ok, findings } = validateRing(ringOf(4, { 0: send.bytes }), {
      ring: { doorbellRecord: fromHex('00000001 00000000') },
    });
    expect(ok).toBe(false);
    expect(findings).toMatchObject([{ rule: 'doorbell-record', message: expect.stringContaining('receive word') }]);
  });

  test('mlx5e ICOSQ: two posters raced, and page addresses lie where a control segment should', () => {
    const slot = fromHex('00000001 c0de5002 00000001 c0de6002 00000001 c0de7002 00000001 c0de8002');
    const findings = named(
      validate(slot, { transport: 'eth', qpn: 0x8f4, ring: { producer: 0xde14 }, staleBytes: true }),
    );
    expect(findings).toEqual(expect.arrayContaining(['qpn-mismatch: overwritten', 'index-mismatch']));
  });

  test('DPDK f04f1d5156: room counted in WQEs, so blocks that the card owns are overwritten', () => {
    const twoBlocks = [0, 2, 4].map((index) => wqe.send({ qpn, index, signaled: true, data: times(4, buffer) }));
    expect(validateSequence(twoBlocks, { ring: { blocks: 4, producer: 0, consumer: 0 } }).map(named)).toEqual([
      [],
      [],
      ['ring-overrun'],
    ]);
  });

  test.each([2 ** 16, 2 ** 24, 2 ** 32])('mori 626: occupancy is right across the counter wrap at %d', (wrap) => {
    const wqes = [0xfffe, 0xffff, 0, 1, 2].map((index) => send.with({ 'ctrl.index': index }));
    const ring = { blocks: 4, producer: wrap - 2, consumer: wrap - 2 };
    expect(validateSequence(wqes, { ring }).map(named)).toEqual([[], [], [], [], ['ring-overrun']]);
  });

  test('mlx5e and SRP: a UMR list that is unaligned, or larger than its key', () => {
    const pages = bind.with({ 'umr.klm_octowords': 2, 'umr.mkey_mask': 1 << 29 }).bytes;
    pages.set(fromHex('08000000 11110002 08000000 22220002 08000000 33330002 08000000 44440002'), 128);
    const entry = decodeWqe(pages);
    expect(named(entry)).toEqual(['umr-translation-unaligned']);
    expect(entry.segments.filter(({ type }) => type === 'mtt')).toHaveLength(4);
    const list = wqe.keyList({ qpn, key: windowKey.key, access: [], entries: times(5, buffer) });
    expect(validate(list, { keys: [localKey, windowKey] })).toMatchObject({
      findings: [{ rule: 'umr-exceeds-key' }],
      expected: { status: 'mw_bind_err' },
    });
  });

  test('AF_XDP: no inline L2 header on ConnectX-4 Lx', () => {
    const { bytes } = wqe.send({ qpn, route: { transport: 'eth' }, data: [buffer] });
    expect(named(validate(bytes, { device: 'connectx-4-lx' }))).toEqual(['inline-header-too-short']);
    expect(named(validate(bytes, { device: 'connectx-5' }))).toEqual([]);
  });

  test('rocm-xio 100: CQ memory left zeroed', () => {
    expect(named(decodeCqe(zeros(64)))).toEqual(['cqe-all-zero']);
  });
});

describe('other slips', () => {
  const eightUnits = wqe.send({ qpn, signaled: true, data: times(7, buffer) });

  test.each([
    ['both control words', swapped(send, [0, 4], [4, 4])],
    ['qpn_ds alone', swapped(send, [4, 4])],
    ['opmod_idx_opcode alone', swapped(send, [0, 4])],
    [
      'both words, with a long QP number and an index',
      swapped(send.with({ 'ctrl.qpn': 0x12a5c1, 'ctrl.index': 9 }), [0, 4], [4, 4]),
    ],
  ])('%s left little-endian', (_, bytes) => {
    expect(validate(bytes).findings[0].slip).toBe('words-not-swapped');
  });

  test('a length or an address left little-endian', () => {
    expect(named(validate(swapped(send, [16, 4]), { keys: [localKey] }))).toEqual([
      'local-out-of-bounds: value-not-swapped',
    ]);
    expect(named(validate(swapped(send, [24, 8]), { keys: [localKey] }))).toEqual([
      'local-out-of-bounds: value-not-swapped',
    ]);
  });

  test('ds counted in blocks, or without the control segment', () => {
    expect(named(validate(eightUnits.with({ 'ctrl.ds': 2 })))).toEqual(['bytes-beyond-ds: ds-in-blocks']);
    expect(named(validate(eightUnits.with({ 'ctrl.ds': 7 })))).toEqual(['bytes-beyond-ds: ds-without-ctrl']);
    expect(named(validate(write.with({ 'ctrl.ds': 1 })))).toEqual(['ds-too-small: ds-in-blocks']);
  });

  test("mlx5dv.h's two fence constants ORed together", () => {
    expect(named(validate(send.with({ 'ctrl.fm_ce_se': 0x80 | 0x20 })))).toEqual(['undefined-fence-mode: fences-ored']);
  });

  test('a Q_Key given unshifted to mlx5dv_set_dgram_seg', () => {
    const datagram = wqe.send({ qpn, route: ud }).with({ 'av.qkey': 0, 'av.reserved_at_32': ud.qkey });
    expect(named(validate(datagram, { peer: { qkey: ud.qkey } }))).toEqual(['wrong-qkey: qkey-in-low-word']);
  });

  test('a key used after its window was bound again, or after it was invalidated', () => {
    const use = (lkey: number) => send.with({ 'data.lkey': lkey, 'ctrl.fm': 1 });
    const wqes = [bind, use(0xab01), use(0xab00), wqe.localInvalidate({ qpn, key: 0xab01 }), use(0xab01)];
    expect(validateSequence(wqes, { qpn, keys: [localKey, windowKey] }).map(named)).toEqual([
      [],
      [],
      ['bad-lkey: stale-key'],
      [],
      ['bad-lkey'],
    ]);
  });
});
