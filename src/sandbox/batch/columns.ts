import { MAX_I32 } from '../../base/values.js';
import { sandbox } from '../sandbox.js';
import type { BatchMemory } from './memory.js';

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

/** The sandbox works on four requests at a time, and may run that far past the last. */
const columnWords = (count: number): number => (count + 7) & ~3;

/** What `fillRows` needs: the rows, and after them the three arrays. */
export const wordsForColumns = (count: number): number => 7 * columnWords(count);

function copyIn(memory: BatchMemory, array: Uint32Array | undefined, word: number): number {
  if (array === undefined) return 0;
  memory.unsignedWords.set(array, word);
  return memory.address + 4 * word;
}

/** Has the sandbox write a series' rows from the word `at`. Gives false if any request needs more than such a row. */
export function fillRows(memory: BatchMemory, at: number, columns: Columns): boolean {
  const { count, firstId, remoteOffset, remoteStride, offset, stride } = columns;
  const last = count - 1;
  if (firstId + last > MAX_I32 || remoteOffset + last * remoteStride > MAX_I32 || offset + last * stride > MAX_I32)
    return false;
  const rows = memory.enter() + 4 * at;
  const size = columnWords(count);
  const remoteOffsets = copyIn(memory, columns.remoteOffsets, at + 4 * size);
  const offsets = copyIn(memory, columns.offsets, at + 5 * size);
  const lengths = copyIn(memory, columns.lengths, at + 6 * size);
  // biome-ignore format: a line for each column
  return sandbox().exports.fillSeries(
    rows, count, firstId,
    remoteOffsets, remoteOffset, remoteStride,
    offsets, offset, stride,
    lengths, columns.length,
  ) !== 0;
}
