// Rules on a WQE's place in its queue, and the state that they need.
import { KEY_BYTE_BITS } from '../keys';
import * as layout from '../layout.generated';
import { Fault, OCTOWORD_BYTES, Opcode, Slip } from '../layout.generated';
import { ContextFlag, QueueContext, UNKNOWN } from '../records.generated';
import { clearFindings, clearSegments, report, verdict } from '../report';
import { blocksOf, COUNTER_MASK, pointerLength } from '../sizes';
import { COPY_DESTINATION } from './local';
import { changesKey } from './umr';

/** A WQE with ds 0 still stands in one block. */
function blocksTaken(at: usize): u32 {
  return max<u32>(blocksOf(layout.ctrlDs(at)), 1);
}

function isSignaled(at: usize): bool {
  return layout.ctrlCe(at) >= layout.CTRL_CE_ALWAYS;
}

/** Indexes are stored plus one, so that zero is an empty lane. */
function keyLane(key: u32): u32 {
  return (key >> KEY_BYTE_BITS) + 1;
}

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

/** Checks one of a WQE's buffers against the UMRs and the copy that no fence has yet waited for. */
export function checkFenced(at: usize, context: QueueContext, key: u32, address: u64, length: u64): void {
  if (layout.ctrlFm(at) !== layout.CTRL_FM_NONE) return;
  if (v128.any_true(i32x4.eq(context.changedKeys, i32x4.splat(keyLane(key))))) report(Fault.MissingUmrFence, 0, key);
  const overlaps = address - context.copyAddress < context.copyLength || context.copyAddress - address < length;
  if (context.copyLength !== 0 && overlaps) report(Fault.MissingCopyFence, 0, context.copyAddress);
}

/** Moves the context past a WQE, all of whose ds * 16 bytes must be readable. */
export function advanceQueue(at: usize, context: QueueContext): void {
  const blocks = blocksTaken(at);
  if (context.producer !== UNKNOWN) context.producer = (context.producer + blocks) & COUNTER_MASK;
  context.previousIndex = layout.ctrlIndex(at);
  context.unsignaledBlocks = isSignaled(at) ? 0 : min(context.unsignaledBlocks + blocks, COUNTER_MASK + 1);
  if (layout.ctrlFm(at) !== layout.CTRL_FM_NONE) {
    context.flags &= ~ContextFlag.Unfenced;
    context.changedKeys = i32x4.splat(0);
    context.copyLength = 0;
  }
  const holdsDestination = layout.ctrlDs(at) * OCTOWORD_BYTES >= COPY_DESTINATION + layout.DATA_SIZE;
  if (changesKey(at)) {
    context.flags |= ContextFlag.Unfenced;
    context.changedKeys = i32x4.shuffle(i32x4.splat(keyLane(layout.ctrlImm(at))), context.changedKeys, 0, 4, 5, 6);
  } else if (layout.ctrlOpcode(at) === Opcode.MMO && holdsDestination) {
    context.flags |= ContextFlag.Unfenced;
    context.copyAddress = layout.dataAddress(at + COPY_DESTINATION);
    context.copyLength = pointerLength(at + COPY_DESTINATION);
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
