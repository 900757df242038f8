// Reading a batch's rows. src/sandbox/batch/rows.ts writes them, and has checked that offsets and lengths fit in 31 bits.
import { INLINE_SIZE, OCTOWORD_BYTES, Opcode } from '../layout.generated';
import { padToOctoword } from '../sizes';
import { job } from './job';
import { BufferRow, RequestRow, RowKind, SpanEntry, TAG_FLAGS_SHIFT, TAG_SLOT_SHIFT } from './records.generated';

// @inline
export function tagAt(row: usize): u32 {
  return changetype<RequestRow>(row).tag;
}

// @inline
export function kindOf(tag: u32): i32 {
  return tag & 0xff;
}

// @inline
export function flagsOf(tag: u32): u32 {
  return (tag >> TAG_FLAGS_SHIFT) & 0xff;
}

// @inline
export function continuesRequest(tag: u32): bool {
  return (tag & RowKind.Data) !== 0;
}

// @inline
export function spanOf(tag: u32): SpanEntry {
  return changetype<SpanEntry>(job().spans + (tag >> TAG_SLOT_SHIFT) * offsetof<SpanEntry>());
}

/** An inline row has its length where other rows have a slot. */
// @inline
export function inlineLengthOf(tag: u32): u32 {
  return tag >> TAG_SLOT_SHIFT;
}

/** In any other request's row, the word is stale. */
// @inline
export function hasImm(opcode: i32): bool {
  return opcode === Opcode.RDMA_WRITE_IMM || opcode === Opcode.SEND_IMM || opcode === Opcode.SEND_INVAL;
}

const INLINE_PAYLOAD = u32(offsetof<BufferRow>('offset'));

/** Where an inline row would start if its payload lay as it does in the segment. */
// @inline
export function inlineSegmentOf(row: usize): usize {
  return row + INLINE_PAYLOAD - INLINE_SIZE;
}

// @inline
export function rowAfterInline(row: usize, length: u32): usize {
  return row + padToOctoword(INLINE_PAYLOAD + length);
}

/** Three octowords of ones, then as many of zeros: a load from inside it keeps the first bytes of a vector. */
const KEEP_FIRST = memory.data<i64>([-1, -1, -1, -1, -1, -1, 0, 0, 0, 0, 0, 0], 16);
const KEEP_NONE = KEEP_FIRST + 3 * OCTOWORD_BYTES;

/** Copies one octoword of an inline segment, of which `kept` bytes are left. Rows pad theirs with stale bytes. */
// @inline
export function copyInline(at: usize, from: usize, kept: u32, offset: u32): void {
  v128.store(at + offset, v128.and(v128.load(from + offset), v128.load(KEEP_NONE - kept + offset)));
}
