import { BLOCK_BYTES, MAX_WQE_BYTES } from '../format/field.js';
import { Block, WORD_BYTES, wordIndexes } from '../sandbox/allocation.js';
import { contextChanges } from '../sandbox/key-table.js';
import { queueExports } from '../sandbox/queue-exports.js';
import { ONLY_WARNINGS, PreparedTrait, queueRecords } from '../sandbox/queue-records.js';
import { Wqe } from '../wqe/wqe.js';
import * as check from './arguments.js';
import { MAX_RING_BLOCKS, type Postable } from './records.js';

// Copied into this module's own constants, which the compiler folds where it would load an import.
const { isSmall, MAX_31_BITS, MAX_32_BITS, wholeNumber } = check;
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

const wholeBlocks = (bytes: number): number => Math.ceil(bytes / BLOCK_BYTES) * BLOCK_BYTES;

/**
 * WQEs that were validated once, by `qp.prepare()`, and can be posted again and again. What is changed in between is
 * checked at each post. Offsets and lengths apply to a WQE's first data pointer. A WQE's id starts as its position.
 */
export class PreparedBatch implements Postable {
  readonly length: number;
  /** @internal */
  readonly mostBlocks: number;
  readonly #block: Block;
  readonly #words: Int32Array;
  #clearedContext = 0;
  #clearedAt = 0;

  /** @internal `refusal` makes the error for the WQE at a position, from the validator's last report. */
  constructor(wqes: readonly (Wqe | Uint8Array)[], context: number, refusal: (position: number) => Error) {
    this.length = wholeNumber('the number of WQEs', wqes.length, 1, MAX_RING_BLOCKS);
    const templates = wqes.map(bytesOf);
    const templateBytes = templates.reduce((sum, { length }) => sum + wholeBlocks(length), 0);
    let templateAt = this.length * ENTRY_BYTES;
    this.mostBlocks = templateBytes / BLOCK_BYTES;
    this.#block = new Block(templateAt + templateBytes);
    this.#words = this.#block.words;

    for (const [position, template] of templates.entries()) {
      this.#block.bytes.set(template, templateAt);
      this.#words[position * ENTRY + Entry.wqe] = this.#block.address + templateAt;
      this.#words[position * ENTRY + Entry.wqeLength] = template.length;
      this.#words[position * ENTRY + ID] = position;
      if (queueExports().readPrepared(this.#addressOf(position), context) > ONLY_WARNINGS) throw refusal(position);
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
    if (!isSmall(length) || length === 0) wholeNumber('length', length, 1, MAX_31_BITS);
    const at = this.#entryAt(position);
    if (this.#words[at + Entry.dataAt] === 0) throw new TypeError(`WQE ${position} has no data pointer to resize`);
    this.#words[at + LENGTH] = length;
    return this;
  }

  setImm(position: number, imm: number): this {
    if (imm >>> 0 !== imm) wholeNumber('imm', imm, 0, MAX_32_BITS);
    const at = this.#entryAt(position);
    const takesImm = ((this.#words[at + Entry.traits] as number) & PreparedTrait.takesImm) !== 0;
    if (!takesImm) throw new TypeError(`WQE ${position} was prepared without imm`);
    this.#words[at + IMM] = imm;
    return this;
  }

  setId(position: number, id: number): this {
    const high = isSmall(id) ? 0 : wholeNumber('id', id, 0) / (MAX_32_BITS + 1);
    const at = this.#entryAt(position);
    this.#words[at + ID] = id;
    this.#words[at + ID + 1] = high;
    return this;
  }

  /** @internal */
  encodeInto(sink: number, context: number, options: number): number {
    if (context !== this.#clearedContext || contextChanges.count !== this.#clearedAt) this.#clearFor(context);
    return queueExports().encodePrepared(this.#block.address, this.length, sink, context, options);
  }

  /** A key may have gone since the last verdicts, or this may be another queue pair. */
  #clearFor(context: number): void {
    for (let position = 0; position < this.length; position++) {
      queueExports().clearPrepared(this.#addressOf(position), context);
    }
    this.#clearedContext = context;
    this.#clearedAt = contextChanges.count;
  }

  #refuseMove(position: number, offset: number, remoteOffset: number): void {
    wholeNumber('position', position, 0, this.length - 1);
    wholeNumber('offset', offset, 0, MAX_31_BITS);
    wholeNumber('remoteOffset', remoteOffset, 0, MAX_31_BITS);
  }

  #addressOf(position: number): number {
    return this.#block.address + position * ENTRY_BYTES;
  }

  #entryAt(position: number): number {
    const masked = position & POSITION_MASK;
    if (masked !== position || masked >= this.length) wholeNumber('position', position, 0, this.length - 1);
    return masked * ENTRY;
  }
}
