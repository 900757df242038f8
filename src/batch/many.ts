import * as values from '../base/values.js';
import type { Columns } from '../sandbox/batch/columns.js';
import { MAX_RING_BLOCKS } from '../sandbox/batch/record-queue.js';

// V8 folds a module's own constants, where it would load an import.
const { integer, MAX_I32, safeInteger } = values;

/** For `series.addMany()`. Give each side's offsets as an array, or as a first offset and a stride. */
export interface ManyRequests {
  readonly remoteOffsets?: Uint32Array;
  readonly offsets?: Uint32Array;
  /** In place of `length`. */
  readonly lengths?: Uint32Array;
  /** Of every request. */
  readonly length?: number;
  /** Of the first request, in place of `remoteOffsets`. */
  readonly remoteOffset?: number;
  /** From one remote offset to the next. Default: `length`. */
  readonly remoteStride?: number;
  /** Of the first request, in place of `offsets`. */
  readonly offset?: number;
  /** From one local offset to the next. Default: `length`. */
  readonly stride?: number;
  /** Needed only when there is no array. */
  readonly count?: number;
  /** The ids count up from it. Default 0. */
  readonly firstId?: number;
}

function requireColumn(
  name: string,
  array: Uint32Array,
  count: number | undefined,
  rival: unknown,
  rivalNames: string,
): void {
  if (!(array instanceof Uint32Array && ArrayBuffer.isView(array)))
    throw new TypeError(`${name} must be a Uint32Array`);
  if (rival !== undefined) throw new TypeError(`give ${name} or ${rivalNames}, not both`);
  if (array.length !== count)
    throw new RangeError(`${name} has ${array.length} elements, and there are ${count} requests`);
}

/** Reads each of the caller's members once. */
export function columnsOf(requests: ManyRequests): Columns {
  const { remoteOffsets, offsets, lengths, length, remoteOffset, remoteStride, offset, stride, firstId = 0 } = requests;
  const count = requests.count ?? (remoteOffsets ?? offsets ?? lengths)?.length;
  if (remoteOffsets !== undefined)
    requireColumn('remoteOffsets', remoteOffsets, count, remoteOffset ?? remoteStride, 'remoteOffset and remoteStride');
  if (offsets !== undefined) requireColumn('offsets', offsets, count, offset ?? stride, 'offset and stride');
  if (lengths !== undefined) requireColumn('lengths', lengths, count, length, 'length');
  return {
    length: lengths ? 0 : integer('length', length, 0, MAX_I32),
    lengths,
    remoteOffsets,
    remoteOffset: remoteOffsets ? 0 : safeInteger('remoteOffset', remoteOffset),
    remoteStride: remoteOffsets ? 0 : safeInteger('remoteStride', remoteStride ?? length),
    offsets,
    offset: offsets ? 0 : safeInteger('offset', offset),
    stride: offsets ? 0 : safeInteger('stride', stride ?? length),
    count: integer('count', count, 0, MAX_RING_BLOCKS),
    firstId: safeInteger('firstId', firstId),
  };
}
