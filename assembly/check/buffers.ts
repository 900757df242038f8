// Rules on single local buffers.

import { findKey, KeyProblem, keyAllows, keyProblem } from '../keys';
import * as layout from '../layout.generated';
import { Fault, Slip } from '../layout.generated';
import { ContextFlag, KeyEntry, QueueContext } from '../records.generated';
import { report } from '../report';
import { keySlip, looksLikeSwappedPointer, rangeSlip } from './slips';
import { checkFenced } from './state';

export function localProblem(context: QueueContext, key: u32, rights: u32, address: u64, length: u64): KeyProblem {
  if (context.keys === 0) return KeyProblem.None;
  return keyProblem(context.keys, key, context.pd, context.qpn, rights, address, length);
}

/** Reports a range that starts or ends outside its key. */
export function reportRange(fault: Fault, segment: u32, table: usize, key: u32, address: u64, length: u64): void {
  const entry = changetype<KeyEntry>(findKey(table, key));
  const slip = rangeSlip(table, key, address, length);
  if (fault === Fault.LocalStart || fault === Fault.RemoteStart) report(fault, segment, address, entry.start, slip);
  else report(fault, segment, length, entry.length - (address - entry.start), slip);
}

function explainLocal(context: QueueContext, segment: u32, key: u32, rights: u32, address: u64, length: u64): void {
  const problem = localProblem(context, key, rights, address, length);
  if (problem === KeyProblem.Unknown) report(Fault.LkeyUnknown, segment, key, 0, keySlip(context.keys, key));
  else if (problem === KeyProblem.Free) report(Fault.LkeyFree, segment, key);
  else if (problem === KeyProblem.OtherPd) report(Fault.LkeyOtherPd, segment, key);
  else if (problem === KeyProblem.OtherQp) report(Fault.LkeyOtherQp, segment, key);
  else if (problem === KeyProblem.Rights) report(Fault.LocalReadOnly, segment, key);
  else if (problem !== KeyProblem.None) {
    reportRange(
      problem === KeyProblem.Start ? Fault.LocalStart : Fault.LocalEnd,
      segment,
      context.keys,
      key,
      address,
      length,
    );
  }
}

export function checkAddressOrder(segment: u32, address: u64): void {
  if (looksLikeSwappedPointer(address)) report(Fault.AddressLooksSwapped, segment, address, bswap<u64>(address));
}

/** Checks the key and address of a segment that is laid out like a data pointer. */
// @inline
export function checkBuffer(at: usize, segment: u32, context: QueueContext, rights: u32, length: u64): void {
  const key = layout.dataLkey(at + segment);
  const address = layout.dataAddress(at + segment);
  if (context.keys === 0) checkAddressOrder(segment, address);
  else if (!keyAllows(findKey(context.keys, key), context.pd, rights, address, length)) {
    explainLocal(context, segment, key, rights, address, length);
  }
  if ((context.flags & ContextFlag.Unfenced) !== 0) checkFenced(at, context, key, address, length);
}

export function reportZeroCount(segment: u32, slip: Slip = Slip.None): void {
  report(Fault.ZeroByteCount, segment, 0, 0, slip);
}
