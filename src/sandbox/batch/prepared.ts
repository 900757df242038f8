import { BLOCK_BYTES } from '../../format/field.js';
import { contextChanges } from '../key-table.js';
import type { QueueContext } from '../queue-context.js';
import { WORD_BYTES, wordIndexes } from '../records/layout.js';
import { PreparedTrait, queueRecords } from '../records/queue.js';
import { hasErrors } from '../report.js';
import { sandbox } from '../sandbox.js';
import { BatchMemory } from './memory.js';
import type { Postable } from './record-queue.js';

const Entry = wordIndexes(queueRecords.PreparedEntry);
// V8 folds a module's own constants, where it would load an import.
const { offset: OFFSET, remoteOffset: REMOTE_OFFSET, length: LENGTH, imm: IMM, id: ID } = Entry;
const ENTRY_BYTES = queueRecords.PreparedEntry.size;
const ENTRY = ENTRY_BYTES / WORD_BYTES;

const wholeBlocks = (bytes: number): number => Math.ceil(bytes / BLOCK_BYTES) * BLOCK_BYTES;

/** An entry for each prepared WQE, and after them the WQEs. The caller has checked each position and value. */
export class PreparedEntries implements Postable {
  readonly mostBlocks: number;
  readonly #count: number;
  readonly #memory: BatchMemory;
  declare private words: Int32Array;
  /** 0 once it is released. */
  #size: number;
  #validatedContext = 0;
  #validatedAt = 0;

  /** `refusal` makes the error for the WQE at a position, from the validator's last report. */
  constructor(wqes: readonly Uint8Array[], context: QueueContext, refusal: (position: number) => Error) {
    this.#count = wqes.length;
    this.mostBlocks = wqes.reduce((sum, { length }) => sum + wholeBlocks(length), 0) / BLOCK_BYTES;
    let wqeAt = wqes.length * ENTRY_BYTES;
    this.#size = wqeAt + this.mostBlocks * BLOCK_BYTES;
    const follow = (): void => {
      this.words = this.#memory.words;
    };
    this.#memory = new BatchMemory(this.#size, follow, () => this.#size);
    const { address, bytes, words } = this.#memory;
    this.words = words;
    for (const [position, wqe] of wqes.entries()) {
      bytes.set(wqe, wqeAt);
      words[position * ENTRY + Entry.wqeDistance] = wqeAt - position * ENTRY_BYTES;
      words[position * ENTRY + Entry.wqeLength] = wqe.length;
      words[position * ENTRY + ID] = position;
      if (hasErrors(sandbox().exports.readPrepared(address + position * ENTRY_BYTES, context.address)))
        throw refusal(position);
      wqeAt += wholeBlocks(wqe.length);
    }
  }

  hasPointer(position: number): boolean {
    return this.words[position * ENTRY + Entry.dataAt] !== 0;
  }

  takesImm(position: number): boolean {
    return ((this.words[position * ENTRY + Entry.traits] as number) & PreparedTrait.takesImm) !== 0;
  }

  move(position: number, offset: number, remoteOffset: number): void {
    const { words } = this;
    words[position * ENTRY + OFFSET] = offset;
    words[position * ENTRY + REMOTE_OFFSET] = remoteOffset;
  }

  setLength(position: number, length: number): void {
    this.words[position * ENTRY + LENGTH] = length;
  }

  setImm(position: number, imm: number): void {
    this.words[position * ENTRY + IMM] = imm;
  }

  setId(position: number, id: number): void {
    const { words } = this;
    words[position * ENTRY + ID] = id;
    words[position * ENTRY + ID + 1] = id / 2 ** 32;
  }

  /** Gives a `PostStatus`. */
  encodeInto(queue: number, context: number, options: number): number {
    if (this.#size === 0) throw new TypeError('the prepared batch is closed');
    const address = this.#memory.enter();
    if (context !== this.#validatedContext || contextChanges.count !== this.#validatedAt)
      this.#revalidate(address, context);
    return sandbox().exports.encodePrepared(address, this.#count, queue, context, options);
  }

  release(): void {
    this.#size = 0;
    this.#memory.leave();
  }

  /** A key may have gone since the last verdicts, or this may be another queue pair. */
  #revalidate(address: number, context: number): void {
    for (let position = 0; position < this.#count; position++) {
      sandbox().exports.revalidatePrepared(address + position * ENTRY_BYTES, context);
    }
    this.#validatedContext = context;
    this.#validatedAt = contextChanges.count;
  }
}
