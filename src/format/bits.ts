import { fitting } from '../base/values.js';
import { sandbox } from '../sandbox/sandbox.js';
import { stagingArea } from '../sandbox/staging.js';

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
    let leading = 0;
    for (let at = first; at < end - 1; at++) leading = (leading << 8) | (bytes[at] as number);
    const value = (leading << (8 - spare)) | ((bytes[end - 1] as number) >> spare);
    return (value << (32 - width)) >>> (32 - width);
  }
  let value = 0n;
  for (let at = first; at < end; at++) value = (value << 8n) | BigInt(bytes[at] as number);
  return BigInt.asUintN(width, value >> BigInt(spare));
}

/** Has the sandbox store a value in a field. Throws, naming `name`, if it does not fit. */
export function writeBits(bytes: Uint8Array, base: number, range: BitRange, value: unknown, name: string): void {
  let rest = fitting(value, name, range.width);
  const first = base + (range.bitOffset >> 3);
  const size = ((range.bitOffset & 7) + range.width + 7) >> 3;
  const at = stagingArea(size);
  const box = sandbox();
  // For a few bytes, a loop is far quicker than making views to copy between.
  for (let byte = 0; byte < size; byte++) box.bytes[at + byte] = bytes[first + byte] as number;
  for (let left = range.width; left > 0; left -= WORD_BITS) {
    const width = Math.min(left, WORD_BITS);
    box.exports.writeField(at, (range.bitOffset & 7) + left - width, width, BigInt.asUintN(WORD_BITS, rest));
    rest >>= BigInt(WORD_BITS);
  }
  for (let byte = 0; byte < size; byte++) bytes[first + byte] = box.bytes[at + byte] as number;
}
