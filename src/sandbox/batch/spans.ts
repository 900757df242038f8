import { MAX_I32 } from '../../base/values.js';
import { WORD_BYTES } from '../records/layout.js';
import { queueRecords, TAG_SLOT_SHIFT } from '../records/queue.js';
import { BatchMemory } from './memory.js';

/** A `Span`, which remembers the table that last took it under each of its keys, and its slot there, shifted for a tag. */
export interface TableSpan {
  readonly address: bigint;
  readonly length: number;
  readonly lkey: number | undefined;
  readonly rkey: number | undefined;
  localTable: number;
  localSlot: number;
  remoteTable: number;
  remoteSlot: number;
}

const { size: ENTRY_BYTES, offsets: Entry } = queueRecords.SpanEntry;
const LONG_BYTES = BigUint64Array.BYTES_PER_ELEMENT;
const FIRST_CAPACITY = 8;
const MAX_SLOTS = 2 ** (31 - TAG_SLOT_SHIFT);
/** Slots outlast `clear()`, so a span is copied in once, until there are this many. */
const SLOTS_WORTH_KEEPING = 4096;

/** It starts anywhere, so that a copy of a span from another thread names none of our tables. */
let lastTableId = Math.floor(Math.random() * 2 ** 29);

/** The spans that a batch's rows refer to, copied into the sandbox. */
export class SpanTable {
  id = ++lastTableId;
  declare readonly memory: BatchMemory;
  /** For a span that another batch has taken since this one did. */
  readonly #slots = { lkey: new Map<TableSpan, number>(), rkey: new Map<TableSpan, number>() };
  #count = 0;

  constructor(onMove: () => void) {
    this.memory = new BatchMemory(FIRST_CAPACITY * ENTRY_BYTES, onMove, () => this.#count * ENTRY_BYTES);
  }

  /** A stamp that no span has, so that the sandbox measures each again. */
  stampAfter(last: number): number {
    if (last < MAX_I32) return last + 1;
    for (let slot = 0; slot < this.#count; slot++) this.#unstamp(slot * ENTRY_BYTES);
    return 1;
  }

  get isCrowded(): boolean {
    return this.#count >= SLOTS_WORTH_KEEPING;
  }

  /** For when no row refers to any slot. Gives the table's id from now on. */
  clear(): number {
    this.#count = 0;
    for (const slots of Object.values(this.#slots)) slots.clear();
    this.id = ++lastTableId;
    return this.id;
  }

  enlistLocal(span: TableSpan): void {
    span.localSlot = this.#slotOf(span, 'lkey');
    span.localTable = this.id;
  }

  enlistRemote(span: TableSpan): void {
    span.remoteSlot = this.#slotOf(span, 'rkey');
    span.remoteTable = this.id;
  }

  /** Gives its slot, shifted for a tag. */
  #slotOf(span: TableSpan, keyName: 'lkey' | 'rkey'): number {
    const { address, length, [keyName]: key } = span;
    const known = this.#slots[keyName].get(span);
    if (known !== undefined) return known;
    if (key === undefined) throw new TypeError(`this span has no ${keyName}`);
    if (this.#count === MAX_SLOTS) throw new RangeError(`a batch can refer to at most ${MAX_SLOTS} spans`);
    const at = this.#count * ENTRY_BYTES;
    if (at === this.memory.bytes.length) this.memory.resize(Math.max(2 * at, FIRST_CAPACITY * ENTRY_BYTES));
    this.memory.longs[(at + Entry.address) / LONG_BYTES] = address;
    this.memory.longs[(at + Entry.length) / LONG_BYTES] = BigInt(length);
    this.memory.words[(at + Entry.key) / WORD_BYTES] = key;
    this.#unstamp(at);
    const slot = this.#count++ << TAG_SLOT_SHIFT;
    this.#slots[keyName].set(span, slot);
    return slot;
  }

  #unstamp(at: number): void {
    this.memory.words[(at + Entry.stamp) / WORD_BYTES] = 0;
  }
}
