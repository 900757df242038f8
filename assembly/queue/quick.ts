// Encodes and checks, in place, the common requests that fit in one block. It gives no verdicts: whatever it is not
// sure of goes to general.ts and the full validator. test/batch/differential.test.ts holds it to that.
import * as layout from '../layout.generated';
import { BLOCK_BYTES, OCTOWORD_BYTES, Opcode, Transport } from '../layout.generated';
import { ContextFlag, KeyFlag, QueueContext, UNKNOWN } from '../records.generated';
import { padToOctoword, TWO_GIB } from '../sizes';
import { LOCAL, learnLocal, learnRemote, REMOTE, Reach } from './reach';
import {
  ATOMIC_SHUFFLE,
  BufferRow,
  CTRL_SHUFFLE,
  DATA_SHUFFLE,
  RADDR_SHUFFLE,
  RequestRow,
  ROW_BYTES,
  RowKind,
  Sink,
  TAG_FLAGS_SHIFT,
  TAG_SLOT_SHIFT,
} from './records.generated';
import { continuesRequest, INLINE_PAYLOAD, immOf, kindOf, spanOf, tagAt, wholeRows } from './rows';
import { BUFFER_ROW_MASK, controlForm, joinQpnAndDs, PLAIN_ATOMIC_BYTES, storeSegment } from './vectors';

/** Flags that bring no rule to bear on these requests, or only those checked here. */
const UNDERSTOOD_FLAGS = ContextFlag.Peer | ContextFlag.Roce | ContextFlag.NoCompactAv | ContextFlag.StaleBytes;

/** Sixteen bytes of ones, then zeros: a load from inside it keeps the first bytes of a vector. */
const KEEP_FIRST = memory.data<i64>([-1, -1, 0, 0], 16);

export function allowsQuickEncoding(context: QueueContext, sink: Sink): bool {
  return (
    (context.transport === Transport.Rc || context.transport === Transport.Uc) &&
    (context.flags & ~UNDERSTOOD_FLAGS) === 0 &&
    (context.qpn === sink.qpn || context.qpn === UNKNOWN) &&
    min(context.maxWqeBytes, context.deviceMaxWqeBytes) >= BLOCK_BYTES &&
    context.receiveCount === UNKNOWN
  );
}

// @inline
export function longestMessage(context: QueueContext): u32 {
  return min(context.maxMessageBytes, TWO_GIB);
}

const NOT_QUICK = u32.MAX_VALUE;

/** The right that the peer must grant. */
// @inline
export function remoteRightOf(opcode: i32): u32 {
  if (opcode === Opcode.RDMA_WRITE || opcode === Opcode.RDMA_WRITE_IMM) return KeyFlag.RemoteWrite;
  if (opcode === Opcode.SEND || opcode === Opcode.SEND_IMM) return 0;
  if (opcode === Opcode.RDMA_READ) return KeyFlag.RemoteRead;
  return opcode === Opcode.ATOMIC_CS || opcode === Opcode.ATOMIC_FA ? KeyFlag.RemoteAtomic : NOT_QUICK;
}

/** Writes an inline segment of `size` bytes, padded with zeros. */
// @inline
export function writeInline(at: usize, row: usize, length: u32, size: u32): void {
  const from = row + INLINE_PAYLOAD - layout.INLINE_SIZE;
  const last = size - OCTOWORD_BYTES;
  for (let offset: u32 = 0; offset < last; offset += OCTOWORD_BYTES) v128.store(at + offset, v128.load(from + offset));
  const padding = size - layout.INLINE_SIZE - length;
  v128.store(at + last, v128.and(v128.load(from + last), v128.load(KEEP_FIRST + padding)));
  layout.putInline(at, length);
}

/** Writes the request at `first` into the block at `at`. Returns the row after it, or 0 if it is not sure. */
// @inline
export function encodeOneBlock(
  first: usize,
  spans: usize,
  at: usize,
  index: u32,
  sink: Sink,
  context: QueueContext,
): usize {
  const request = changetype<RequestRow>(first);
  const local = changetype<Reach>(LOCAL);
  const remote = changetype<Reach>(REMOTE);
  const right = remoteRightOf(kindOf(request.tag));
  if (right === NOT_QUICK) return 0;
  const scatters = right > u32(KeyFlag.RemoteWrite);
  if (scatters && context.transport !== Transport.Rc) return 0;

  let row = first + ROW_BYTES;
  let size = layout.CTRL_SIZE;
  if (right !== 0) {
    const slot = request.tag >> TAG_SLOT_SHIFT;
    if (slot !== remote.slot) learnRemote(slot, spanOf(request.tag, spans), context);
    const form = i64x2.add(remote.form, v128.load32_zero(first, offsetof<RequestRow>('remoteOffset')));
    storeSegment(at + size, form, v128.load(RADDR_SHUFFLE));
    size += layout.RADDR_SIZE;
    if (right === KeyFlag.RemoteAtomic) {
      if ((u32(i32x4.extract_lane(form, 0)) & (PLAIN_ATOMIC_BYTES - 1)) !== 0) return 0;
      storeSegment(at + size, v128.load(row), v128.load(ATOMIC_SHUFFLE));
      size += layout.ATOMIC_SIZE;
      row += ROW_BYTES;
    }
  }

  let length: u64 = 0;
  let pointers: u32 = 0;
  for (let tag = tagAt(row); continuesRequest(tag); tag = tagAt(row)) {
    const buffer = changetype<BufferRow>(row);
    const bytes = buffer.length;
    if (kindOf(tag) === RowKind.Data) {
      if (tag >> TAG_SLOT_SHIFT !== local.slot) learnLocal(tag >> TAG_SLOT_SHIFT, spanOf(tag, spans), context);
      if (size === BLOCK_BYTES || buffer.offset + bytes > local.room) return 0;
      if (scatters && (local.rights & KeyFlag.LocalWrite) === 0) return 0;
      const form = i64x2.add(local.form, v128.and(v128.load(row), v128.load(BUFFER_ROW_MASK)));
      storeSegment(at + size, form, v128.load(DATA_SHUFFLE));
      size += layout.DATA_SIZE;
      row += ROW_BYTES;
      pointers++;
    } else {
      const segmentSize = padToOctoword(layout.INLINE_SIZE + bytes);
      if (scatters || length !== 0 || size + segmentSize > BLOCK_BYTES || bytes > context.maxInline) return 0;
      writeInline(at + size, row, bytes, segmentSize);
      size += segmentSize;
      row += wholeRows(INLINE_PAYLOAD + bytes);
    }
    length += bytes;
  }

  if (length === 0 || length > longestMessage(context) || pointers > context.maxSge) return 0;
  if (right !== 0 && ((remote.rights & right) === 0 || length + request.remoteOffset > remote.room)) return 0;
  if (right === KeyFlag.RemoteAtomic && length !== PLAIN_ATOMIC_BYTES) return 0;
  const tag = request.tag | (sink.forcedFlags << TAG_FLAGS_SHIFT);
  const control = controlForm(index, tag, joinQpnAndDs(sink.qpn, size / OCTOWORD_BYTES), immOf(request));
  storeSegment(at, control, v128.load(CTRL_SHUFFLE));
  return row;
}
