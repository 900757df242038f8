// Rules on a WQE's place in its queue.

import * as layout from '../layout.generated';
import { Fault, Slip } from '../layout.generated';
import { QueueContext, UNKNOWN } from '../records.generated';
import { clearFindings, clearSegments, report, verdict } from '../report';
import { COUNTER_MASK } from '../sizes';
import { blocksTaken, isSignaled } from './state';

export function checkPlace(at: usize, context: QueueContext): void {
  const blocks = blocksTaken(at);
  if (context.producer !== UNKNOWN) {
    const index = layout.ctrlIndex(at);
    if (index !== (context.producer & COUNTER_MASK)) {
      const slip = index === context.previousIndex ? Slip.IndexRepeated : Slip.None;
      report(Fault.IndexMismatch, 0, index, context.producer & COUNTER_MASK, slip);
    }
  }
  if (context.ringBlocks === UNKNOWN) return;
  const counted = context.producer !== UNKNOWN && context.consumer !== UNKNOWN;
  const outstanding = (counted ? (context.producer - context.consumer) & COUNTER_MASK : 0) + blocks;
  if (outstanding > context.ringBlocks) report(Fault.RingOverrun, 0, outstanding, context.ringBlocks);
  const before = context.unsignaledBlocks;
  if (!isSignaled(at) && before < context.ringBlocks && before + blocks >= context.ringBlocks) {
    report(Fault.NeverSignaled, 0, 0, context.ringBlocks);
  }
}

/** Checks a doorbell record's two words, in host order, against the context's producer counter. */
export function checkDoorbell(receiveWord: u32, sendWord: u32, context: QueueContext): u32 {
  clearFindings();
  clearSegments();
  const producer = context.producer & COUNTER_MASK;
  if (context.producer === UNKNOWN || (sendWord & COUNTER_MASK) === producer) return 0;
  if ((receiveWord & COUNTER_MASK) === producer) report(Fault.DoorbellWrongWord, 0, 0, producer);
  else {
    const slip = (bswap<u32>(sendWord) & COUNTER_MASK) === producer ? Slip.ValueNotSwapped : Slip.None;
    report(Fault.DoorbellStale, 0, sendWord & COUNTER_MASK, producer, slip);
  }
  return verdict();
}
