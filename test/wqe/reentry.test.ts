// Options may be getters, and a getter may call back into the library.
import { expect, test } from 'vitest';
import { decodeWqe, validate, validateSequence, wqe } from '../../src/wqe/index.js';
import { buffer, localKey, qpn, send } from './rules/case.js';

const remote = { address: 0x7f00_0000_1000n, rkey: 0x5678 };
const pointer = { address: 0x7f00_0000_2000n, length: 8, lkey: 0x1234 };
const route = { transport: 'dci', dctn: 9, dcKey: 7n, av: { dlid: 3 } };

/** The same value, but every read of a member, at any depth, first runs `meddle`. */
function meddling(value, meddle: () => void) {
  if (typeof value !== 'object' || value instanceof Uint8Array) return value;
  const get = (target, key) => {
    meddle();
    return meddling(target[key], meddle);
  };
  return new Proxy(value, { get });
}

test.each([
  ['send', { data: [pointer] }],
  ['write', { remote, route, inline: Uint8Array.of(1, 2, 3), data: [pointer, pointer], signature: true }],
  ['read', { remote, data: [pointer] }],
  ['fetchAdd', { remote, add: 1, result: pointer }],
  ['keyList', { key: 0x1200, access: ['remoteRead'], entries: [pointer, pointer] }],
  ['memcpy', { source: pointer, destination: pointer, status: pointer, length: 8 }],
  ['receive', { data: [pointer, pointer, pointer] }],
])('wqe.%s is not disturbed by getters that build other WQEs, or fail to', (op, given) => {
  const options = { qpn, ...given };
  const inner = [
    () => wqe.keyList({ qpn: 1, key: 1, access: [], entries: [buffer] }).hex,
    () => wqe.write({ qpn: 2, remote, data: [pointer] }).hex,
  ];
  const alone = inner.map((build) => build());
  const built = wqe[op](
    meddling(options, () => {
      expect(inner.map((build) => build())).toEqual(alone);
      expect(() => wqe.send({ qpn: -1, inline: new Uint8Array(99) })).toThrow(/qpn/);
    }),
  );
  expect(built.bytes ?? built).toEqual(wqe[op](options).bytes ?? wqe[op](options));
});

test("a context's getters may validate against another context", () => {
  const context = { transport: 'rc', qpn: qpn + 1, keys: [localKey], maxSge: 0 } as const;
  const meddled = meddling(context, () => expect(validate(send, { qpn, keys: [] }).findings).toHaveLength(1));
  const { findings } = validate(send, context);
  expect(findings.map(({ rule }) => rule)).toEqual(['qpn-mismatch', 'wqe-exceeds-queue']);
  expect(validate(send, meddled).findings).toEqual(findings);
  expect(decodeWqe(send, meddled).findings).toEqual(findings);
  expect(validateSequence([send, send], meddled).map((each) => each.findings)).toEqual([findings, findings]);
});

test('an array that understates its length cannot write past its segment', () => {
  const liar = Object.defineProperty(new Uint8Array(1 << 16).fill(0xff), 'length', { value: 4 });
  expect(() => wqe.send({ qpn, inline: liar })).toThrow(RangeError);
  expect(validate(send).findings).toEqual([]);
});
