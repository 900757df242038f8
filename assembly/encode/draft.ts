// The entry that the typed builder is putting together, one segment at a time.
import { MAX_WQE_BYTES } from '../layout.generated';

/** The largest single segment: an Ethernet segment with 1023 inline bytes. */
export const MAX_SEGMENT_BYTES: u32 = 1040;

const DRAFT = memory.data(MAX_WQE_BYTES, 64);
/** What does not fit goes here, so that the size can still be reported. */
const SPILL = memory.data(MAX_SEGMENT_BYTES, 16);

let size: u32 = 0;

export function draftAddress(): usize {
  return DRAFT;
}

export function draftSize(): u32 {
  return size;
}

/** Starts again, leaving `reserved` bytes for a control segment. */
export function beginDraft(reserved: u32): void {
  size = reserved;
}

/** Where the next segment, of at most MAX_SEGMENT_BYTES, is to be written. */
export function extend(bytes: u32): usize {
  const offset = size;
  size += bytes;
  return offset <= MAX_WQE_BYTES && size <= MAX_WQE_BYTES ? DRAFT + offset : SPILL;
}
