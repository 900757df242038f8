// How far an address reaches inside its key. The quick encoders accept a buffer only within that.
import { findKey, keyAllows } from '../keys';
import { ContextFlag, KeyEntry, KeyFlag, QueueContext } from '../records.generated';
import { SpanEntry } from './records.generated';
import { dataForm, raddrForm } from './vectors';

/** What is known of the span that was used last. It lasts for one batch, so it cannot go stale. */
@unmanaged
export class Reach {
  /** The segment that points at the span's first byte. */
  form: v128;
  slot: u32;
  rights: u32;
  /** An offset and a length are each below 2^31, so their sum is compared with 32 bits. */
  room: u32;
}

const NO_SLOT = u32.MAX_VALUE;
const ALL_RIGHTS = u32.MAX_VALUE;

export const LOCAL = memory.data(offsetof<Reach>(), 16);
export const REMOTE = memory.data(offsetof<Reach>(), 16);

export function forgetSpans(): void {
  changetype<Reach>(LOCAL).slot = NO_SLOT;
  changetype<Reach>(REMOTE).slot = NO_SLOT;
}

/** Only a memory region counts: a window's or an indirect key's range can change under us. */
// @inline
export function measure(reach: Reach, table: usize, pd: u32, key: u32, address: u64, length: u64): void {
  let room = length;
  let rights = ALL_RIGHTS;
  if (table !== 0) {
    const found = findKey(table, key);
    const entry = changetype<KeyEntry>(found);
    const isUsable = keyAllows(found, pd, KeyFlag.Region, address, 0);
    room = isUsable ? min(length, entry.length - (address - entry.start)) : 0;
    rights = isUsable ? entry.flags : 0;
  }
  reach.room = u32(min<u64>(room, u32.MAX_VALUE));
  reach.rights = rights;
}

// @inline
export function measureRemote(reach: Reach, context: QueueContext, key: u32, address: u64, length: u64): void {
  const knowsPeer = (context.flags & ContextFlag.Peer) !== 0;
  measure(reach, knowsPeer ? context.peerKeys : 0, context.peerPd, key, address, length);
  if (knowsPeer) reach.rights &= context.peerAccess;
}

// @inline
export function learnLocal(slot: u32, span: SpanEntry, context: QueueContext): void {
  const reach = changetype<Reach>(LOCAL);
  measure(reach, context.keys, context.pd, span.key, span.address, span.length);
  reach.form = dataForm(span.key, span.address);
  reach.slot = slot;
}

// @inline
export function learnRemote(slot: u32, span: SpanEntry, context: QueueContext): void {
  const reach = changetype<Reach>(REMOTE);
  measureRemote(reach, context, span.key, span.address, span.length);
  reach.form = raddrForm(span.address, span.key);
  reach.slot = slot;
}
