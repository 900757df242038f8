// Reading a batch's rows. src/wqe/batch.ts writes them, and has checked that offsets and lengths fit in 31 bits.
import { Opcode } from '../layout.generated';
import {
  BufferRow,
  RequestRow,
  ROW_BYTES,
  RowKind,
  SpanEntry,
  TAG_FLAGS_SHIFT,
  TAG_SLOT_SHIFT,
} from './records.generated';

export const INLINE_PAYLOAD = u32(offsetof<BufferRow>('offset'));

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
export function spanOf(tag: u32, spans: usize): SpanEntry {
  return changetype<SpanEntry>(spans + (tag >> TAG_SLOT_SHIFT) * offsetof<SpanEntry>());
}

// @inline
export function hasImm(opcode: i32): bool {
  return opcode === Opcode.RDMA_WRITE_IMM || opcode === Opcode.SEND_IMM || opcode === Opcode.SEND_INVAL;
}

/** The word is stale unless the opcode has a use for it. */
// @inline
export function immOf(request: RequestRow): u32 {
  return hasImm(kindOf(request.tag)) ? request.imm : 0;
}

// @inline
export function wholeRows(bytes: u32): u32 {
  return (bytes + ROW_BYTES - 1) & ~(ROW_BYTES - 1);
}
