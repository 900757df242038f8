import { integer, MAX_I32, MAX_U32, unsigned64 } from '../base/values.js';
import { Allocation } from '../sandbox/allocation.js';
import { contextChanges } from '../sandbox/key-table.js';
import { WORD_BYTES } from '../sandbox/records/layout.js';
import { queueRecords, TAG_SLOT_SHIFT } from '../sandbox/records/queue.js';

const ADDRESS_SPACE = 1n << 64n;

/** A memory region, part of one, or a peer's buffer. */
export interface SpanSource {
  readonly address: bigint | number;
  /** Without it, the span has no end of its own. */
  readonly length?: number;
  readonly lkey?: number;
  readonly rkey?: number;
}

/**
 * Memory that a batch's requests point into, by offset. Make it once and reuse it: its 64-bit address and its keys
 * are read here, so that a request needs only small integers.
 */
export class Span {
  readonly address: bigint;
  readonly length: number;
  readonly lkey: number | undefined;
  readonly rkey: number | undefined;
  /** @internal The table that last took this span under its lkey, and its slot there, shifted for a tag. */
  localTable = 0;
  /** @internal */
  localSlot = 0;
  /** @internal */
  remoteTable = 0;
  /** @internal */
  remoteSlot = 0;

  constructor({ address, length, lkey, rkey }: SpanSource) {
    this.address = unsigned64('address', address);
    const room = Math.min(Number(ADDRESS_SPACE - this.address), Number.MAX_SAFE_INTEGER);
    this.length = length === undefined ? room : integer('length', length, 0, room);
    if (lkey === undefined && rkey === undefined) throw new TypeError('a span needs an lkey or an rkey');
    this.lkey = lkey === undefined ? undefined : integer('lkey', lkey, 0, MAX_U32);
    this.rkey = rkey === undefined ? undefined : integer('rkey', rkey, 0, MAX_U32);
  }
}

export function requireSpan(span: Span): Span {
  if (span instanceof Span) return span;
  throw new TypeError('a batch takes spans: make one with `new Span(mr)`, and reuse it');
}

const { size: ENTRY_BYTES, offsets: Entry } = queueRecords.SpanEntry;
const LONG_BYTES = BigUint64Array.BYTES_PER_ELEMENT;
const FIRST_CAPACITY = 8;
const MAX_SLOTS = 2 ** (31 - TAG_SLOT_SHIFT);
/** Slots outlast `clear()`, so a span is copied in once, until there are this many. */
const SLOTS_WORTH_KEEPING = 4096;

let lastTableId = 0;

/** The spans that a batch's rows refer to, copied into the sandbox. */
export class SpanTable {
  id = ++lastTableId;
  #block = new Allocation(FIRST_CAPACITY * ENTRY_BYTES);
  #count = 0;
  #stamp = 0;
  #stampedContext = 0;
  #stampedAt = 0;

  get address(): number {
    return this.#block.address;
  }

  /** What the sandbox has measured of the spans holds for as long as this stays the same. */
  stampFor(context: number): number {
    if (context === this.#stampedContext && contextChanges.count === this.#stampedAt) return this.#stamp;
    this.#stampedContext = context;
    this.#stampedAt = contextChanges.count;
    if (this.#stamp === MAX_I32) {
      for (let slot = 0; slot < this.#count; slot++) this.#unstamp(slot * ENTRY_BYTES);
      this.#stamp = 0;
    }
    return ++this.#stamp;
  }

  /** For when no row refers to any slot. Gives the table's id from now on. */
  tidy(): number {
    if (this.#count >= SLOTS_WORTH_KEEPING) {
      this.#count = 0;
      this.id = ++lastTableId;
    }
    return this.id;
  }

  enlistLocal(span: Span): void {
    span.localSlot = this.#append(span, 'lkey');
    span.localTable = this.id;
  }

  enlistRemote(span: Span): void {
    span.remoteSlot = this.#append(span, 'rkey');
    span.remoteTable = this.id;
  }

  /** Gives the new slot, shifted for a tag. */
  #append(span: Span, keyName: 'lkey' | 'rkey'): number {
    const key = requireSpan(span)[keyName];
    if (key === undefined) throw new TypeError(`this span has no ${keyName}`);
    if (this.#count === MAX_SLOTS) throw new RangeError(`a batch can refer to at most ${MAX_SLOTS} spans`);
    const at = this.#count * ENTRY_BYTES;
    if (at === this.#block.bytes.length) this.#block = this.#block.grownTo(2 * at);
    this.#block.longs[(at + Entry.address) / LONG_BYTES] = span.address;
    this.#block.longs[(at + Entry.length) / LONG_BYTES] = BigInt(span.length);
    this.#block.words[(at + Entry.key) / WORD_BYTES] = key;
    this.#unstamp(at);
    return this.#count++ << TAG_SLOT_SHIFT;
  }

  #unstamp(at: number): void {
    this.#block.words[(at + Entry.stamp) / WORD_BYTES] = 0;
  }
}
