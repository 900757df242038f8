// Writes the records of native/addon/records.h into the sandbox's memory, where the addon posts them from.

import { integer, MAX_I32, MAX_U16, MAX_U32, requireList, unsigned64 } from '../../base/values.js';
import { sandbox } from '../sandbox.js';
import { type Sge, Wqe } from '../../wqe/index.js';
import type { InterleavedEntry, RawWqe, ReceiveOptions } from '../../verbs/request/types.js';

/** In the order of enum RecordKind. */
export const RECORD_KINDS = [
  'raw',
  'send',
  'sendImm',
  'sendInvalidate',
  'write',
  'writeImm',
  'read',
  'compareSwap',
  'fetchAdd',
  'bindWindow',
  'localInvalidate',
  'tso',
  'memcpy',
  'keyList',
  'keyInterleaved',
  'receive',
] as const;

export type RecordKind = (typeof RECORD_KINDS)[number];

export const HEADER_BYTES = 16;
const ALIGNMENT = 16;
const REQUEST_BYTES = 96;
const SGE_BYTES = 16;
const INTERLEAVED_ENTRY_BYTES = 24;
const WORD_RANGE = 2 ** 32;

/** ds has six bits, so the card never reads more of a WQE than this. */
export const MAX_WQE_BYTES = 63 * 16;

const Offset = {
  address: 16,
  operand: 24,
  swap: 32,
  dcKey: 40,
  rkey: 48,
  immediate: 52,
  addressHandle: 56,
  remoteNumber: 60,
  qkey: 64,
  keyHandle: 68,
  regionHandle: 72,
  access: 76,
  entryCount: 80,
  byteCount: 84,
  repeat: 88,
  mss: 92,
} as const;

type WideField = 'address' | 'operand' | 'swap' | 'dcKey';
type NarrowField = Exclude<keyof typeof Offset, WideField | 'entryCount' | 'byteCount'>;

/** A RequestRecord, its values already checked. */
export interface RequestRecord extends Partial<Record<WideField, bigint> & Record<NarrowField, number>> {
  kind: RecordKind;
  id: number | undefined;
  flags: number;
  entries?: readonly Sge[];
  bytes?: Uint8Array | undefined;
}

/** A growable area of the sandbox's memory, reused by every post of this thread. */
class Staging {
  offset = 0;
  length = 0;
  #capacity = 0;

  clear(): this {
    this.length = 0;
    return this;
  }

  /** Appends `size` bytes and gives their address, which holds until the next append. */
  append(size: number): number {
    if (this.length + size > this.#capacity) this.#grow(this.length + size);
    this.length += size;
    return this.offset + this.length - size;
  }

  #grow(needed: number): void {
    const box = sandbox();
    const capacity = Math.max(2 * needed, 4096);
    const larger = box.allocate(capacity, ALIGNMENT);
    box.bytes.copyWithin(larger, this.offset, this.offset + this.length);
    if (this.#capacity > 0) box.release(this.offset);
    this.offset = larger;
    this.#capacity = capacity;
  }
}

export const staging = new Staging();

function alignUp(size: number): number {
  return (size + ALIGNMENT - 1) & -ALIGNMENT;
}

function writeHeader(words: Int32Array, at: number, size: number, kindAndFlags: number, id: number | undefined): void {
  const checkedId = id === undefined ? 0 : integer('id', id, 0, Number.MAX_SAFE_INTEGER);
  const index = at >> 2;
  words[index] = size;
  words[index + 1] = kindAndFlags;
  words[index + 2] = checkedId;
  words[index + 3] = checkedId / WORD_RANGE;
}

/** The bytes of a raw WQE that can matter. */
export function rawLength(wqe: RawWqe): number {
  if (wqe instanceof Wqe || wqe instanceof Uint8Array) return Math.min(wqe.byteLength, MAX_WQE_BYTES);
  throw new TypeError('a raw WQE must be a Wqe or a Uint8Array');
}

/** Appends a raw record, and gives the address of the WQE in it. `length` is from `rawLength()`. */
export function stageRaw(wqe: RawWqe, length: number, id: number | undefined): number {
  // The record's size leaves out a last, partial octoword, so that the addon sees the buffer as too short.
  const size = HEADER_BYTES + (length & -ALIGNMENT);
  const at = staging.append(size + ALIGNMENT);
  staging.length -= ALIGNMENT;
  const box = sandbox();
  writeHeader(box.words, at, size, 0, id);
  if (wqe instanceof Wqe && wqe.byteLength === length) wqe.copyTo(box.words, at + HEADER_BYTES);
  else if (wqe instanceof Uint8Array && wqe.length === length) box.bytes.set(wqe, at + HEADER_BYTES);
  else box.bytes.set((wqe instanceof Wqe ? wqe.bytes : wqe).subarray(0, length), at + HEADER_BYTES);
  return at + HEADER_BYTES;
}

// A length of 2 GiB would be written as the inline flag.
function writeSge(view: DataView, at: number, { address, length, lkey }: Sge): void {
  view.setBigUint64(at, unsigned64("a buffer's address", address), true);
  view.setUint32(at + 8, integer("a buffer's length", length, 0, MAX_I32), true);
  view.setUint32(at + 12, integer("a buffer's lkey", lkey, 0, MAX_U32), true);
}

// The card has 16 bits for the length and for the stride, and libmlx5 would truncate them.
function writeInterleavedEntry(
  view: DataView,
  at: number,
  { address, length, skip = 0, lkey }: InterleavedEntry,
): void {
  view.setBigUint64(at, unsigned64("an entry's address", address), true);
  view.setUint32(at + 8, integer("an entry's length", length, 1, MAX_U16), true);
  view.setUint32(at + 12, integer("an entry's skip", skip, 0, MAX_U16 - length), true);
  view.setUint32(at + 16, integer("an entry's lkey", lkey, 0, MAX_U32), true);
}

function writeFields(view: DataView, at: number, record: RequestRecord): void {
  view.setBigUint64(at + Offset.address, record.address ?? 0n, true);
  view.setBigUint64(at + Offset.operand, record.operand ?? 0n, true);
  view.setBigUint64(at + Offset.swap, record.swap ?? 0n, true);
  view.setBigUint64(at + Offset.dcKey, record.dcKey ?? 0n, true);
  view.setUint32(at + Offset.rkey, record.rkey ?? 0, true);
  view.setUint32(at + Offset.immediate, record.immediate ?? 0, true);
  view.setUint32(at + Offset.addressHandle, record.addressHandle ?? 0, true);
  view.setUint32(at + Offset.remoteNumber, record.remoteNumber ?? 0, true);
  view.setUint32(at + Offset.qkey, record.qkey ?? 0, true);
  view.setUint32(at + Offset.keyHandle, record.keyHandle ?? 0, true);
  view.setUint32(at + Offset.regionHandle, record.regionHandle ?? 0, true);
  view.setUint32(at + Offset.access, record.access ?? 0, true);
  view.setUint32(at + Offset.entryCount, record.entries?.length ?? 0, true);
  view.setUint32(at + Offset.byteCount, record.bytes?.length ?? 0, true);
  view.setUint32(at + Offset.repeat, record.repeat ?? 0, true);
  view.setUint32(at + Offset.mss, record.mss ?? 0, true);
}

export function stageRequest(record: RequestRecord): void {
  const { kind, entries = [], bytes } = record;
  // No device comes near either limit. They keep a mistake from growing the sandbox, which never shrinks.
  integer('the number of buffers', entries.length, 0, MAX_U16);
  integer('the number of inline bytes', bytes?.length ?? 0, 0, MAX_U16);
  const entryBytes = kind === 'keyInterleaved' ? INTERLEAVED_ENTRY_BYTES : SGE_BYTES;
  const bytesOffset = REQUEST_BYTES + entries.length * entryBytes;
  const size = alignUp(bytesOffset + (bytes?.length ?? 0));
  const at = staging.append(size);

  const box = sandbox();
  writeHeader(box.words, at, size, RECORD_KINDS.indexOf(kind) | (record.flags << 16), record.id);
  writeFields(box.view, at, record);
  let entryAt = at + REQUEST_BYTES;
  for (const entry of entries) {
    if (kind === 'keyInterleaved') writeInterleavedEntry(box.view, entryAt, entry as InterleavedEntry);
    else writeSge(box.view, entryAt, entry);
    entryAt += entryBytes;
  }
  if (bytes) box.bytes.set(bytes, at + bytesOffset);
}

export function stageReceive(data: readonly Sge[], options: ReceiveOptions | undefined): Staging {
  staging.clear();
  stageRequest({ kind: 'receive', id: options?.id, flags: 0, entries: requireList('data', data) });
  return staging;
}
