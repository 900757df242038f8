// What one WQE leaves for the checks of those after it: counters, unfenced changes and changed keys.

import { findKeyByIndex, KEY_BYTE_BITS } from '../keys';
import * as layout from '../layout.generated';
import { Fault, OCTOWORD_BYTES, Opcode } from '../layout.generated';
import { ContextFlag, KeyEntry, KeyFlag, QueueContext, UNKNOWN } from '../records.generated';
import { report } from '../report';
import { blocksOf, COUNTER_MASK, pointerLength } from '../sizes';
import { followFetches } from './fetches';

const CONTROL = layout.CTRL_SIZE;
const KEY_CONTEXT = CONTROL + layout.UMR_SIZE;
export const COPY_DESTINATION = layout.CTRL_SIZE + layout.MMO_SIZE + layout.DATA_SIZE;

/** A WQE with ds 0 still stands in one block. */
export function blocksTaken(at: usize): u32 {
  return max<u32>(blocksOf(layout.ctrlDs(at)), 1);
}

export function isSignaled(at: usize): bool {
  return layout.ctrlCe(at) >= layout.CTRL_CE_ALWAYS;
}

export function changesKey(at: usize): bool {
  return layout.ctrlOpcode(at) === Opcode.UMR && layout.ctrlOpmod(at) === layout.OPMOD_UMR_KEY;
}

/** Indexes are stored plus one, so that zero is an empty lane. */
function keyLane(key: u32): u32 {
  return (key >> KEY_BYTE_BITS) + 1;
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
  if (context.fetches !== 0) followFetches(at, context);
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

function applyFlag(entry: KeyEntry, selected: u64, value: u32, flag: KeyFlag): void {
  if (selected !== 0) entry.flags = u16(value !== 0 ? entry.flags | flag : entry.flags & ~flag);
}

function applyRight(entry: KeyEntry, at: usize, maskBit: u64, accessBit: u32, flag: KeyFlag): void {
  applyFlag(entry, layout.umrMkeyMask(at + CONTROL) & maskBit, layout.mkeyAccess(at + KEY_CONTEXT) & accessBit, flag);
}

/** Makes the key table follow a UMR that has passed its check. Any other WQE changes nothing. */
export function applyKeyChange(at: usize, context: QueueContext): void {
  if (context.keys === 0 || !changesKey(at) || layout.ctrlDs(at) * OCTOWORD_BYTES < KEY_CONTEXT + layout.MKEY_SIZE)
    return;
  const found = findKeyByIndex(context.keys, layout.ctrlImm(at));
  if (found === 0) return;
  const entry = changetype<KeyEntry>(found);
  const mask = layout.umrMkeyMask(at + CONTROL);
  const key = at + KEY_CONTEXT;
  applyFlag(entry, mask & layout.UMR_MKEY_MASK_FREE, layout.mkeyFree(key), KeyFlag.Free);
  applyRight(entry, at, layout.UMR_MKEY_MASK_LOCAL_WRITE, layout.MKEY_ACCESS_LOCAL_WRITE, KeyFlag.LocalWrite);
  applyRight(entry, at, layout.UMR_MKEY_MASK_REMOTE_READ, layout.MKEY_ACCESS_REMOTE_READ, KeyFlag.RemoteRead);
  applyRight(entry, at, layout.UMR_MKEY_MASK_REMOTE_WRITE, layout.MKEY_ACCESS_REMOTE_WRITE, KeyFlag.RemoteWrite);
  applyRight(entry, at, layout.UMR_MKEY_MASK_REMOTE_ATOMIC, layout.MKEY_ACCESS_REMOTE_ATOMIC, KeyFlag.RemoteAtomic);
  if ((mask & layout.UMR_MKEY_MASK_LENGTH) !== 0) entry.length = layout.mkeyLength(key);
  if ((mask & layout.UMR_MKEY_MASK_START_ADDRESS) !== 0) entry.start = layout.mkeyAddress(key);
  if ((mask & layout.UMR_MKEY_MASK_KEY_BYTE) !== 0) {
    entry.key = ((entry.key >> KEY_BYTE_BITS) << KEY_BYTE_BITS) | layout.mkeyKeyByte(key);
  }
  if ((mask & layout.UMR_MKEY_MASK_QPN) !== 0) {
    entry.qpn = layout.mkeyQpn(key) === layout.MKEY_QPN_UNBOUND ? UNKNOWN : layout.mkeyQpn(key);
  }
}
