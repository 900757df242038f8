// Encodes and checks, in place, the common requests that fit in one block. It gives no verdicts: whatever it is not
// sure of goes to queue/general.ts and the full validator. test/batch/differential.test.ts holds it to that.
// Each condition has an `if` of its own, because V8 computes `a || b` as a value, which costs several times as much.
// Rows are read a word at a time, as they were written: a wider load would wait for those stores to drain.

import * as layout from '../layout.generated';
import { BLOCK_BYTES, CTRL_SIZE, DATA_SIZE, OCTOWORD_BYTES, Opcode, RADDR_SIZE } from '../layout.generated';
import { job } from '../queue/job';
import {
  ATOMIC_SHUFFLE,
  BufferRow,
  CTRL_SHUFFLE,
  DATA_SHUFFLE,
  QueueState,
  RADDR_SHUFFLE,
  RequestRow,
  ROW_BYTES,
  RowKind,
} from '../queue/records.generated';
import {
  continuesRequest,
  copyInline,
  inlineLengthOf,
  inlineSegmentOf,
  kindOf,
  rowAfterInline,
  spanOf,
  tagAt,
} from '../queue/rows';
import { blockAt, idAt } from '../queue/state';
import { controlForm, NEXT_INDEX, storeSegment } from '../queue/vectors';
import { FastPath } from '../records.generated';
import { PLAIN_ATOMIC_BYTES, padToOctoword } from '../sizes';
import { countHits } from './plain';

const NOT_SURE: usize = 0;

/** The control forms that hold only a ds, from 0 to 4. */
const DS_FORMS = memory.data<i32>(
  [0, 0, 0, 0, 0, 0, 1 << 24, 0, 0, 0, 2 << 24, 0, 0, 0, 3 << 24, 0, 0, 0, 4 << 24, 0],
  16,
);
// Each of the next functions writes segments from `at`, and returns the row after the request or NOT_SURE.
// The message may have `room` more bytes.

// @inline
function encodeInline(row: usize, at: usize, octowords: u32, room: u32): usize {
  const length = inlineLengthOf(tagAt(row));
  const kept = layout.INLINE_SIZE + length;
  if (kept > octowords * OCTOWORD_BYTES) return NOT_SURE;
  if (length > room) return NOT_SURE;
  copyInline(at, inlineSegmentOf(row), kept, 0);
  copyInline(at, inlineSegmentOf(row), kept, OCTOWORD_BYTES);
  if (octowords > 2) copyInline(at, inlineSegmentOf(row), kept, 2 * OCTOWORD_BYTES);
  layout.putInline(at, length);
  const next = rowAfterInline(row, length);
  return continuesRequest(tagAt(next)) ? NOT_SURE : next;
}

// @inline
function putPointer(row: usize, at: usize, scatters: bool, room: u32): bool {
  const buffer = changetype<BufferRow>(row);
  if (kindOf(buffer.tag) !== RowKind.Data) return false;
  const span = spanOf(buffer.tag);
  if (span.stamp !== job().stamp) return false;
  if (buffer.length > room) return false;
  if (buffer.offset + buffer.length > (scatters ? span.writeRoom : span.readRoom)) return false;
  const form = i64x2.add(span.form, i32x4.replace_lane(i32x4.splat(0), 2, buffer.offset));
  storeSegment(at, i32x4.replace_lane(form, 1, buffer.length), v128.load(DATA_SHUFFLE));
  return true;
}

// @inline
function encodePointers(row: usize, at: usize, scatters: bool, room: u32): usize {
  if (!putPointer(row, at, scatters, room)) return NOT_SURE;
  if (!continuesRequest(tagAt(row + ROW_BYTES))) return row + ROW_BYTES;
  if (!putPointer(row + ROW_BYTES, at + DATA_SIZE, scatters, room - changetype<BufferRow>(row).length)) return NOT_SURE;
  return continuesRequest(tagAt(row + 2 * ROW_BYTES)) ? NOT_SURE : row + 2 * ROW_BYTES;
}

// @inline
function encodeGather(row: usize, at: usize, head: u32, room: u32): usize {
  if (kindOf(tagAt(row)) !== RowKind.Inline) return encodePointers(row, at + head, false, room);
  return encodeInline(row, at + head, (BLOCK_BYTES - head) / OCTOWORD_BYTES, room);
}

/** The bytes of the segments made from the rows between `buffers` and `next`. */
// @inline
function payloadSize(buffers: usize, next: usize): u32 {
  const tag = tagAt(buffers);
  return kindOf(tag) === RowKind.Inline ? padToOctoword(layout.INLINE_SIZE + inlineLengthOf(tag)) : u32(next - buffers);
}

// @inline
function encodeRemote(row: usize, at: usize, opcode: Opcode): usize {
  const request = changetype<RequestRow>(row);
  const span = spanOf(request.tag);
  if (span.stamp !== job().stamp) return NOT_SURE;
  const reach =
    opcode === Opcode.RDMA_WRITE ? span.writeRoom : opcode === Opcode.RDMA_READ ? span.readRoom : span.atomicRoom;
  if (request.remoteOffset > reach) return NOT_SURE;
  const room = min(reach - request.remoteOffset, job().longest);
  storeSegment(
    at + CTRL_SIZE,
    i64x2.add(span.form, v128.load32_zero(row, offsetof<RequestRow>('remoteOffset'))),
    v128.load(RADDR_SHUFFLE),
  );
  const head = CTRL_SIZE + RADDR_SIZE;
  if (opcode === Opcode.RDMA_WRITE) return encodeGather(row + ROW_BYTES, at, head, room);
  if (opcode === Opcode.RDMA_READ) return encodePointers(row + ROW_BYTES, at + head, true, room);

  const result = row + 2 * ROW_BYTES;
  if (request.remoteOffset % PLAIN_ATOMIC_BYTES !== 0) return NOT_SURE;
  if (changetype<BufferRow>(result).length !== PLAIN_ATOMIC_BYTES) return NOT_SURE;
  if (!putPointer(result, at + head + layout.ATOMIC_SIZE, true, room)) return NOT_SURE;
  storeSegment(at + head, v128.load(row, ROW_BYTES), v128.load(ATOMIC_SHUFFLE));
  return continuesRequest(tagAt(result + ROW_BYTES)) ? NOT_SURE : result + ROW_BYTES;
}

/** Encodes up to `limit` requests into consecutive blocks. Returns how many, and sets the job's `nextRow`. */
export function encodeRequests(first: usize, limit: u32, position: u32, queue: QueueState): u32 {
  let control = controlForm(0, queue.forcedFlags, position, queue.qpn, 0);
  let at = blockAt(queue, position);
  let id = idAt(queue, position);
  let row = first;
  let left = limit;
  for (; left !== 0; left--) {
    const opcode = kindOf(tagAt(row));
    let size = CTRL_SIZE + RADDR_SIZE;
    let next = NOT_SURE;
    if ((opcode | 1) === Opcode.RDMA_WRITE_IMM) {
      next = encodeRemote(row, at, Opcode.RDMA_WRITE);
      size += payloadSize(row + ROW_BYTES, next);
    } else if ((opcode | 1) === Opcode.SEND_IMM) {
      next = encodeGather(row + ROW_BYTES, at, CTRL_SIZE, job().longest);
      size = CTRL_SIZE + payloadSize(row + ROW_BYTES, next);
    } else if (opcode === Opcode.RDMA_READ) {
      next = encodeRemote(row, at, Opcode.RDMA_READ);
      size += u32(next - row) - ROW_BYTES;
    } else if (u32(opcode - Opcode.ATOMIC_CS) <= u32(Opcode.ATOMIC_FA - Opcode.ATOMIC_CS)) {
      next = encodeRemote(row, at, Opcode.ATOMIC_FA);
      size += layout.ATOMIC_SIZE + DATA_SIZE;
    }
    if (next === NOT_SURE) break;

    let own = v128.or(v128.load32_zero(row), v128.load(DS_FORMS + size));
    // RDMA_WRITE_IMM differs from SEND_IMM in this one bit.
    if ((opcode | 2) === Opcode.SEND_IMM) own = i32x4.replace_lane(own, 3, changetype<RequestRow>(row).imm);
    storeSegment(at, v128.or(control, own), v128.load(CTRL_SHUFFLE));
    store<u64>(id, changetype<RequestRow>(row).id);
    control = i32x4.add(control, v128.load(NEXT_INDEX));
    at += queue.blockStride;
    id += queue.idStride;
    row = next;
  }
  job().nextRow = row;
  countHits(FastPath.Requests, limit - left);
  return limit - left;
}
