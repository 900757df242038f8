/** The one buffer through which single entries are handed to the sandbox. */

import { fitting } from '../base/values.js';
import type { BitRange } from '../format/field.js';
import { EntryBuffer } from './entry-buffer.js';

/** A WQE has at most 1008 bytes. This leaves room for a dump that shows the blocks after it. */
export const MAX_ENTRY_BYTES = 65_536;
const LONG_BITS = 64;

let buffer: EntryBuffer | undefined;

/** It holds `size` bytes, from offset 0, until the next use. */
export function stagingArea(size: number): EntryBuffer {
  if (size > MAX_ENTRY_BYTES) {
    throw new RangeError(`${size} bytes are too many for one entry: the limit is ${MAX_ENTRY_BYTES}`);
  }
  buffer ??= new EntryBuffer(MAX_ENTRY_BYTES);
  return buffer;
}

export function stage(bytes: Uint8Array): EntryBuffer {
  const area = stagingArea(bytes.length);
  area.bytes.set(bytes);
  return area;
}

/** Has the sandbox store a value in a field. Throws, naming `name`, if it does not fit. */
export function writeBits(bytes: Uint8Array, base: number, range: BitRange, value: unknown, name: string): void {
  let rest = fitting(name, value, range.width);
  const first = base + (range.bitOffset >> 3);
  const size = ((range.bitOffset & 7) + range.width + 7) >> 3;
  const area = stagingArea(size);
  // For a few bytes, a loop is far quicker than making views to copy between.
  for (let byte = 0; byte < size; byte++) area.bytes[byte] = bytes[first + byte] as number;
  for (let left = range.width; left > 0; left -= LONG_BITS) {
    const width = Math.min(left, LONG_BITS);
    area.writeField(0, { bitOffset: (range.bitOffset & 7) + left - width, width }, BigInt.asUintN(LONG_BITS, rest));
    rest >>= BigInt(LONG_BITS);
  }
  for (let byte = 0; byte < size; byte++) bytes[first + byte] = area.bytes[byte] as number;
}
