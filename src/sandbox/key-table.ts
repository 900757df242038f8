import { flagsOf, integer, MAX_U64, unsigned64 } from '../base/values.js';
import type { Access, KeyInfo } from '../format/context.js';
import { ALL_RIGHTS } from '../format/context.js';
import { snapshot } from './allocation.js';
import { KeyFlag, records, UNKNOWN } from './records/check.js';
import { sandbox } from './sandbox.js';

const { offsets: ENTRY, size: ENTRY_BYTES } = records.KeyEntry;
const TABLE = records.KeyTable.offsets;
const INITIAL_SLOTS = 16;
const LARGEST_KEPT_SLOTS = 256;
const MAX_CAPACITY = 0xffff;

/** Goes up whenever a key or a queue's context changes, so that a kept verdict can be told to be out of date. */
export const contextChanges = { count: 0 };

const rights = Object.fromEntries(ALL_RIGHTS.map((right) => [right, KeyFlag[right]]));

/** No list means that the rights are not known, so all are assumed. */
export function rightsOf(access: readonly Access[] | undefined): number {
  return flagsOf('access', access ?? ALL_RIGHTS, rights);
}

export interface TableKey extends KeyInfo {
  /** A window or indirect key whose state is not followed: any low byte, range and right passes. */
  readonly unchecked?: boolean;
  /** A host region that the software NIC lets a program address from 0 as well. It reports that itself. */
  readonly takesOffsets?: boolean;
}

/** Known keys in sandbox memory, where the validator finds each in constant time. See assembly/keys.ts. */
export class KeyTable {
  readonly address = sandbox().allocate(records.KeyTable.size);
  #entries = 0;
  #slots = 0;
  #count = 0;

  constructor(keys: readonly TableKey[] = []) {
    this.#resize(INITIAL_SLOTS);
    for (const key of keys) this.set(key);
  }

  set(info: TableKey): void {
    const key = integer('key', info.key);
    const start = unsigned64('address', info.address ?? 0);
    const length = unsigned64('length', info.length ?? MAX_U64 - start);
    const pd = integer('pd', info.pd ?? UNKNOWN);
    const qpn = integer('qpn', info.qpn ?? UNKNOWN);
    // Lists are padded to four entries, and so is the room for them.
    const capacity = Math.ceil(integer('maxEntries', info.maxEntries ?? 0) / 4) * 4;
    let flags = KeyFlag.used | rightsOf(info.access);
    if (info.free) flags |= KeyFlag.free;
    if (info.kind === 'region') flags |= KeyFlag.region;
    if (info.remoteInvalidate === false) flags |= KeyFlag.noRemoteInvalidate;
    if (info.unchecked) flags |= KeyFlag.unchecked;
    if (info.takesOffsets) flags |= KeyFlag.takesOffsets;

    contextChanges.count++;
    if (2 * (this.#count + 1) > this.#slots) this.#resize(2 * this.#slots);
    const at = this.#slotOf(key);
    if (!this.#isUsed(at)) this.#count++;
    const { view } = sandbox();
    view.setUint32(at + ENTRY.key, key, true);
    view.setUint16(at + ENTRY.flags, flags, true);
    view.setUint16(at + ENTRY.capacity, Math.min(capacity, MAX_CAPACITY), true);
    view.setBigUint64(at + ENTRY.start, start, true);
    view.setBigUint64(at + ENTRY.length, length, true);
    view.setUint32(at + ENTRY.pd, pd, true);
    view.setUint32(at + ENTRY.qpn, qpn, true);
  }

  delete(key: number): void {
    const at = this.#slotOf(key);
    if (!this.#isUsed(at)) return;
    sandbox().bytes.fill(0, at, at + ENTRY_BYTES);
    this.#count--;
    contextChanges.count++;
    // The gap would hide the entries that probed past it, so each of them finds its place again.
    for (let next = this.#after(at); this.#isUsed(next); next = this.#after(next)) this.#move(next);
  }

  /** What a peer's SEND_INVAL does to a key that is in the table. */
  invalidate(key: number): void {
    const at = this.#slotOf(key);
    const { view } = sandbox();
    view.setUint16(at + ENTRY.flags, view.getUint16(at + ENTRY.flags, true) | KeyFlag.free, true);
    view.setUint32(at + ENTRY.qpn, UNKNOWN, true);
    contextChanges.count++;
  }

  /** Gives a function that undoes every change of the keys' state. No key may be added or deleted in between. */
  snapshot(): () => void {
    return snapshot(this.#entries, this.#slots * ENTRY_BYTES);
  }

  clear(): void {
    sandbox().bytes.fill(0, this.#entries, this.#entries + this.#slots * ENTRY_BYTES);
    this.#count = 0;
    // Otherwise one large set of keys would slow every later clearing.
    if (this.#slots > LARGEST_KEPT_SLOTS) this.#resize(INITIAL_SLOTS);
    contextChanges.count++;
  }

  release(): void {
    if (this.#entries === 0) return;
    sandbox().release(this.#entries);
    sandbox().release(this.address);
    this.#entries = 0;
  }

  #slotOf(key: number): number {
    if (this.#entries === 0) throw new TypeError('the key table has been released');
    return sandbox().exports.findKeySlot(this.address, key);
  }

  #isUsed(at: number): boolean {
    return sandbox().view.getUint16(at + ENTRY.flags, true) !== 0;
  }

  #after(at: number): number {
    return this.#entries + ((at - this.#entries + ENTRY_BYTES) % (this.#slots * ENTRY_BYTES));
  }

  #move(from: number): void {
    const { bytes, view } = sandbox();
    const key = view.getUint32(from + ENTRY.key, true);
    const entry = bytes.slice(from, from + ENTRY_BYTES);
    bytes.fill(0, from, from + ENTRY_BYTES);
    bytes.set(entry, this.#slotOf(key));
  }

  #resize(slots: number): void {
    const box = sandbox();
    const old = this.#entries;
    const oldEnd = old + this.#slots * ENTRY_BYTES;
    this.#entries = box.allocate(slots * ENTRY_BYTES, ENTRY_BYTES);
    this.#slots = slots;
    box.view.setUint32(this.address + TABLE.entries, this.#entries, true);
    box.view.setUint32(this.address + TABLE.shift, Math.clz32(slots - 1), true);
    box.view.setUint32(this.address + TABLE.mask, slots - 1, true);
    for (let at = old; at < oldEnd; at += ENTRY_BYTES) if (this.#isUsed(at)) this.#move(at);
    if (old !== 0) box.release(old);
  }
}
