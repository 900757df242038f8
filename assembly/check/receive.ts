// Rules on receive entries.
import * as layout from '../layout.generated';
import { Fault, OCTOWORD_BYTES, Segment } from '../layout.generated';
import { KeyFlag, QueueContext } from '../records.generated';
import { clearFindings, report, segmentAt, segmentCount, verdict } from '../report';
import { isZeroOctoword, pointerLength } from '../sizes';
import { walkReceive } from '../walk/receive';
import { checkBuffer, reportZeroCount } from './buffers';

/** Checks one entry, given as its whole stride. */
export function checkReceive(at: usize, length: u32, header: Segment, context: QueueContext): u32 {
  clearFindings();
  walkReceive(at, length, header);
  let last: u32 = 0;
  for (let position: u32 = 0, count = segmentCount(); position < count; position++) {
    const type = i32(segmentAt(position).type);
    const offset = u32(segmentAt(position).offset);
    if (type === Segment.Terminator) return verdict();
    if (type !== Segment.Data) continue;
    last = offset;
    if (isZeroOctoword(at + offset)) {
      report(Fault.Unterminated, offset);
      return verdict();
    }
    if (layout.dataInline(at + offset) !== 0) report(Fault.InlineNotAllowed, offset);
    else {
      if (layout.dataByteCount(at + offset) === 0) reportZeroCount(offset);
      checkBuffer(at, offset, context, KeyFlag.LocalWrite, pointerLength(at + offset));
    }
  }
  // A stride is a power of two, so a list of any other size stops short of its end.
  if (length < OCTOWORD_BYTES || popcnt(length) !== 1) report(Fault.Unterminated, last);
  return verdict();
}
