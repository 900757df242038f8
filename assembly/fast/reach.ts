// How far an address reaches inside its key. The fast encoders accept a buffer only within that, so every rule of
// the validator on keys, rights and transports comes down to one number here. Where there is doubt, it is 0.

import { findKey, keyAllows } from '../keys';
import { BLOCK_BYTES, Opcode, OpcodeTrait, Shape } from '../layout.generated';
import { allowedOn, hasNoRoute, hasTrait, shapeOf } from '../opcodes';
import { job } from '../queue/job';
import { BufferRow, QueueState, ROW_BYTES, RowKind, SpanEntry } from '../queue/records.generated';
import { kindOf, spanOf, tagAt } from '../queue/rows';
import { dataForm, raddrForm } from '../queue/vectors';
import { ContextFlag, KeyEntry, KeyFlag, QueueContext, UNKNOWN } from '../records.generated';
import { PLAIN_ATOMIC_BYTES } from '../sizes';
import { isPlain } from './plain';

/** The longest message that the fast encoders may accept on this queue. */
// @inline
export function longestFastMessage(context: QueueContext, queue: QueueState): u32 {
  if (!hasNoRoute(context.transport)) return 0;
  if (!isPlain(context)) return 0;
  if (context.qpn !== queue.qpn) if (context.qpn !== UNKNOWN) return 0;
  if (min(context.maxWqeBytes, context.deviceMaxWqeBytes) < BLOCK_BYTES) return 0;
  return min<u32>(context.maxMessageBytes, i32.MAX_VALUE);
}

/**
 * Only a memory region counts: a window's or an indirect key's range can change under us. An offset and a length
 * are each below 2^31, so 32 bits hold all the room that matters.
 */
function roomIn(table: usize, pd: u32, rights: u32, key: u32, address: u64, length: u64): u32 {
  let room = length;
  if (table !== 0) {
    const found = findKey(table, key);
    if (!keyAllows(found, pd, rights | KeyFlag.Region, address, 0)) return 0;
    const entry = changetype<KeyEntry>(found);
    room = min(length, entry.length - (address - entry.start));
  }
  return u32(min<u64>(room, u32.MAX_VALUE));
}

export function localRoom(context: QueueContext, rights: u32, key: u32, address: u64, length: u64): u32 {
  return roomIn(context.keys, context.pd, rights, key, address, length);
}

export function remoteRoom(context: QueueContext, rights: u32, key: u32, address: u64, length: u64): u32 {
  if ((context.flags & ContextFlag.Peer) === 0) return roomIn(0, UNKNOWN, rights, key, address, length);
  if ((context.peerAccess & rights) !== rights) return 0;
  return roomIn(context.peerKeys, context.peerPd, rights, key, address, length);
}

function measureLocal(span: SpanEntry, context: QueueContext): void {
  span.form = dataForm(span.key, span.address);
  span.readRoom = localRoom(context, 0, span.key, span.address, span.length);
  span.writeRoom = localRoom(context, KeyFlag.LocalWrite, span.key, span.address, span.length);
}

function roomFor(opcode: Opcode, right: KeyFlag, span: SpanEntry, context: QueueContext): u32 {
  return allowedOn(opcode, context.transport) ? remoteRoom(context, right, span.key, span.address, span.length) : 0;
}

function measureRemote(span: SpanEntry, context: QueueContext): void {
  span.form = raddrForm(span.address, span.key);
  span.readRoom = roomFor(Opcode.RDMA_READ, KeyFlag.RemoteRead, span, context);
  span.writeRoom = roomFor(Opcode.RDMA_WRITE, KeyFlag.RemoteWrite, span, context);
  const isAligned = span.address % PLAIN_ATOMIC_BYTES === 0;
  span.atomicRoom = isAligned ? roomFor(Opcode.ATOMIC_FA, KeyFlag.RemoteAtomic, span, context) : 0;
}

/** For a write or a read of one buffer. */
// @inline
export function isMeasured(request: usize): bool {
  return (
    ((spanOf(tagAt(request)).stamp ^ job().stamp) | (spanOf(tagAt(request + ROW_BYTES)).stamp ^ job().stamp)) === 0
  );
}

/** Measures the spans of a request that lack the job's stamp, and says whether there were any. */
export function measureSpans(request: usize, context: QueueContext): bool {
  const shape = shapeOf(kindOf(tagAt(request)));
  if (!hasTrait(kindOf(tagAt(request)), OpcodeTrait.Common)) return false;
  let hasMeasured = false;
  const remote = spanOf(tagAt(request));
  if (shape !== Shape.Send && remote.stamp !== job().stamp) {
    measureRemote(remote, context);
    remote.stamp = job().stamp;
    hasMeasured = true;
  }
  const firstBuffer = request + (shape === Shape.Atomic ? 2 : 1) * ROW_BYTES;
  for (let row = firstBuffer; kindOf(tagAt(row)) === RowKind.Data; row += ROW_BYTES) {
    const local = spanOf(changetype<BufferRow>(row).tag);
    if (local.stamp === job().stamp) continue;
    measureLocal(local, context);
    local.stamp = job().stamp;
    hasMeasured = true;
  }
  return hasMeasured;
}
