// Turns columns of values into the rows of a series, four requests at a time. The encoders see only the rows.

import { ROW_BYTES } from './records.generated';
import { SERIES_MARK } from './rows';

const LANES: u32 = 4;
const VECTOR_BYTES: u32 = 16;
const POSITIONS = memory.data<i32>([0, 1, 2, 3], 16);
const NO_COLUMN = memory.data(VECTOR_BYTES, 16);

// @inline
function firstValues(first: u32, stride: u32): v128 {
  return i32x4.add(i32x4.splat(first), i32x4.mul(i32x4.splat(stride), v128.load(POSITIONS)));
}

/** Pads a column with values that any row could have, and gives where to read it. */
// @inline
function prepare(column: usize, count: u32): usize {
  if (column === 0) return NO_COLUMN;
  v128.store(column + count * sizeof<u32>(), i32x4.splat(1));
  return column;
}

/**
 * Writes `count` rows, rounded up to four. A value is its element of the column, where the address is not 0, plus
 * `first + position * stride`. There must be 16 bytes to spare after each column.
 * Returns false if a value does not fit a row: it needs 32 bits, or is a length of 0.
 */
export function fillSeries(
  rows: usize,
  count: u32,
  firstId: u32,
  remoteColumn: usize,
  remoteFirst: u32,
  remoteStride: u32,
  localColumn: usize,
  localFirst: u32,
  localStride: u32,
  lengthColumn: usize,
  length: u32,
): bool {
  let remoteAt = prepare(remoteColumn, count);
  let localAt = prepare(localColumn, count);
  let lengthAt = prepare(lengthColumn, count);
  const remoteStep = remoteColumn === 0 ? 0 : VECTOR_BYTES;
  const localStep = localColumn === 0 ? 0 : VECTOR_BYTES;
  const lengthStep = lengthColumn === 0 ? 0 : VECTOR_BYTES;
  const nextRemotes = i32x4.splat(LANES * remoteStride);
  const nextLocals = i32x4.splat(LANES * localStride);
  const nextIds = i32x4.splat(LANES);
  const markedLength = i32x4.splat(length ^ SERIES_MARK);
  let remotes = firstValues(remoteFirst, remoteStride);
  let locals = firstValues(localFirst, localStride);
  let ids = firstValues(firstId, 1);
  let topBits = i32x4.splat(0);

  for (let row = rows, end = rows + count * ROW_BYTES; row < end; row += LANES * ROW_BYTES) {
    const remote = i32x4.add(remotes, v128.load(remoteAt));
    const local = i32x4.add(locals, v128.load(localAt));
    const marked = v128.xor(markedLength, v128.load(lengthAt));
    // Negated, a marked length is above 0 only if the length is from 1 to 2^31 - 1.
    topBits = v128.or(v128.or(topBits, i32x4.le_s(i32x4.neg(marked), i32x4.splat(0))), v128.or(remote, local));
    // In the order of a SeriesRow's members.
    const headsLow = i32x4.shuffle(marked, ids, 0, 4, 1, 5);
    const tailsLow = i32x4.shuffle(remote, local, 0, 4, 1, 5);
    const headsHigh = i32x4.shuffle(marked, ids, 2, 6, 3, 7);
    const tailsHigh = i32x4.shuffle(remote, local, 2, 6, 3, 7);
    v128.store(row, i64x2.shuffle(headsLow, tailsLow, 0, 2));
    v128.store(row, i64x2.shuffle(headsLow, tailsLow, 1, 3), ROW_BYTES);
    v128.store(row, i64x2.shuffle(headsHigh, tailsHigh, 0, 2), 2 * ROW_BYTES);
    v128.store(row, i64x2.shuffle(headsHigh, tailsHigh, 1, 3), 3 * ROW_BYTES);
    remotes = i32x4.add(remotes, nextRemotes);
    locals = i32x4.add(locals, nextLocals);
    ids = i32x4.add(ids, nextIds);
    remoteAt += remoteStep;
    localAt += localStep;
    lengthAt += lengthStep;
  }
  return i32x4.bitmask(topBits) === 0;
}
