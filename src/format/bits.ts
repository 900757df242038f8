import type { BitRange } from './field.js';
import { fieldOf } from './segments/index.js';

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

/** For a field of up to 32 bits, in a segment that starts `shift` bytes after `at`. */
export function fieldReader(type: string, name: string, shift = 0): (bytes: Uint8Array, at: number) => number {
  const field = fieldOf(type, name);
  return (bytes, at) => readBits(bytes, at + shift, field) as number;
}
