// Widths and values from Linux's headers, which the system's mlx5dv.h lacks.
import { expect, test } from 'vitest';
import { decodeWqe, encodeEntry, listFields, validate, wqe } from '../../src/wqe/index.js';
import { qpn } from './rules/case.js';

test("a UMR's page size has six bits, and its mask those of Linux's device.h", () => {
  const umr = wqe.localInvalidate({ qpn, key: 0x1200 });
  umr.bytes[64 + 59] = 34;
  const fields = listFields(decodeWqe(umr.with({ 'umr.mkey_mask': (1n << 25n) | (1n << 42n) | (1n << 47n) })));
  expect(fields.find(({ name }) => name === 'log_page_size')?.value).toBe(34);
  expect(fields.find(({ name }) => name === 'mkey_mask')?.note).toBe(
    'relaxedOrderingWrite, pageSizeHigh, relaxedOrderingRead',
  );
});

test('ASO modifier 5, MACsec, is defined and 6 is not', () => {
  const rulesOf = (opmod: number) =>
    validate(wqe.opaque({ qpn, opcode: 0x2d, opmod })).findings.map(({ rule }) => rule);
  expect([rulesOf(5), rulesOf(6)]).toEqual([[], ['undefined-opmod']]);
});

test('an entry that was saved when the page size had five bits gives the same bytes', () => {
  const mkey = (fields: object) => encodeEntry({ kind: 'wqe', opcode: 0x25, segments: [{ type: 'mkey', ...fields }] });
  expect(mkey({ reservedAt474: 1, logPageSize: 2 })).toEqual(mkey({ logPageSize: 34 }));
});
