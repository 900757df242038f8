import { integer, MAX_I32, MAX_U32, safeInteger } from '../base/values.js';
import { BLOCK_BYTES, MAX_WQE_BYTES } from '../format/field.js';
import { Allocation } from '../sandbox/allocation.js';
import { contextChanges } from '../sandbox/key-table.js';
import { ONLY_WARNINGS } from '../sandbox/records/check.js';
import { WORD_BYTES, wordIndexes } from '../sandbox/records/layout.js';
import { PreparedTrait, queueRecords } from '../sandbox/records/queue.js';
import { sandbox } from '../sandbox/sandbox.js';
import { Wqe } from '../wqe/wqe.js';
import { MAX_RING_BLOCKS, type Postable } from './records.js';

const Entry = wordIndexes(queueRecords.PreparedEntry);
const { offset: OFFSET, remoteOffset: REMOTE_OFFSET, length: LENGTH, imm: IMM, id: ID } = Entry;
const ENTRY_BYTES = queueRecords.PreparedEntry.size;
const ENTRY = ENTRY_BYTES / WORD_BYTES;
const POSITION_MASK = MAX_RING_BLOCKS - 1;

function bytesOf(wqe: Wqe | Uint8Array): Uint8Array {
  if (wqe instanceof Wqe) return wqe.bytes.subarray(0, MAX_WQE_BYTES);
  if (wqe instanceof Uint8Array) return wqe.subarray(0, MAX_WQE_BYTES);
  throw new TypeError('a raw WQE must be a Wqe or a Uint8Array');
}

const isSmall = (value: number): boolean => typeof value === 'number' && (value & 0x7fff_ffff) === value;
const wholeBlocks = (bytes: number): number => Math.ceil(bytes / BLOCK_BYTES) * BLOCK_BYTES;

/**
 * WQEs that were validated once, by `qp.prepare()`, and can be posted again and again. What is changed in between is
 * checked at each post. Offsets and lengths apply to a WQE's first data pointer. A WQE's id starts as its position.
 */
export class PreparedBatch implements Postable {
  readonly length: number;
  /** @internal */
  readonly mostBlocks: number;
  readonly #block: Allocation;
  readonly #words: Int32Array;
  #clearedContext = 0;
  #clearedAt = 0;

  /** @internal `refusal` makes the error for the WQE at a position, from the validator's last report. */
  constructor(wqes: readonly (Wqe | Uint8Array)[], context: number, refusal: (position: number) => Error) {
    this.length = integer('the number of WQEs', wqes.length, 1, MAX_RING_BLOCKS);
    const templates = wqes.map(bytesOf);
    const templateBytes = templates.reduce((sum, { length }) => sum + wholeBlocks(length), 0);
    let templateAt = this.length * ENTRY_BYTES;
    this.mostBlocks = templateBytes / BLOCK_BYTES;
    this.#block = new Allocation(templateAt + templateBytes);
    this.#words = this.#block.words;

    for (const [position, template] of templates.entries()) {
      this.#block.bytes.set(template, templateAt);
      this.#words[position * ENTRY + Entry.wqe] = this.#block.address + templateAt;
      this.#words[position * ENTRY + Entry.wqeLength] = template.length;
      this.#words[position * ENTRY + ID] = position;
      if (sandbox().exports.readPrepared(this.#addressOf(position), context) > ONLY_WARNINGS) throw refusal(position);
      templateAt += wholeBlocks(template.length);
    }
  }

  get isEmpty(): boolean {
    return false;
  }

  /** Points the WQE at `offset` and `remoteOffset` bytes past the addresses that it was prepared with. */
  move(position: number, offset: number, remoteOffset = 0): this {
    // V8 drops the tests for integers once it has seen some, which leaves two comparisons.
    const areIntegers = (position | 0) === position && (offset | 0) === offset && (remoteOffset | 0) === remoteOffset;
    if (!areIntegers || (offset | remoteOffset) < 0 || position >>> 0 >= this.length) {
      this.#refuseMove(position, offset, remoteOffset);
    }
    const at = (position & POSITION_MASK) * ENTRY;
    const words = this.#words;
    words[at + OFFSET] = offset;
    words[at + REMOTE_OFFSET] = remoteOffset;
    return this;
  }

  /** A length above the prepared one sends the WQE through the whole validator at each post, so prepare the longest. */
  setLength(position: number, length: number): this {
    if (!isSmall(length) || length === 0) integer('length', length, 1, MAX_I32);
    const at = this.#entryAt(position);
    if (this.#words[at + Entry.dataAt] === 0) throw new TypeError(`WQE ${position} has no data pointer to resize`);
    this.#words[at + LENGTH] = length;
    return this;
  }

  setImm(position: number, imm: number): this {
    if (imm >>> 0 !== imm) integer('imm', imm, 0, MAX_U32);
    const at = this.#entryAt(position);
    const takesImm = ((this.#words[at + Entry.traits] as number) & PreparedTrait.takesImm) !== 0;
    if (!takesImm) throw new TypeError(`WQE ${position} was prepared without imm`);
    this.#words[at + IMM] = imm;
    return this;
  }

  setId(position: number, id: number): this {
    const high = isSmall(id) ? 0 : safeInteger('id', id) / (MAX_U32 + 1);
    const at = this.#entryAt(position);
    this.#words[at + ID] = id;
    this.#words[at + ID + 1] = high;
    return this;
  }

  /** @internal */
  encodeInto(queue: number, context: number, options: number): number {
    if (context !== this.#clearedContext || contextChanges.count !== this.#clearedAt) this.#clearFor(context);
    return sandbox().exports.encodePrepared(this.#block.address, this.length, queue, context, options);
  }

  /** A key may have gone since the last verdicts, or this may be another queue pair. */
  #clearFor(context: number): void {
    for (let position = 0; position < this.length; position++) {
      sandbox().exports.revalidatePrepared(this.#addressOf(position), context);
    }
    this.#clearedContext = context;
    this.#clearedAt = contextChanges.count;
  }

  #refuseMove(position: number, offset: number, remoteOffset: number): void {
    integer('position', position, 0, this.length - 1);
    integer('offset', offset, 0, MAX_I32);
    integer('remoteOffset', remoteOffset, 0, MAX_I32);
  }

  #addressOf(position: number): number {
    return this.#block.address + position * ENTRY_BYTES;
  }

  #entryAt(position: number): number {
    const masked = position & POSITION_MASK;
    if (masked !== position || masked >= this.length) integer('position', position, 0, this.length - 1);
    return masked * ENTRY;
  }
}
