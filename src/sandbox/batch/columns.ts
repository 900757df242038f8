import type { RowKind, TAG_SLOT_SHIFT } from '../records/queue.js';
import type { ColumnsRow } from './rows.generated.js';

/** Many requests of a series. A value is its array's element or, with no array, the first value plus a stride each. */
export interface Columns {
  count: number;
  firstId: number;
  remoteOffsets: Uint32Array | undefined;
  remoteOffset: number;
  remoteStride: number;
  offsets: Uint32Array | undefined;
  offset: number;
  stride: number;
  lengths: Uint32Array | undefined;
  length: number;
}

/** Whether every value has its place in a column or in the first row. */
export function fitsColumns(columns: Columns): boolean {
  const { count, firstId, remoteStride, stride } = columns;
  const last = count - 1;
  if (count < 2 || firstId + last > 0x7fff_ffff || (columns.length === 0 && !columns.lengths)) return false;
  return Math.max(columns.remoteOffset + last * remoteStride, columns.offset + last * stride) <= 0xffff_ffff;
}

function fill(words: Uint32Array, at: number, count: number, first: number, stride: number): void {
  for (let value = first | 0, end = at + count; at < end; at++, value = (value + stride) | 0) words[at] = value;
}

/** Writes a `ColumnsRow` and its columns. Gives the word after them. */
export function writeColumns(words: Uint32Array, at: number, columns: Columns): number {
  const { count, remoteOffsets, offsets, lengths } = columns;
  const size = (count + 3) & ~3;
  const first = at + 4;
  words[at] = ((size >> 2) << (16 satisfies typeof TAG_SLOT_SHIFT)) | (0x7a satisfies typeof RowKind.columns);
  words[at + (1 satisfies ColumnsRow['firstId'])] = columns.firstId;
  words[at + (2 satisfies ColumnsRow['count'])] = count;
  words[at + (3 satisfies ColumnsRow['length'])] = columns.length;
  if (remoteOffsets) words.set(remoteOffsets, first);
  else fill(words, first, count, columns.remoteOffset, columns.remoteStride);
  if (offsets) words.set(offsets, first + size);
  else fill(words, first + size, count, columns.offset, columns.stride);
  if (lengths) words.set(lengths, first + 2 * size);
  return first + (lengths ? 3 : 2) * size;
}

/** The remote offset, offset, length and id of the last request in the columns at `at`. */
export function lastInColumns(words: Uint32Array, at: number): [number, number, number, number] {
  const word = (offset: number): number => words[at + offset] as number;
  const size = (word(0) >> (16 satisfies typeof TAG_SLOT_SHIFT)) << 2;
  const last = word(2 satisfies ColumnsRow['count']) - 1;
  const length = word(3 satisfies ColumnsRow['length']) || word(4 + 2 * size + last);
  return [word(4 + last), word(4 + size + last), length, word(1 satisfies ColumnsRow['firstId']) + last];
}
