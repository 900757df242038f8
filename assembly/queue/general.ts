// Puts any request of a batch together in the scratch area, for the full validator to judge.

import { checkWqe } from '../check/index';
import * as layout from '../layout.generated';
import { BLOCK_BYTES, MAX_WQE_BYTES, OCTOWORD_BYTES, OpcodeTrait, Shape } from '../layout.generated';
import { hasNoRoute, hasTrait, shapeOf } from '../opcodes';
import { QueueContext } from '../records.generated';
import { blocksOf, padToOctoword } from '../sizes';
import { job } from './job';
import {
  BufferRow,
  ONLY_WARNINGS,
  OperandRow,
  PostOption,
  PostStatus,
  QueueState,
  RawRow,
  RequestRow,
  ROW_BYTES,
  RowKind,
} from './records.generated';
import {
  continuesRequest,
  copyInline,
  flagsOf,
  hasImm,
  inlineLengthOf,
  inlineSegmentOf,
  kindOf,
  rowAfterInline,
  spanOf,
  tagAt,
} from './rows';
import { isRing, SCRATCH } from './state';

function finish(length: u32, size: u32, blocks: u32, nextRow: usize): PostStatus {
  job().length = length;
  job().size = size;
  job().blocks = blocks;
  job().nextRow = nextRow;
  return PostStatus.Posted;
}

export function rowAfterRaw(row: usize): usize {
  return row + ROW_BYTES + padToOctoword(changetype<RawRow>(row).length);
}

/** Whether a raw row or a route row holds a message that is known to be laid out for another transport. */
export function isForOtherTransport(row: usize, context: QueueContext): bool {
  if (flagsOf(tagAt(row)) === 0) return false;
  const built = flagsOf(tagAt(row)) - 1;
  if (built === context.transport || (hasNoRoute(built) && hasNoRoute(context.transport))) return false;
  return hasTrait(layout.ctrlOpcode(row + ROW_BYTES), OpcodeTrait.Message);
}

/** The bytes may be anything. What they leave of their blocks is zeroed, so the card never reads an old WQE. */
export function assembleRaw(row: usize, index: u32, options: u32): PostStatus {
  const raw = changetype<RawRow>(row);
  const given = padToOctoword(raw.length);
  const zeros = i64x2.splat(0);
  v128.store(SCRATCH, zeros);
  let offset: u32 = 0;
  for (; offset < given; offset += OCTOWORD_BYTES) v128.store(SCRATCH + offset, v128.load(row + offset, ROW_BYTES));
  const blocks = raw.blocks !== 0 ? raw.blocks : max<u32>(blocksOf(layout.ctrlDs(SCRATCH)), 1);
  for (; offset < blocks * BLOCK_BYTES; offset += OCTOWORD_BYTES) v128.store(SCRATCH + offset, zeros);
  if ((options & PostOption.KeepIndex) === 0) layout.setCtrlIndex(SCRATCH, index);
  return finish(raw.length, blocks * BLOCK_BYTES, blocks, rowAfterRaw(row));
}

/** libmlx5 copies ds octowords, whatever it was given. A ring takes any bytes. */
function isSafeFor(queue: QueueState, length: u32): bool {
  const claimed = layout.ctrlDs(SCRATCH) * OCTOWORD_BYTES;
  return isRing(queue) || (claimed !== 0 && claimed <= length);
}

/** Whether the `length` bytes in the scratch area may be posted. On `Invalid`, the report holds the findings. */
export function admit(length: u32, queue: QueueState, context: QueueContext, options: u32): PostStatus {
  const validates = (options & PostOption.Validate) !== 0;
  if (validates && checkWqe(SCRATCH, length, context) > ONLY_WARNINGS) return PostStatus.Invalid;
  return isSafeFor(queue, length) ? PostStatus.Posted : PostStatus.UnsafeForLibrary;
}

function writeInline(at: usize, row: usize, length: u32): void {
  const kept = layout.INLINE_SIZE + length;
  for (let offset: u32 = 0; offset < kept; offset += OCTOWORD_BYTES) {
    copyInline(at + offset, inlineSegmentOf(row) + offset, min(kept - offset, OCTOWORD_BYTES), 0);
  }
  layout.putInline(at, length);
}

export function assembleRequest(first: usize, index: u32, queue: QueueState, context: QueueContext): PostStatus {
  const route = job().route;
  if (route === 0 && !hasNoRoute(context.transport)) return PostStatus.NeedsRoute;
  const request = changetype<RequestRow>(first);
  const opcode = kindOf(request.tag);
  const shape = shapeOf(opcode);
  const remote = spanOf(request.tag);
  let row = first + ROW_BYTES;
  let size = route === 0 ? layout.CTRL_SIZE : changetype<RawRow>(route).length;
  for (let offset = layout.CTRL_SIZE; offset < size; offset += OCTOWORD_BYTES)
    v128.store(SCRATCH + offset, v128.load(route + offset, ROW_BYTES));
  const stream = route === 0 ? 0 : layout.ctrlStreamId(route + ROW_BYTES);
  if (shape !== Shape.Send) {
    if (size + layout.RADDR_SIZE + layout.ATOMIC_SIZE > MAX_WQE_BYTES) return PostStatus.TooLong;
    layout.putRaddr(SCRATCH + size, remote.address + request.remoteOffset, remote.key);
    size += layout.RADDR_SIZE;
  }
  if (shape === Shape.Atomic) {
    layout.putAtomic(SCRATCH + size, changetype<OperandRow>(row).swapAdd, changetype<OperandRow>(row).compare);
    size += layout.ATOMIC_SIZE;
    row += ROW_BYTES;
  }

  let length: u64 = 0;
  while (continuesRequest(tagAt(row))) {
    const buffer = changetype<BufferRow>(row);
    const isPointer = kindOf(buffer.tag) === RowKind.Data;
    const bytes = isPointer ? buffer.length : inlineLengthOf(buffer.tag);
    const segmentSize = isPointer ? layout.DATA_SIZE : padToOctoword(layout.INLINE_SIZE + bytes);
    if (size + segmentSize > MAX_WQE_BYTES) return PostStatus.TooLong;
    if (isPointer) {
      const local = spanOf(buffer.tag);
      if (bytes > u32(i32.MAX_VALUE)) return PostStatus.HugeBuffer;
      if (u64(buffer.offset) + buffer.length > local.length) return PostStatus.OutsideLocalSpan;
      layout.putData(SCRATCH + size, buffer.length, local.key, local.address + buffer.offset);
    } else writeInline(SCRATCH + size, row, bytes);
    size += segmentSize;
    length += bytes;
    row = isPointer ? row + ROW_BYTES : rowAfterInline(row, bytes);
  }
  if (shape !== Shape.Send && length + request.remoteOffset > remote.length) return PostStatus.OutsideRemoteSpan;

  const ds = size / OCTOWORD_BYTES;
  layout.putCtrl(SCRATCH, 0, index, opcode, queue.qpn, ds, 0, stream, 0, 0, 0, hasImm(opcode) ? request.imm : 0);
  layout.setCtrlFmCeSe(SCRATCH, flagsOf(request.tag) | queue.forcedFlags);
  return finish(size, size, blocksOf(ds), row);
}
