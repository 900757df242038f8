// The hottest loop. The requests of a series share an opcode and two spans, so a row holds only what differs, and
// bounds are all that is left to check.

import { CTRL_SIZE, DATA_SIZE, OCTOWORD_BYTES, Opcode, RADDR_SIZE } from '../layout.generated';
import {
  BufferRow,
  CTRL_SHUFFLE,
  DATA_SHUFFLE,
  QueueState,
  RADDR_SHUFFLE,
  RequestRow,
  ROW_BYTES,
  RowKind,
  SeriesRow,
} from '../queue/records.generated';
import { kindOf, SERIES_MARK, spanOf, tagAt } from '../queue/rows';
import { blockAt, idAt } from '../queue/state';
import { FastPath } from '../records.generated';
import { job } from './job';
import { countHits } from './plain';
import { controlForm, NEXT_INDEX, storeSegment } from './vectors';

/** Of a row's length, length, offset and offset, what is added to the span's form. */
const BUFFER_LANES = memory.data<i32>([0, i32.MAX_VALUE, -1, 0], 16);

const EXPANDED = memory.data(3 * ROW_BYTES, 16);

// @inline
export function isSeriesRow(tag: u32): bool {
  return (tag & SERIES_MARK) !== 0;
}

/** The row as a request of its own, for the other encoders. `model` is the request that heads its series. */
export function expand(model: usize, row: usize): usize {
  const values = changetype<SeriesRow>(row);
  const request = changetype<RequestRow>(EXPANDED);
  const buffer = changetype<BufferRow>(EXPANDED + ROW_BYTES);
  request.tag = tagAt(model);
  request.id = values.id;
  request.remoteOffset = values.remoteOffset;
  buffer.tag = tagAt(model + ROW_BYTES);
  buffer.length = values.markedLength ^ SERIES_MARK;
  buffer.offset = values.offset;
  changetype<RequestRow>(EXPANDED + 2 * ROW_BYTES).tag = RowKind.End;
  return EXPANDED;
}

/** Encodes up to `limit` rows into consecutive blocks, and returns how many. The model's spans must be measured. */
export function encodeSeries(model: usize, first: usize, limit: u32, position: u32, queue: QueueState): u32 {
  const opcode = kindOf(tagAt(model));
  const local = spanOf(tagAt(model + ROW_BYTES), job().spans);
  const remote = spanOf(tagAt(model), job().spans);
  const localRoom = opcode === Opcode.RDMA_READ ? local.writeRoom : local.readRoom;
  let remoteRoom = opcode === Opcode.RDMA_READ ? remote.readRoom : remote.writeRoom;
  let dataOffset = CTRL_SIZE + RADDR_SIZE;
  if (opcode === Opcode.SEND) {
    // Its data segment takes the place of the remote address, and is stored over it.
    remoteRoom = u32.MAX_VALUE;
    dataOffset = CTRL_SIZE;
  }
  const longest = job().longest;
  const blockStride = queue.blockStride;
  const idStride = queue.idStride;
  const dataForm = local.form;
  const raddrForm = remote.form;
  const bufferLanes = v128.load(BUFFER_LANES);
  const ctrlShuffle = v128.load(CTRL_SHUFFLE);
  const raddrShuffle = v128.load(RADDR_SHUFFLE);
  const dataShuffle = v128.load(DATA_SHUFFLE);
  const nextIndex = v128.load(NEXT_INDEX);
  let control = controlForm(opcode, queue.forcedFlags, position, queue.qpn, (dataOffset + DATA_SIZE) / OCTOWORD_BYTES);

  let left = limit;
  let at = blockAt(queue, position);
  let id = idAt(queue, position);
  let row = first;
  do {
    const values = changetype<SeriesRow>(row);
    // A row without the mark, which ends the series, shows as too long.
    const length = values.markedLength ^ SERIES_MARK;
    if (length > longest) break;
    if (values.offset + length > localRoom) break;
    if (values.remoteOffset + length > remoteRoom) break;
    const lanes = v128.load(row);
    storeSegment(at, control, ctrlShuffle);
    storeSegment(
      at + CTRL_SIZE,
      i64x2.add(raddrForm, v128.load32_zero(row, offsetof<SeriesRow>('remoteOffset'))),
      raddrShuffle,
    );
    storeSegment(
      at + dataOffset,
      i64x2.add(dataForm, v128.and(i32x4.shuffle(lanes, lanes, 0, 0, 3, 3), bufferLanes)),
      dataShuffle,
    );
    store<u64>(id, values.id);
    control = i32x4.add(control, nextIndex);
    at += blockStride;
    id += idStride;
    row += ROW_BYTES;
  } while (--left !== 0);
  countHits(FastPath.Series, limit - left);
  return limit - left;
}
