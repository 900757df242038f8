// WQEs in the forms that UCX, NVSHMEM, mlx5e and IPoIB post, written out from the layouts in mlx5dv.h and Linux.
import { expect, test } from 'vitest';
import { decodeWqe, validate, Wqe, wqe } from '../../src/wqe/index.js';
import { buffer, fetchAdd, qpn, read, remote, send, times, write } from './rules/case.js';

const DC_AV = '00000000 1ee7a330 00009b41 00000021';
const RADDR = '00007fa2 40001000 00a1b2c3 00000000';
const pointer = (length: string) => `${length} 00054321 00007fb0 00200000`;
const ETHERNET = 'ffffffff 02000000 00010800 45000028 00000000 40060000 0a000001 0a000002';

test.each([
  [
    'a DC write with a compact address vector',
    'dci',
    `00000408 00077704 00000008 00000000 ${DC_AV} ${RADDR} ${pointer('00000400')}`,
  ],
  ['a DC read', 'dci', `00000410 00077704 00000008 00000000 ${DC_AV} ${RADDR} ${pointer('00000400')}`],
  [
    'a DC inline write',
    'dci',
    `00000408 00077704 00000008 00000000 ${DC_AV} ${RADDR} 80000004 0000002a 00000000 00000000`,
  ],
  [
    'a DC fetch-and-add',
    'dci',
    `00000412 00077705 00000008 00000000 ${DC_AV} ${RADDR} 00000000 00000001 00000000 00000000 ${pointer('00000008')}`,
  ],
  [
    'a DC add of 4 bytes',
    'dci',
    `08000415 00077705 00000008 00000000 ${DC_AV} ${RADDR} 00000003 00000000 00000000 00000000 ${pointer('00000004')}`,
  ],
  [
    'a DC swap of 8 bytes',
    'dci',
    `09000414 00077706 00000008 00000000 ${DC_AV} ${RADDR} 00000000 00000005 00000000 00000000 ffffffff ffffffff 00000000 00000000 ${pointer('00000008')}`,
  ],
  [
    'a UD send with a compact address vector',
    'ud',
    `0000040a 00077703 00000008 00000000 1ee7a330 00000000 00000153 00000021 ${pointer('00000100')}`,
  ],
  [
    'a tunnel TSO with parser offsets',
    'eth',
    `0000040e 00077705 00000008 00000000 11072a20 f00205a8 00000000 0022ffff ${ETHERNET} ${pointer('00004000')}`,
  ],
  [
    'an IPsec send with metadata',
    'eth',
    `0000040a 00077705 00000008 00000000 80070000 c0000000 00000001 0022ffff ${ETHERNET} ${pointer('00000100')}`,
  ],
  [
    'an IPoIB TSO',
    'ipoib',
    `0000040e 00077709 00000008 00000000 00000b1b 00000000 80000153 00000021 ${'00000000 '.repeat(12)} 00000000 c00007d0 00000000 0022ffff ${ETHERNET} ${pointer('00004000')}`,
  ],
  [
    'an IPoIB send',
    'ipoib',
    `0000040a 00077707 00000008 00000000 00000b1b 00000000 80000153 00000021 ${'00000000 '.repeat(12)} 00000000 c0000000 00000000 00000000 ${pointer('00000100')}`,
  ],
])('%s is read as %s, with no finding', (_, transport, hex) => {
  expect(decodeWqe(Wqe.from(hex))).toMatchObject({ transport, transportGuessed: true, findings: [] });
});

test('a broken TSO is still judged as Ethernet', () => {
  const tso = wqe.tso({ qpn, mss: 1400, route: { transport: 'eth', header: new Uint8Array(54) }, data: [buffer] });
  expect(validate(tso.with({ 'eth.mss': 0 }).bytes).findings.map(({ field }) => field)).toEqual(['eth.mss']);
});

test('the guess explains away no error that one flipped bit makes in an RC WQE', () => {
  const longer = [wqe.send({ qpn, data: times(3, buffer) }), wqe.write({ qpn, remote, data: times(3, buffer) })];
  let broken = 0;
  for (const { bytes } of [send, write, read, fetchAdd, ...longer]) {
    for (let bit = 0; bit < 8 * bytes.length; bit++) {
      const flipped = bytes.map((byte, at) => (at === bit >> 3 ? byte ^ (1 << (bit & 7)) : byte));
      if (validate(flipped, { transport: 'rc' }).ok) continue;
      broken++;
      expect(validate(flipped).ok, Wqe.from(flipped).hex).toBe(false);
    }
  }
  expect(broken).toBeGreaterThan(100);
});
