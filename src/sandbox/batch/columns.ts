import { MAX_I32, MAX_U32 } from '../../base/values.js';
import type { RowKind } from '../records/queue.js';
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

/** Whether there are enough requests to be worth it, and every value has its place in a column or in the first row. */
export function fitsColumns(columns: Columns): boolean {
  const { count, firstId, remoteOffset, remoteStride, offset, stride, lengths, length } = columns;
  const last = count - 1;
  if (count < 4 || firstId + last > MAX_I32 || (length === 0 && lengths === undefined)) return false;
  return remoteOffset + last * remoteStride <= MAX_U32 && offset + last * stride <= MAX_U32;
}

function fill(words: Uint32Array, at: number, count: number, first: number, stride: number): void {
  for (let value = first | 0, end = at + count; at < end; at++, value = (value + stride) | 0) words[at] = value;
}

/** Writes a `ColumnsRow` for all but the last request, and its columns. Gives the word after them. */
export function writeColumns(words: Uint32Array, at: number, columns: Columns): number {
  const { count, remoteOffsets, offsets, lengths } = columns;
  const size = (count + 3) & ~3;
  const first = at + 4;
  words[at] = 0x7a satisfies typeof RowKind.columns;
  words[at + (1 satisfies ColumnsRow['firstId'])] = columns.firstId;
  words[at + (2 satisfies ColumnsRow['count'])] = count - 1;
  words[at + (3 satisfies ColumnsRow['length'])] = columns.length;
  if (remoteOffsets) words.set(remoteOffsets, first);
  else fill(words, first, count, columns.remoteOffset, columns.remoteStride);
  if (offsets) words.set(offsets, first + size);
  else fill(words, first + size, count, columns.offset, columns.stride);
  if (lengths) words.set(lengths, first + 2 * size);
  return first + (lengths ? 3 : 2) * size;
}
