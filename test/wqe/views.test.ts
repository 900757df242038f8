import { expect, test } from 'vitest';
import { fromHex, toHex } from '../../src/base/hex.js';
import {
  CtrlFlag,
  CtrlSegment,
  DataSegment,
  InlineSegment,
  Opcode,
  segment,
  validate,
  Wqe,
} from '../../src/wqe/index.js';
import { BASE, fetchAdd, qpn, send } from './rules/case.js';

test('a SEND is put together from packed words, as with pyverbs', () => {
  const ctrl = new CtrlSegment();
  ctrl.fm_ce_se = CtrlFlag.CQ_UPDATE;
  ctrl.opmod_idx_opcode = Opcode.SEND;
  ctrl.qpn_ds = 3 | (qpn << 8);
  const halves = [0, 512].map(
    (offset) => new DataSegment({ byte_count: 512, lkey: 0x1234, addr: BASE + BigInt(offset) }),
  );
  const built = Wqe.fromSegments([ctrl, ...halves]);
  expect(built.bytes).toEqual(
    fromHex(
      '0000000a 0001a403 00000008 00000000 00000200 00001234 00007f00 12340000 00000200 00001234 00007f00 12340200',
    ),
  );
  expect(validate(built, { qpn }).findings).toEqual([]);
  expect([built.opcode, built.ds, built.signaled, CtrlSegment.size]).toEqual([Opcode.SEND, 3, true, 16]);
});

test('fields and packed words are in host order, and see each other', () => {
  const ctrl = new CtrlSegment({ opmod: 0x81, wqe_index: 0x0203, opcode: 4, imm: 1, signature: 0xfe, fm: 4 });
  expect([ctrl.opmod_idx_opcode, ctrl.imm, ctrl.fm_ce_se]).toEqual([0x81020304, 1, 0x80]);
  ctrl.qpn_ds = 0xffffffff;
  ctrl.ds = 0;
  expect(toHex(ctrl.bytes)).toBe('81020304ffffffc0fe00008000000001');
});

test('a view over bytes changes them in place, and 64-bit values lose no bits', () => {
  const bytes = new Uint8Array(32);
  const data = new DataSegment(bytes.subarray(16));
  data.addr = 0xfedc_ba98_7654_3211n;
  expect([data.addr, toHex(bytes.subarray(24))]).toEqual([0xfedc_ba98_7654_3211n, 'fedcba9876543211']);
  expect(segment('avExtension', { rgid: (1n << 127n) | 1n }).bytes.subarray(16)).toEqual(
    fromHex(`80${'00'.repeat(14)}01`),
  );
});

test('an inline segment sets its flag, its length and its padding', () => {
  expect(toHex(new InlineSegment({ payload: fromHex('c0ffee') }).bytes)).toBe('80000003c0ffee000000000000000000');
});

test('a value that does not fit, or a field that does not exist, is an error', () => {
  const ctrl = new CtrlSegment({ ds: 5 });
  expect(() => Object.assign(ctrl, { ds: 64 })).toThrow(/ctrl.ds must be a whole number from 0 to 63, not 64/);
  expect(() => Object.assign(ctrl, { qp_num: 1 })).toThrow(TypeError);
  expect(ctrl.ds).toBe(5);
  expect(() => new DataSegment({ length: 1 } as never)).toThrow(/no field "length"/);
  expect(() => new DataSegment(new Uint8Array(15))).toThrow(/takes 16 bytes/);
  expect(() => send.with({ 'data[1].lkey': 1 })).toThrow(/segments are ctrl, data\[0\]/);
  expect(() => send.with({ 'ctrl.size': 1 })).toThrow(/fields of ctrl are opmod, wqe_index/);
});

test('`with` leaves the original alone, and reaches what the builder refuses', () => {
  const longResult = fetchAdd.with({ 'data.byte_count': 64, 'ctrl.ds': 0 });
  expect([longResult.bytes[51], longResult.ds, fetchAdd.get('data[0].byteCount'), fetchAdd.ds]).toEqual([64, 0, 8, 4]);
});
