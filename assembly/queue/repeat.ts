// The hottest loop. Once quick.ts has accepted a request with one buffer, requests that follow it with the same
// opcode, flags and spans differ only in offsets, length, id and immediate, so bounds are all that is left to check.
import { CTRL_SIZE, DATA_SIZE, OCTOWORD_BYTES, RADDR_SIZE } from '../layout.generated';
import { QueueContext } from '../records.generated';
import { longestMessage, remoteRightOf } from './quick';
import { LOCAL, REMOTE, Reach } from './reach';
import {
  BufferRow,
  CTRL_SHUFFLE,
  DATA_SHUFFLE,
  RADDR_SHUFFLE,
  RequestRow,
  ROW_BYTES,
  RowKind,
  Sink,
  TAG_FLAGS_SHIFT,
} from './records.generated';
import { continuesRequest, hasImm, kindOf, tagAt } from './rows';
import { blockAt, idAt } from './sink';
import { BUFFER_ROW_MASK, controlForm, joinQpnAndDs, storeSegment } from './vectors';

export const PAIR_BYTES = 2 * ROW_BYTES;

const NEXT_INDEX = memory.data<i32>([1, 0, 0, 0], 16);

/** Whether the request from `model` to `next` has one pointer, and the one after it starts the same way. */
// @inline
export function isRepeated(model: usize, next: usize): bool {
  return (
    next - model === PAIR_BYTES &&
    tagAt(next) === tagAt(model) &&
    tagAt(next + ROW_BYTES) === tagAt(model + ROW_BYTES) &&
    kindOf(tagAt(model + ROW_BYTES)) === RowKind.Data
  );
}

/** Encodes up to `limit` repeats of `model` into consecutive blocks, and returns how many. */
export function encodeRepeats(model: usize, limit: u32, position: u32, sink: Sink, context: QueueContext): u32 {
  const requestTag = tagAt(model);
  const bufferTag = tagAt(model + ROW_BYTES);
  const isRemote = remoteRightOf(kindOf(requestTag)) !== 0;
  // A SEND's data segment takes the place of the remote address, and is stored over it.
  const dataOffset = CTRL_SIZE + (isRemote ? RADDR_SIZE : 0);
  const localRoom = changetype<Reach>(LOCAL).room;
  const remoteRoom = isRemote ? changetype<Reach>(REMOTE).room : u32.MAX_VALUE;
  const longest = longestMessage(context);
  const blockStride = sink.blockStride;
  const idStride = sink.idStride;

  const dataForm = changetype<Reach>(LOCAL).form;
  const raddrForm = changetype<Reach>(REMOTE).form;
  const controlShuffle = v128.load(CTRL_SHUFFLE);
  const raddrShuffle = v128.load(RADDR_SHUFFLE);
  const dataShuffle = v128.load(DATA_SHUFFLE);
  const bufferMask = v128.load(BUFFER_ROW_MASK);
  const nextIndex = v128.load(NEXT_INDEX);
  const immMask = controlForm(0, 0, 0, hasImm(kindOf(requestTag)) ? ~0 : 0);
  const qpnAndDs = joinQpnAndDs(sink.qpn, (dataOffset + DATA_SIZE) / OCTOWORD_BYTES);
  let control = controlForm(position, requestTag | (sink.forcedFlags << TAG_FLAGS_SHIFT), qpnAndDs, 0);

  const first = model + PAIR_BYTES;
  const end = first + limit * PAIR_BYTES;
  let at = blockAt(sink, position);
  let id = idAt(sink, position);
  let row = first;
  for (; row !== end; row += PAIR_BYTES, at += blockStride, id += idStride) {
    const request = changetype<RequestRow>(row);
    if (request.tag !== requestTag) break;
    if (load<u32>(row, ROW_BYTES + offsetof<BufferRow>('tag')) !== bufferTag) break;
    const length = load<u32>(row, ROW_BYTES + offsetof<BufferRow>('length'));
    if (length > longest) break;
    if (load<u32>(row, ROW_BYTES + offsetof<BufferRow>('offset')) + length > localRoom) break;
    if (request.remoteOffset + length > remoteRoom) break;

    const remoteOffset = v128.load32_zero(row, offsetof<RequestRow>('remoteOffset'));
    storeSegment(at, v128.or(control, v128.and(v128.load(row), immMask)), controlShuffle);
    v128.store(at, v128.swizzle(i64x2.add(raddrForm, remoteOffset), raddrShuffle), CTRL_SIZE);
    storeSegment(at + dataOffset, i64x2.add(dataForm, v128.and(v128.load(row, ROW_BYTES), bufferMask)), dataShuffle);
    store<u64>(id, request.id);
    control = i32x4.add(control, nextIndex);
  }
  const count = u32(row - first) / PAIR_BYTES;
  // The last of them may turn out to have more buffers. It is then done again, in full.
  return continuesRequest(tagAt(row)) ? count - 1 : count;
}
