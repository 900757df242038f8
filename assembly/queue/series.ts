// Reading a series. `add()` gives it a row for each request, and `addMany()` a column for each kind of value.
import { job } from './job';
import {
  BufferRow,
  ColumnsRow,
  RequestRow,
  ROW_BYTES,
  RowKind,
  SeriesRow,
  TAG_FLAGS_SHIFT,
  TAG_SLOT_SHIFT,
} from './records.generated';
import { flagsOf, kindOf, tagAt } from './rows';

/** The bit that a series' row has in its length, and no tag has. */
export const SERIES_MARK = u32(i32.MIN_VALUE);

const EXPANDED = memory.data(3 * ROW_BYTES, 16);

/** For a row that is known not to be a series' own. */
// @inline
export function isColumns(row: usize): bool {
  return kindOf(tagAt(row)) === RowKind.Columns;
}

// @inline
export function isSeriesRow(row: usize): bool {
  return i32(tagAt(row)) < 0;
}

// @inline
export function isInSeries(row: usize): bool {
  return isSeriesRow(row) || isColumns(row);
}

// @inline
export function columnBytes(columns: ColumnsRow): u32 {
  return (columns.tag >> TAG_SLOT_SHIFT) * ROW_BYTES;
}

/** Where the next request's remote offset is. Its other values lie one and two columns further on. */
// @inline
export function nextInColumns(columns: ColumnsRow): usize {
  return changetype<usize>(columns) + ROW_BYTES + job().taken * sizeof<u32>();
}

/** Moves the job past `count` requests, and gives the flags of the last of those. */
// @inline
export function advanceColumns(columns: ColumnsRow, count: u32): u32 {
  job().taken += count;
  job().nextRow = changetype<usize>(columns);
  if (job().taken < columns.count) return 0;
  job().taken = 0;
  job().nextRow += ROW_BYTES + (columns.length === 0 ? 3 : 2) * columnBytes(columns);
  return flagsOf(columns.tag);
}

/** The next request in rows of its own, for the general encoder. It moves the job past that request. */
export function expand(row: usize): usize {
  const request = changetype<RequestRow>(EXPANDED);
  const buffer = changetype<BufferRow>(EXPANDED + ROW_BYTES);
  request.tag = tagAt(job().model);
  if (!isSeriesRow(row)) {
    const columns = changetype<ColumnsRow>(row);
    const at = nextInColumns(columns);
    request.id = columns.firstId + job().taken;
    request.remoteOffset = load<u32>(at);
    buffer.offset = load<u32>(at + columnBytes(columns));
    buffer.length = columns.length === 0 ? load<u32>(at + 2 * columnBytes(columns)) : columns.length;
    request.tag |= advanceColumns(columns, 1) << TAG_FLAGS_SHIFT;
  } else {
    const values = changetype<SeriesRow>(row);
    request.id = values.id;
    request.remoteOffset = values.remoteOffset;
    buffer.offset = values.offset;
    buffer.length = values.markedLength ^ SERIES_MARK;
    job().nextRow = row + ROW_BYTES;
  }
  buffer.tag = buffer.length === 0 ? RowKind.End : tagAt(job().model + ROW_BYTES);
  changetype<RequestRow>(EXPANDED + 2 * ROW_BYTES).tag = RowKind.End;
  return EXPANDED;
}
