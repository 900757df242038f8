import { sandbox } from '../sandbox/sandbox.js';
import { stage } from './staging.js';
import { fitting } from './values.js';

/** A run of bits, counted from the most significant bit of byte 0. */
export interface BitRange {
  readonly bitOffset: number;
  readonly width: number;
}

const WORD_BITS = 64;

/** Fields of up to 32 bits are numbers, and wider ones bigints. `base` is a byte offset added to the range. */
export function readBits(bytes: Uint8Array, base: number, { bitOffset, width }: BitRange): number | bigint {
  const first = base + (bitOffset >> 3);
  const end = base + ((bitOffset + width + 7) >> 3);
  const spare = -(bitOffset + width) & 7;
  if (width <= 32) {
    let value = 0;
    for (let at = first; at < end; at++) value = value * 256 + (bytes[at] as number);
    return Math.floor(value / (1 << spare)) % 2 ** width;
  }
  let value = 0n;
  for (let at = first; at < end; at++) value = (value << 8n) | BigInt(bytes[at] as number);
  return BigInt.asUintN(width, value >> BigInt(spare));
}

/** Has the sandbox store a value in a field. Throws, naming `name`, if it does not fit. */
export function writeBits(bytes: Uint8Array, base: number, range: BitRange, value: unknown, name: string): void {
  let rest = fitting(value, name, range.width);
  const touched = bytes.subarray(base + (range.bitOffset >> 3), base + ((range.bitOffset + range.width + 7) >> 3));
  const at = stage(touched);
  const box = sandbox();
  for (let left = range.width; left > 0; left -= WORD_BITS) {
    const width = Math.min(left, WORD_BITS);
    box.exports.writeField(at, (range.bitOffset & 7) + left - width, width, BigInt.asUintN(WORD_BITS, rest));
    rest >>= BigInt(WORD_BITS);
  }
  touched.set(box.bytes.subarray(at, at + touched.length));
}
