// The hottest loop. The requests of a series share an opcode and two spans, so only offsets, lengths and ids are
// stored, and bounds are all that is left to check.

import { CTRL_SIZE, DATA_SIZE, OCTOWORD_BYTES, Opcode, RADDR_SIZE, setCtrlFmCeSe } from '../layout.generated';
import { job } from '../queue/job';
import {
  ColumnsRow,
  ctrlFrom,
  dataFrom,
  QueueState,
  ROW_BYTES,
  raddrFrom,
  SeriesRow,
} from '../queue/records.generated';
import { kindOf, spanOf, tagAt } from '../queue/rows';
import { advanceColumns, columnBytes, nextInColumns, SERIES_MARK } from '../queue/series';
import { blockAt, idAt } from '../queue/state';
import { controlForm, NEXT_INDEX } from '../queue/vectors';
import { FastPath } from '../records.generated';
import { countHits } from './plain';

const LANES: u32 = 4;
const DS = (CTRL_SIZE + RADDR_SIZE + DATA_SIZE) / OCTOWORD_BYTES;

enum Source {
  Rows,
  Offsets,
  OffsetsAndLengths,
}

/** How many of the next `limit` requests in columns are not empty and are in bounds. It looks at four at a time. */
// @inline
function countInBounds(source: Source, columns: ColumnsRow, limit: u32, remoteRoom: u32, localRoom: u32): u32 {
  const first = nextInColumns(columns);
  const stride = columnBytes(columns);
  const longest = i32x4.splat(min(job().longest, min(remoteRoom, localRoom)));
  const sameLengths = i32x4.splat(columns.length);
  let count: u32 = 0;
  let fitting: i32;
  do {
    const at = first + count * sizeof<u32>();
    const lengths = source === Source.Offsets ? sameLengths : v128.load(at + 2 * stride);
    const areSound = v128.andnot(i32x4.le_u(lengths, longest), i32x4.eq(lengths, i32x4.splat(0)));
    const fitRemote = i32x4.le_u(v128.load(at), i32x4.sub(i32x4.splat(remoteRoom), lengths));
    const fitLocal = i32x4.le_u(v128.load(at + stride), i32x4.sub(i32x4.splat(localRoom), lengths));
    fitting = i32x4.bitmask(v128.and(areSound, v128.and(fitRemote, fitLocal)));
    if (fitting !== (1 << LANES) - 1) return min<u32>(count + ctz(~fitting), limit);
    count += LANES;
  } while (count < limit);
  return limit;
}

/** It is compiled once for each `source`, so that the tests of that are not in the loop. */
// @inline
function encodeFrom(source: Source, row: usize, limit: u32, position: u32, queue: QueueState): u32 {
  const model = job().model;
  const opcode = kindOf(tagAt(model));
  const local = spanOf(tagAt(model + ROW_BYTES));
  const remote = spanOf(tagAt(model));
  const localRoom = opcode === Opcode.RDMA_READ ? local.writeRoom : local.readRoom;
  const remoteRoom = opcode === Opcode.RDMA_READ ? remote.readRoom : remote.writeRoom;
  const columns = changetype<ColumnsRow>(row);
  let count = limit;
  if (source !== Source.Rows) {
    count = countInBounds(source, columns, min(limit, columns.count - job().taken), remoteRoom, localRoom);
    if (count === 0) return 0;
  }

  const blockStride = queue.blockStride;
  const idStride = queue.idStride;
  const toOffset = columnBytes(columns);
  const raddrForm = remote.form;
  const dataForm = source === Source.Offsets ? i32x4.replace_lane(local.form, 1, columns.length) : local.form;
  const nextIndex = v128.load(NEXT_INDEX);
  let control = controlForm(opcode, queue.forcedFlags, position, queue.qpn, DS);
  let id = columns.firstId + job().taken;
  let from = source === Source.Rows ? row : nextInColumns(columns);
  let at = blockAt(queue, position);
  let idPlace = idAt(queue, position);
  const step = source === Source.Rows ? ROW_BYTES : u32(sizeof<u32>());
  const end = from + count * step;
  do {
    const values = changetype<SeriesRow>(from);
    const remoteOffset =
      source === Source.Rows ? v128.load32_zero(from, offsetof<SeriesRow>('remoteOffset')) : v128.load32_zero(from);
    const offsetAt = source === Source.Rows ? from + offsetof<SeriesRow>('offset') : from + toOffset;
    let data = i64x2.add(dataForm, v128.load32_lane(offsetAt, i32x4.splat(0), 2));
    const length = values.markedLength ^ SERIES_MARK;
    if (source === Source.Rows) data = i32x4.replace_lane(data, 1, length);
    if (source === Source.OffsetsAndLengths) data = v128.load32_lane(offsetAt + toOffset, data, 1);
    // The block is free, so it may be written before the row is checked. V8 then keeps the shuffles in registers.
    v128.store(at, ctrlFrom(control));
    v128.store(at, raddrFrom(i64x2.add(raddrForm, remoteOffset)), CTRL_SIZE);
    v128.store(at, dataFrom(data), CTRL_SIZE + RADDR_SIZE);
    store<u64>(idPlace, source === Source.Rows ? values.id : id++);
    if (source === Source.Rows) {
      // A row without the mark, which ends the series, shows as too long.
      if (length > job().longest) break;
      if (values.offset + length > localRoom) break;
      if (values.remoteOffset + length > remoteRoom) break;
    }
    control = i32x4.add(control, nextIndex);
    at += blockStride;
    idPlace += idStride;
    from += step;
  } while (from !== end);
  if (source === Source.Rows) {
    count = u32(from - row) / ROW_BYTES;
    job().nextRow = from;
  } else setCtrlFmCeSe(at - blockStride, queue.forcedFlags | advanceColumns(columns, count));
  countHits(FastPath.Series, count);
  return count;
}

/** Encodes up to `limit` requests into consecutive blocks, and returns how many. The model's spans must be measured. */
export function encodeRows(row: usize, limit: u32, position: u32, queue: QueueState): u32 {
  return encodeFrom(Source.Rows, row, limit, position, queue);
}

/** Like `encodeRows`. */
export function encodeColumns(row: usize, limit: u32, position: u32, queue: QueueState): u32 {
  return changetype<ColumnsRow>(row).length === 0
    ? encodeFrom(Source.OffsetsAndLengths, row, limit, position, queue)
    : encodeFrom(Source.Offsets, row, limit, position, queue);
}
