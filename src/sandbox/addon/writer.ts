import { MAX_WQE_BYTES } from '../../format/field.js';
import { Allocation } from '../allocation.js';
import type { QueueContext } from '../queue-context.js';
import { type RecordLayout, WORD_BYTES, wordIndexes } from '../records/layout.js';
import { sandbox } from '../sandbox.js';
import * as table from './records.js';

// V8 folds a module's own constants, where it would load an import.
const { RecordHeader, RequestFields } = table.addonRecords;
const { size: SIZE, id: ID, flags: FLAGS_WORD } = wordIndexes(RecordHeader);
const KIND_AND_FLAGS = Math.floor(FLAGS_WORD);
const HEADER_BYTES = RecordHeader.size;
const ALIGNMENT = table.RECORD_ALIGNMENT;
const LONGEST_WQE = MAX_WQE_BYTES;
const WORD_RANGE = 2 ** 32;
const INITIAL_BYTES = 4096;

type Values<Layout> = Layout extends RecordLayout<infer Member> ? { [Name in Member]?: number | bigint } : never;

/** A request whose values have been checked. */
export interface RequestRecord extends Omit<Values<typeof RequestFields>, 'entryCount' | 'byteCount'> {
  readonly kind: table.RecordKind;
  readonly id: number;
  readonly flags: number;
  readonly entries?: readonly Values<typeof table.interleavedRecord>[];
  readonly bytes?: Uint8Array | undefined;
}

/** A function of the addon that posts a run of records to the queue with that handle. */
export type PostCall = (queue: number, address: number, length: number) => void;

/** A `Wqe`, which can write itself into memory with no copy in between. */
interface BuiltWqe {
  readonly byteLength: number;
  readonly bytes: Uint8Array;
  copyTo(memory: Int32Array, address: number): void;
}

/** Writes the records that the addon posts from. Each thread has one, which every post reuses. */
export class RecordWriter {
  static #shared: RecordWriter | undefined;
  #memory = new Allocation(INITIAL_BYTES);
  #length = 0;

  static shared(): RecordWriter {
    RecordWriter.#shared ??= new RecordWriter();
    return RecordWriter.#shared;
  }

  /** Hands what has been written since `clear()` to the addon. */
  post(call: PostCall, queue: number): void {
    call(queue, this.#memory.address, this.#length);
  }

  clear(): this {
    this.#length = 0;
    return this;
  }

  /**
   * Appends a WQE, and says whether `context`, if there is one, accepts the very bytes that will be posted.
   * `standsFor` is the position in `recordKinds` of the operation that its completion is to name.
   */
  raw(wqe: BuiltWqe | Uint8Array, id: number, context: QueueContext | undefined, standsFor = 0): boolean {
    const { byteLength } = wqe;
    const length = Math.min(byteLength, LONGEST_WQE);
    // The record leaves out a last, partial octoword, so that the addon sees the buffer as too short.
    const at = this.#begin(HEADER_BYTES + (length & -ALIGNMENT), standsFor << 16, id) + HEADER_BYTES;
    const memory = this.#memory;
    if (length === byteLength && 'copyTo' in wqe) wqe.copyTo(memory.words, at);
    else memory.bytes.set(('copyTo' in wqe ? wqe.bytes : wqe).subarray(0, length), at);
    return context === undefined || context.accepts(memory.address + at, length);
  }

  request(record: RequestRecord): this {
    const { kind, entries = [], bytes } = record;
    const entryLayout = kind === 'keyInterleaved' ? table.interleavedRecord : table.bufferRecord;
    const entriesAt = HEADER_BYTES + RequestFields.size;
    const bytesAt = entriesAt + entries.length * entryLayout.size;
    const byteCount = bytes?.length ?? 0;
    const size = (bytesAt + byteCount + ALIGNMENT - 1) & -ALIGNMENT;
    const at = this.#begin(size, table.recordKinds.indexOf(kind) | (record.flags << 16), record.id);
    this.#memory.words.fill(0, (at + HEADER_BYTES) / WORD_BYTES, (at + bytesAt) / WORD_BYTES);
    this.#write(at + HEADER_BYTES, RequestFields, record);
    this.#write(at + HEADER_BYTES, RequestFields, { entryCount: entries.length, byteCount });
    for (const [position, entry] of entries.entries()) {
      this.#write(at + entriesAt + position * entryLayout.size, entryLayout, entry);
    }
    if (bytes) this.#memory.bytes.set(bytes, at + bytesAt);
    return this;
  }

  #begin(size: number, kindAndFlags: number, id: number): number {
    const at = this.#length;
    if (at + size + ALIGNMENT > this.#memory.bytes.length) this.#memory = this.#memory.grownTo(2 * (at + size));
    const { words } = this.#memory;
    const header = at >> 2;
    words[header + SIZE] = size;
    words[header + KIND_AND_FLAGS] = kindAndFlags;
    words[header + ID] = id;
    words[header + ID + 1] = id < WORD_RANGE ? 0 : id / WORD_RANGE;
    this.#length = at + size;
    return at;
  }

  /** Writes those of `values` that the layout has. A 64-bit member's value is a bigint. */
  #write(at: number, { offsets }: RecordLayout<string>, values: object): void {
    for (const name in values) {
      const value: unknown = values[name as keyof typeof values];
      const offset = offsets[name];
      if (offset === undefined) continue;
      if (typeof value === 'bigint') this.#memory.longs[(at + offset) / BigUint64Array.BYTES_PER_ELEMENT] = value;
      else if (typeof value === 'number') this.#memory.words[(at + offset) / WORD_BYTES] = value;
    }
  }
}

/** What the addresses that the addon is given count from. */
export function wholeSandbox(): Uint8Array {
  return sandbox().bytes;
}
