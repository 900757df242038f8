import type { BitRange } from '../../format/field.js';
import { MAX_WQE_BYTES, OCTOWORD_BYTES, type SegmentLayout } from '../../format/field.js';
import type { Transport } from '../../format/opcodes.js';
import { layouts } from '../../format/segments/index.js';
import { EntryBuffer } from '../../sandbox/entry-buffer.js';
import { lastReport } from '../../sandbox/report.js';
import type { Wqe } from '../../wqe/index.js';
import { Fields, Kind, type WordField } from './fields.js';

const WORD_RANGE = 2 ** 32;
const SLAB_BYTES = 1 << 16;
const SHORT_COPY_BYTES = 128;
const MAX_SEGMENTS = 256;

let slab = new Uint8Array(0);
let slabWords = new Int32Array(0);
let slabUsed = 0;

/** An ArrayBuffer for each WQE would cost more than running it, so they share slabs. */
function newBytes(length: number): Uint8Array {
  if (slabUsed + length > slab.length) {
    slab = new Uint8Array(SLAB_BYTES);
    slabWords = new Int32Array(slab.buffer);
    slabUsed = 0;
  }
  const start = slabUsed;
  slabUsed += Math.ceil(length / OCTOWORD_BYTES) * OCTOWORD_BYTES;
  return new Uint8Array(slab.buffer, start, length);
}

export function bytesOfWqe(wqe: Wqe): Uint8Array {
  const bytes = newBytes(wqe.byteLength);
  wqe.copyTo(slabWords, bytes.byteOffset);
  return bytes;
}

/** One WQE in the sandbox's memory, with the segments that the sandbox found in it. */
export class StagedWqe {
  /** There is room past the largest WQE, so that a field of a segment that is cut off can still be read. */
  readonly buffer = new EntryBuffer(2 * MAX_WQE_BYTES);
  readonly bytes = this.buffer.bytes;
  readonly view = this.buffer.view;
  length = 0;
  count = 0;
  readonly #report = lastReport();
  readonly #views: (Uint8Array | undefined)[] = Array(MAX_WQE_BYTES / OCTOWORD_BYTES + 1).fill(undefined);
  readonly #kinds = new Uint16Array(MAX_SEGMENTS);
  readonly #offsets = new Uint16Array(MAX_SEGMENTS + 1);

  load(bytes: Uint8Array): this {
    // Setting shared memory goes through V8's runtime, which pays only for long copies.
    if (bytes.length > SHORT_COPY_BYTES) this.bytes.set(bytes);
    else for (let at = 0, own = this.bytes; at < bytes.length; at++) own[at] = bytes[at] as number;
    this.length = bytes.length;
    return this;
  }

  walk(transport: Transport): this {
    this.buffer.walkWqe(0, this.length, transport);
    return this.readSegments();
  }

  /** Takes over the segments of the sandbox's last walk or check, which must have been of this staged WQE. */
  readSegments(): this {
    const report = this.#report;
    this.count = report.segmentCount;
    for (let position = 0; position < this.count; position++) {
      this.#kinds[position] = report.segmentTypeAt(position);
      this.#offsets[position] = report.segmentOffsetAt(position);
    }
    this.#offsets[this.count] = this.length;
    return this;
  }

  kindAt(position: number): number {
    return this.#kinds[position] as number;
  }

  layoutAt(position: number): SegmentLayout {
    return layouts[this.kindAt(position)] as SegmentLayout;
  }

  /** `count` gives the end. */
  offsetAt(position: number): number {
    return this.#offsets[position] as number;
  }

  /** The offset of the first segment of a kind, or 0. */
  find(kind: number): number {
    for (let position = 1; position < this.count; position++) {
      if (this.#kinds[position] === kind) return this.offsetAt(position);
    }
    return 0;
  }

  get(field: WordField, segment = 0): number {
    return ((this.view.getUint32(segment + field.offset) >>> field.shift) & field.mask) >>> 0;
  }

  /** Keeps the low bits of `value`. */
  set({ offset, shift, mask }: WordField, segment: number, value: number): void {
    const others = this.view.getUint32(segment + offset) & ~(mask << shift);
    this.view.setUint32(segment + offset, others | ((value & mask) << shift));
  }

  /** Exact below 2^53, which covers every address that has memory behind it. */
  getAddress({ offset }: WordField, segment: number): number {
    return this.view.getUint32(segment + offset) * WORD_RANGE + this.view.getUint32(segment + offset + 4);
  }

  setAddress({ offset }: WordField, segment: number, address: number): void {
    this.view.setUint32(segment + offset, Math.floor(address / WORD_RANGE));
    this.view.setUint32(segment + offset + 4, address >>> 0);
  }

  /** Writes the low bits of `value` to up to 64 bits of any field. */
  setBits(range: BitRange, segment: number, value: bigint): void {
    this.buffer.writeField(segment, range, value);
  }

  /** Replaces the bytes from `start` to `end`. What no WQE has room for is cut off. */
  replace(start: number, end: number, insert: Uint8Array): void {
    const inserted = Math.min(insert.length, MAX_WQE_BYTES - start);
    this.bytes.copyWithin(start + inserted, end, this.length);
    this.bytes.set(insert.subarray(0, inserted), start);
    this.length = Math.min(this.length - (end - start) + inserted, MAX_WQE_BYTES);
  }

  /** Makes ds say how long the staged WQE is. */
  fixDs(): void {
    this.set(Fields.ds, 0, this.length / OCTOWORD_BYTES);
  }

  /** A view of what the card reads: ds octowords, or just the first. Those that the WQE lacks are zeros. */
  asClaimed(): Uint8Array {
    const octowords = Math.max(this.get(Fields.ds), 1);
    const size = octowords * OCTOWORD_BYTES;
    if (size > this.length) this.bytes.fill(0, this.length, size);
    this.#views[octowords] ??= this.bytes.subarray(0, size);
    return this.#views[octowords];
  }

  copy(start = 0, end: number = this.length): Uint8Array {
    const copy = newBytes(end - start);
    const { words } = this.buffer;
    const from = start >> 2;
    const to = copy.byteOffset >> 2;
    for (let word = 0, count = copy.length >> 2; word < count; word++)
      slabWords[to + word] = words[from + word] as number;
    return copy;
  }
}

let shared: StagedWqe | undefined;

/** For a look at one WQE, which holds until the next call. */
export function walked(bytes: Uint8Array, transport: Transport): StagedWqe {
  shared ??= new StagedWqe();
  return shared.load(bytes).walk(transport);
}

export function forEachPointer(staged: StagedWqe, visit: (key: number, address: number, length: number) => void): void {
  for (let position = 1; position < staged.count; position++) {
    if (staged.kindAt(position) !== Kind.data) continue;
    const at = staged.offsetAt(position);
    visit(staged.get(Fields.lkey, at), staged.getAddress(Fields.address, at), staged.get(Fields.byteCount, at));
  }
}

/** The bytes that its pointers and inline segments hold. */
export function messageLength(staged: StagedWqe): number {
  let length = 0;
  for (let position = 1; position < staged.count; position++) {
    const kind = staged.kindAt(position);
    if (kind === Kind.data) length += staged.get(Fields.byteCount, staged.offsetAt(position));
    if (kind === Kind.inline) length += staged.get(Fields.inlineCount, staged.offsetAt(position));
  }
  return length;
}
