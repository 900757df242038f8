// Splits a receive entry into segments.

import * as layout from '../layout.generated';
import { OCTOWORD_BYTES, Segment } from '../layout.generated';
import { add, finish, here, more, start, take } from './cursor';

const MAX_RECEIVE_BYTES: u32 = 512;

/** `header` is the segment that comes before the pointers: SrqNext, ReceiveSignature, or Data for none. */
export function walkReceive(at: usize, length: u32, header: Segment): void {
  start(at, min(length & ~(OCTOWORD_BYTES - 1), MAX_RECEIVE_BYTES));
  if (header !== Segment.Data) take(header, OCTOWORD_BYTES);
  while (more()) {
    if (
      layout.terminatorByteCount(here()) === 0 &&
      layout.terminatorLkey(here()) === layout.TERMINATOR_LKEY_TERMINATE
    ) {
      add(Segment.Terminator, layout.TERMINATOR_SIZE);
      break;
    }
    add(Segment.Data, layout.DATA_SIZE);
  }
  finish(length, length > MAX_RECEIVE_BYTES ? Segment.Trailing : Segment.Partial);
}
