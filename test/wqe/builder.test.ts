import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { fromHex, toHex } from '../../src/base/hex.js';
import { decodeWqe, Opcode, Wqe, wqe } from '../../src/wqe/index.js';
import { buildDescription } from '../../src/wqe/json/description.js';
import { buffer, dci, qpn, remote, result, times, ud, zeros } from './rules/case.js';
import { vectors } from './samples.js';

const POINTER = '00000040 00001234 00007f00 12340000';
const RADDR = '00007f55 00000000 00005678 00000000';
const result4 = { ...result, length: 4 };

test('vectors captured from libmlx5 are rebuilt from their version 1 descriptions', () => {
  expect(vectors.length).toBeGreaterThan(80);
  for (const { name, request, hex } of vectors) expect((buildDescription(request) as Wqe).hex, name).toBe(hex);
});

// Written out from the layouts that UCX, DPDK, Linux and rdma-core use.
describe('what the comparison with libmlx5 does not reach', () => {
  test.each<[string, Wqe, string, string]>([
    [
      'inline data among pointers',
      wqe.send({ qpn, inline: fromHex('aabb'), data: [buffer, { inline: fromHex('cc') }] }),
      'ctrl inline data inline',
      `0000000a 0001a404 00000000 00000000 80000002 aabb0000 00000000 00000000 ${POINTER} 80000001 cc000000 00000000 00000000`,
    ],
    [
      'a compact address vector',
      wqe.send({ qpn, route: { ...ud, av: { dlid: 3, sl: 2, compact: true } }, data: [buffer] }),
      'ctrl av data',
      `0000000a 0001a403 00000000 00000000 00001111 00000000 00000077 02000003 ${POINTER}`,
    ],
    [
      'a compact DC address vector',
      wqe.read({ qpn, remote, route: { ...dci, av: { dlid: 3, compact: true } }, data: [buffer] }),
      'ctrl dcAv raddr data',
      `00000010 0001a404 00000000 00000000 00000000 0000feed 00000077 00000003 ${RADDR} ${POINTER}`,
    ],
    [
      'IPoIB',
      wqe.send({ qpn, route: { ...ud, transport: 'ipoib', checksum: ['l3'] } }),
      'ctrl av avExtension opaque eth',
      `0000000a 0001a406 00000000 00000000 00001111 00000000 80000077 00000003 ${'0'.repeat(96)} 00000000 40000000 00000000 00000000`,
    ],
    [
      'a VLAN tag and the software parser',
      wqe.send({
        qpn,
        route: {
          transport: 'eth',
          vlan: 0x123,
          metadata: 9,
          checksum: ['innerL4'],
          parser: { outerL3: 7, outerL4: 17, innerL3: 32, innerL4: 42, flags: ['outerUdp'] },
        },
      }),
      'ctrl ethVlan',
      '0000000a 0001a402 00000000 00000000 11072a20 20200000 00000009 80000123',
    ],
    [
      'enhanced multi-packet send',
      wqe.multiPacket({ qpn, checksum: ['l3', 'l4'], packets: [buffer, { inline: fromHex('ee') }] }),
      'ctrl eth data inline',
      `00000029 0001a404 00000000 00000000 00000000 c0000000 00000000 00000000 ${POINTER} 80000001 ee000000 00000000 00000000`,
    ],
    [
      'legacy multi-packet send',
      wqe.multiPacket({ qpn, legacy: true, packets: [buffer, buffer] }),
      'ctrl eth data data',
      `0100000e 0001a404 00000000 00000000 00000000 00000040 00000000 00000000 ${POINTER} ${POINTER}`,
    ],
    [
      'masked compare-and-swap, 4 bytes',
      wqe.maskedCompareSwap({
        qpn,
        remote,
        result: result4,
        size: 4,
        swap: 1,
        compare: 2,
        swapMask: 3,
        compareMask: 0xffffffff,
      }),
      'ctrl raddr maskedCs32 data',
      `08000014 0001a404 00000000 00000000 ${RADDR} 00000001 00000002 00000003 ffffffff 00000004 00001234 00007f00 12340000`,
    ],
    [
      'masked compare-and-swap, 8 bytes',
      wqe.maskedCompareSwap({ qpn, remote, result, size: 8, swap: 1, compare: 2, swapMask: 3, compareMask: 2n ** 63n }),
      'ctrl raddr maskedCs64 data',
      `09000014 0001a405 00000000 00000000 ${RADDR} 00000000 00000001 00000000 00000002 00000000 00000003 80000000 00000000 00000008 00001234 00007f00 12340000`,
    ],
    [
      'masked fetch-and-add, 4 bytes',
      wqe.maskedFetchAdd({ qpn, remote, result: result4, size: 4, add: 1, fieldBoundary: 2 }),
      'ctrl raddr maskedFa32 data',
      `08000015 0001a404 00000000 00000000 ${RADDR} 00000001 00000002 00000000 00000000 00000004 00001234 00007f00 12340000`,
    ],
    [
      'masked fetch-and-add, 8 bytes',
      wqe.maskedFetchAdd({ qpn, remote, result, size: 8, add: 1, fieldBoundary: 2 }),
      'ctrl raddr maskedFa64 data',
      `09000015 0001a404 00000000 00000000 ${RADDR} 00000000 00000001 00000000 00000002 00000008 00001234 00007f00 12340000`,
    ],
    [
      'a wait for a completion',
      wqe.waitCq({ qpn, cqn: 0x4c2, count: 7 }),
      'ctrl wait',
      '0000000f 0001a402 00000000 00000000 00000000 00000000 00000007 000004c2',
    ],
    [
      'a wait on memory',
      wqe.waitValue({ qpn, memory: buffer, condition: 'equal', invert: true, value: 5, mask: 0xff, failIfUnmet: true }),
      'ctrl waitValue',
      '0100000f 0001a403 00000000 00000000 00000011 00001234 00007f00 12340001 00000000 00000005 00000000 000000ff',
    ],
    [
      'a wait on time',
      wqe.waitValue({ qpn, condition: 'cyclicSmaller', value: 5 }),
      'ctrl waitValue',
      '0200000f 0001a403 00000000 00000000 00000005 00000000 00000000 00000000 00000000 00000005 ffffffff ffffffff',
    ],
    [
      'send enable',
      wqe.enable({ qpn, queue: 'send', targetQpn: 0x77, count: 2 }),
      'ctrl enable',
      '00000017 0001a402 00000000 00000000 00000000 00000000 00000002 00000077',
    ],
    [
      'receive enable',
      wqe.enable({ qpn, queue: 'receive', targetQpn: 0x77, count: 2 }),
      'ctrl enable',
      '00000016 0001a402 00000000 00000000 00000000 00000000 00000002 00000077',
    ],
    [
      'DUMP, which has no address vector on a DCI',
      wqe.dump({ qpn, transport: 'dci', buffer }),
      'ctrl data',
      `00000023 0001a402 00000000 00000000 ${POINTER}`,
    ],
    [
      'SET_PSV',
      wqe.setPsv({ qpn, psv: 3, transientSignature: 0xabcdn << 48n }),
      'ctrl psv',
      '00000020 0001a402 00000000 00000000 00000003 00000000 abcd0000 00000000',
    ],
    [
      'tag matching',
      wqe.tagMatching({
        qpn,
        operation: 'append',
        entry: 2,
        softwareCount: 3,
        listCompletion: true,
        tag: 4,
        mask: 5,
        buffer,
      }),
      'ctrl tm data',
      `00000028 0001a404 00000000 00000000 10c00002 00000003 00000000 00000000 00000000 00000004 00000000 00000005 ${POINTER}`,
    ],
    ['a NOP that fills a block', wqe.nop({ qpn, ds: 4 }), 'ctrl opaque', `00000000 0001a404 ${'0'.repeat(112)}`],
    [
      'an opaque body',
      wqe.opaque({ qpn, opcode: Opcode.ACCESS_ASO, opmod: 2, imm: 9, body: fromHex('0102') }),
      'ctrl opaque',
      `0200002d 0001a402 00000000 00000009 0102${'0'.repeat(28)}`,
    ],
  ])('%s', (_, built, segments, hex) => {
    expect(built.hex).toBe(toHex(fromHex(hex)));
    const entry = decodeWqe(built);
    expect(entry.segments.map(({ type }) => type).join(' ')).toBe(segments);
    expect(entry.findings).toEqual([]);
  });
});

test('the one-call path for a single pointer gives the bytes of the general builder', () => {
  const bits = (width: number) => fc.bigInt(0n, 2n ** BigInt(width) - 1n);
  const small = (width: number) => bits(width).map(Number);
  const pointer = fc.record({ address: bits(64), length: fc.integer({ min: 0, max: 2 ** 31 }), lkey: small(32) });
  const options = fc.record(
    {
      qpn: small(24),
      index: small(16),
      signaled: fc.boolean(),
      imm: small(32),
      data: fc.tuple(pointer),
      remote: fc.record({ address: bits(64), rkey: small(32) }),
    },
    { requiredKeys: ['qpn', 'data', 'remote'] },
  );
  const property = fc.property(fc.constantFrom(wqe.send, wqe.write, wqe.read), options, (build, plain) => {
    // A route, even RC's, takes the general path.
    expect(build(plain).hex).toBe(build({ ...plain, route: { transport: 'rc' } }).hex);
  });
  fc.assert(property, { seed: 4, numRuns: 300 });
});

test('every fence and completion mode has its byte', () => {
  const flags = (options: object) => wqe.send({ qpn, ...options }).bytes[11];
  expect(['none', 'small', 'fence', 'strong', 'fenceAndSmall', true].map((fence) => flags({ fence }))).toEqual([
    0, 0x20, 0x40, 0x60, 0x80, 0x80,
  ]);
  expect(['onError', 'onFirstError', 'always', 'alwaysWithEvent'].map((completion) => flags({ completion }))).toEqual([
    0, 0x04, 0x08, 0x0c,
  ]);
});

test('2 GiB is written as 0, where libmlx5 would set the inline bit', () => {
  expect(wqe.send({ qpn, data: [{ ...buffer, length: 2 ** 31 }] }).hex.slice(32, 40)).toBe('00000000');
});

test('the largest inline payloads fill ds 63 exactly', () => {
  expect([wqe.send({ qpn, inline: zeros(988) }).ds, wqe.write({ qpn, remote, inline: zeros(972) }).ds]).toEqual([
    63, 63,
  ]);
});

test('a WQE keeps its bytes however many are built after it, and shows no other through its buffer', () => {
  const built = Array.from({ length: 2000 }, (_, index) => wqe.send({ qpn, index, data: times(index % 5, buffer) }));
  expect(built.map((each) => each.get('ctrl.index'))).toEqual(built.map((_, index) => index));
  expect(built[7].bytes.buffer.byteLength).toBe(48);
});

test.each<[() => unknown, RegExp]>([
  [() => wqe.send({} as never), /qpn is missing/],
  [() => wqe.send({ qpn: 2 ** 24 }), /qpn must be a whole number from 0 to 0xffffff, not 16777216/],
  [() => wqe.send({ qpn: '1' as never }), /qpn must be a number, not "1"/],
  [() => wqe.send({ qpn, index: 65_536 }), /index must be .* 0xffff,/],
  [() => wqe.send({ qpn, imm: -1 }), /imm must be/],
  [() => wqe.send({ qpn, imm: 1, invalidateRkey: 1 }), /not both/],
  [() => wqe.send({ qpn, signaled: true, completion: 'always' }), /not both/],
  [() => wqe.send({ qpn, fence: 'constructor' as never }), /fence must be one of none, small/],
  [() => wqe.send({ qpn, data: buffer as never }), /data must be an array/],
  [() => wqe.send({ qpn, data: [{ ...buffer, length: 2 ** 31 + 1 }] }), /length must be .* 2147483648,/],
  [() => wqe.send({ qpn, data: [{ ...buffer, length: 1.5 }] }), /length must be a whole number/],
  [() => wqe.send({ qpn, data: [{ ...buffer, lkey: Number.NaN }] }), /lkey must be a whole number/],
  [() => wqe.send({ qpn, data: [{ ...buffer, address: 2n ** 64n }] }), /address must be/],
  [() => wqe.send({ qpn, data: [{ ...buffer, address: -1n }] }), /address must be/],
  [() => wqe.send({ qpn, data: [{ ...buffer, address: 2 ** 53 }] }), /has lost bits/],
  [() => wqe.send({ qpn, inline: 'text' as never }), /inline must be a Uint8Array/],
  [() => wqe.send({ qpn, inline: zeros(989) }), /would take 1024 bytes, and ds allows 1008/],
  [() => wqe.send({ qpn, data: times(5000, buffer) }), /would take 80016 bytes/],
  [() => wqe.send({ qpn, route: ud, invalidateRkey: 1 }), /SEND_INVAL is not allowed on ud/],
  [
    () => wqe.send({ qpn, route: { ...ud, av: { dlid: 1, compact: true, grh: { dgid: zeros(16) } } } }),
    /no room for a GRH/,
  ],
  [
    () => wqe.send({ qpn, route: { ...ud, av: { dmac: '02:00:00:00:01', grh: { dgid: zeros(16) } } } }),
    /dmac must be 6 bytes/,
  ],
  [() => wqe.send({ qpn, route: { transport: 'eth', vlan: 1, header: zeros(18) } }), /not both/],
  [() => wqe.write({ qpn: 2 ** 24, remote, data: [buffer] }), /qpn must be/],
  [() => wqe.write({ qpn, index: 2 ** 16, remote, data: [buffer] }), /index must be/],
  [() => wqe.write({ qpn, imm: 2 ** 32, remote, data: [buffer] }), /imm must be/],
  [() => wqe.write({ qpn, remote: { ...remote, rkey: -1 }, data: [buffer] }), /remote.rkey must be/],
  [() => wqe.write({ qpn, remote: { ...remote, address: -1n }, data: [buffer] }), /remote.address must be/],
  [() => wqe.write({ qpn, imm: null as never, remote, data: [buffer] }), /imm must be a number, not null/],
  [() => wqe.send({ qpn, signalled: true, data: [buffer] } as never), /spelt signaled/],
  [() => wqe.write({ qpn } as never), /remote is missing/],
  [() => wqe.read({ qpn, remote, data: [], route: { transport: 'uc' } as never }), /RDMA_READ is not allowed on uc/],
  [() => wqe.fetchAdd({ qpn, remote, add: 1, result: buffer }), /result.length must be the operand size, 8, not 64/],
  [() => wqe.maskedFetchAdd({ qpn, remote, result: result4, size: 4, add: 2 ** 32 }), /add must be .* 0xffffffff,/],
  [() => wqe.tso({ qpn, route: { transport: 'eth', header: zeros(13) }, mss: 1 }), /at least 14 bytes/],
  [() => wqe.tso({ qpn, route: { transport: 'eth', header: zeros(54) }, mss: 2 ** 14 }), /mss must be/],
  [
    () => wqe.keyInterleaved({ qpn, key: 1, access: [], repeat: 1, entries: [{ ...buffer, skip: 65_472 }] }),
    /length plus skip must be/,
  ],
  [
    () => wqe.bindWindow({ qpn, type: 2, rkey: 0x100, newRkey: 0x200, memory: buffer, access: [] }),
    /only in its low byte/,
  ],
  [() => wqe.localInvalidate({ qpn, key: 1, transport: 'ud' }), /UMR is not allowed on ud/],
  [() => wqe.memcpy({ qpn, source: buffer, destination: buffer, status: buffer, length: 0 }), /means 2 GiB/],
  [() => wqe.receive({ data: times(3, buffer), stride: 32 }), /stride must be a power of two from 64/],
  [() => wqe.receive({ data: times(33, buffer) }), /limit is 512/],
])('nonsense is refused, never truncated: %#', (build, message) => {
  expect(build).toThrow(message);
  // Nothing of the refused WQE leaks into the next.
  expect(wqe.send({ qpn, data: [buffer] })).toHaveProperty(
    'hex',
    Wqe.from(`0000000a 0001a402 00000000 00000000 ${POINTER}`).hex,
  );
});
