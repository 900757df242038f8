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

/** Reports what is wrong, if anything, with a use of a key that `keyAllows` was not sure of. */
export function reportKey(
  context: QueueContext,
  isRemote: bool,
  segment: u32,
  key: u32,
  rights: u32,
  address: u64,
  length: u64,
): void {
  const table = isRemote ? context.peerKeys : context.keys;
  const pd = isRemote ? context.peerPd : context.pd;
  const problem = keyProblem(table, key, pd, isRemote ? context.peerQpn : context.qpn, rights, address, length);
  if (problem === KeyProblem.Unknown)
    report(isRemote ? Fault.RkeyUnknown : Fault.LkeyUnknown, segment, key, 0, keySlip(table, key));
  else if (problem === KeyProblem.Free) report(isRemote ? Fault.RkeyFree : Fault.LkeyFree, segment, key);
  else if (problem === KeyProblem.OtherPd) report(isRemote ? Fault.RkeyOtherPd : Fault.LkeyOtherPd, segment, key);
  else if (problem === KeyProblem.OtherQp) report(isRemote ? Fault.RkeyOtherQp : Fault.LkeyOtherQp, segment, key);
  else if (problem === KeyProblem.Rights)
    report(isRemote ? Fault.RemoteRights : Fault.LocalReadOnly, segment, key, rights);
  else if (problem !== KeyProblem.None) {
    const entry = changetype<KeyEntry>(findKey(table, key));
    const slip = rangeSlip(table, key, address, length);
    const room = entry.length - (address - entry.start);
    if (problem === KeyProblem.End) report(isRemote ? Fault.RemoteEnd : Fault.LocalEnd, segment, length, room, slip);
    else report(isRemote ? Fault.RemoteStart : Fault.LocalStart, segment, address, entry.start, slip);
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
    reportKey(context, false, segment, key, rights, address, length);
  }
  if ((context.flags & ContextFlag.Unfenced) !== 0) checkFenced(at, context, key, address, length);
}

export function reportZeroCount(segment: u32, slip: Slip = Slip.None): void {
  report(Fault.ZeroByteCount, segment, 0, 0, slip);
}
