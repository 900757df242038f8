// Rules that the peer enforces, in the order in which a message meets them.

import { findKey, findKeyByIndex, KeyProblem, keyAllows, keyProblem, knownToDiffer } from '../keys';
import * as layout from '../layout.generated';
import { Fault, Opcode, OpcodeTrait, Shape, Slip, Transport } from '../layout.generated';
import { hasTrait } from '../opcodes';
import { ContextFlag, KeyEntry, KeyFlag, QueueContext, UNKNOWN } from '../records.generated';
import { report } from '../report';
import { pointerLength } from '../sizes';
import { reportKey } from './buffers';
import { keySlip } from './slips';

/** What the walk over a message's segments gathered. Offsets are 0 for a segment that is not there. */
@unmanaged
export class Message {
  length: u64;
  route: u32;
  raddr: u32;
  last: u32;
}

const GRH_BYTES: u32 = 40;
/** A Q_Key with this bit set tells the card to send the queue pair's own. */
const CONTROLLED_QKEY: u32 = 0x80000000;

function accessKeyMatches(vector: usize, offset: u32, context: QueueContext): bool {
  if (context.transport === Transport.Dci) {
    const key = layout.dcAvDcKey(vector);
    if ((context.flags & ContextFlag.PeerDcKey) === 0 || key === context.peerDcKey) return true;
    report(Fault.WrongDcKey, offset, key, context.peerDcKey);
    return false;
  }
  const qkey = layout.avQkey(vector);
  if ((context.flags & ContextFlag.PeerQkey) === 0 || qkey === context.peerQkey || qkey >= CONTROLLED_QKEY) return true;
  const slip = qkey === 0 && layout.avReservedAt32(vector) === context.peerQkey ? Slip.QkeyInLowWord : Slip.None;
  report(Fault.WrongQkey, offset, qkey, context.peerQkey, slip);
  return false;
}

function isSamePeer(fault: Fault, offset: u32, named: u32, known: u32, context: QueueContext): bool {
  if (!knownToDiffer(named, known)) return true;
  if ((context.flags & ContextFlag.PeerIsOneOfMany) === 0) report(fault, offset, named, known);
  return false;
}

function reachesPeer(at: usize, offset: u32, context: QueueContext): bool {
  const route = at + offset;
  if ((context.flags & ContextFlag.PeerUnreachable) !== 0) {
    report(Fault.Unreachable, 0);
    return false;
  }
  if (offset === 0) return true;
  if (context.transport === Transport.Xrc)
    return isSamePeer(Fault.WrongSrqn, offset, layout.xrcSrqn(route), context.peerSrqn, context);
  const lid = (context.flags & ContextFlag.Roce) === 0 ? context.peerLid : UNKNOWN;
  return (
    isSamePeer(Fault.WrongLid, offset, layout.avRlid(route), lid, context) &&
    isSamePeer(Fault.WrongDestination, offset, layout.avDestination(route), context.peerQpn, context) &&
    accessKeyMatches(route, offset, context)
  );
}

function checkRemoteRange(at: usize, context: QueueContext, right: u32, message: Message): void {
  const offset = message.raddr;
  const key = layout.raddrRkey(at + offset);
  const address = layout.raddrAddress(at + offset);
  if (keyAllows(findKey(context.peerKeys, key), context.peerPd, right, address, message.length)) return;
  reportKey(context, true, offset, key, right, address, message.length);
}

/** Only the buffers that the message reaches are looked at. */
function checkReceiveEntry(context: QueueContext, message: Message): void {
  const datagram = context.transport === Transport.Ud || context.transport === Transport.Ipoib;
  const needed = message.length + (datagram ? GRH_BYTES : 0);
  let room: u64 = 0;
  let reported = context.peerKeys === 0;
  for (let position: u32 = 0; position < context.receiveCount && room < needed; position++) {
    const buffer = context.receive + position * layout.DATA_SIZE;
    const key = layout.dataLkey(buffer);
    const used = min<u64>(pointerLength(buffer), needed - room);
    room += pointerLength(buffer);
    if (reported) continue;
    const address = layout.dataAddress(buffer);
    reported =
      keyProblem(context.peerKeys, key, context.peerPd, context.peerQpn, KeyFlag.LocalWrite, address, used) !==
      KeyProblem.None;
    if (reported) report(Fault.BadReceiveBuffer, 0, key);
  }
  if (room < needed) report(Fault.ReceiveTooShort, message.last, needed, room);
}

function checkInvalidation(key: u32, context: QueueContext): void {
  const found = findKeyByIndex(context.peerKeys, key);
  const entry = changetype<KeyEntry>(found);
  if (found !== 0 && (entry.flags & KeyFlag.Unchecked) !== 0) return;
  const sound =
    found !== 0 &&
    entry.key === key &&
    (entry.flags & (KeyFlag.Region | KeyFlag.Free | KeyFlag.NoRemoteInvalidate)) === 0 &&
    !knownToDiffer(entry.pd, context.peerPd) &&
    !knownToDiffer(entry.qpn, context.peerQpn);
  if (!sound) report(Fault.CannotInvalidate, 0, key, 0, found === 0 ? keySlip(context.peerKeys, key) : Slip.None);
}

// @inline
export function remoteRight(shape: Shape): u32 {
  if (shape === Shape.Write) return KeyFlag.RemoteWrite;
  return shape === Shape.Read ? KeyFlag.RemoteRead : KeyFlag.RemoteAtomic;
}

export function checkPeer(at: usize, context: QueueContext, shape: Shape, message: Message): void {
  if (context.transport === Transport.Eth || !reachesPeer(at, message.route, context)) return;
  if (shape !== Shape.Send) {
    const right = remoteRight(shape);
    if ((context.peerAccess & right) === 0) report(Fault.PeerDisabled, 0, right);
    // InfiniBand does not check the key of an empty read or write.
    if (context.peerKeys !== 0 && message.length !== 0) checkRemoteRange(at, context, right, message);
  }
  const opcode = layout.ctrlOpcode(at);
  if (!hasTrait(opcode, OpcodeTrait.ConsumesReceive)) return;
  if (context.receiveCount !== UNKNOWN && context.receive === 0) {
    report(Fault.NoReceive, 0);
    return;
  }
  if (context.receiveCount !== UNKNOWN && shape === Shape.Send) checkReceiveEntry(context, message);
  if (opcode === Opcode.SEND_INVAL && context.peerKeys !== 0) checkInvalidation(layout.ctrlImm(at), context);
}
