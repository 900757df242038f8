import { BLOCK_BYTES } from '../../format/field.js';
import { wqeInRing } from '../../format/ring.js';
import { Allocation } from '../allocation.js';
import { WORD_BYTES, wordIndexes } from '../records/layout.js';
import { queueRecords } from '../records/queue.js';
import { sandbox } from '../sandbox.js';

const POLLED_BYTES = queueRecords.Polled.size;
const POLLED_WORDS = POLLED_BYTES / WORD_BYTES;
const { id: ID, problem: PROBLEM, queue: QUEUE } = wordIndexes(queueRecords.Polled);
const Detail = wordIndexes(queueRecords.CompletionDetails);
const QueueWord = wordIndexes(queueRecords.QueueState);
const WORD_RANGE = 2 ** 32;

const wordAt = (record: number, index: number): number =>
  (sandbox().words[record / WORD_BYTES + index] as number) >>> 0;

/** The fields of a CQE. Which of them mean something depends on its opcode. */
export type CqeFields = ReturnType<PolledList['fields']>;

/** Room for CQEs that have been taken from a direct queue's ring, each with its request's id. */
export class PolledList {
  readonly #memory: Allocation;
  readonly #words: Int32Array;
  readonly address: number;

  constructor(readonly capacity: number) {
    this.#memory = new Allocation(capacity * POLLED_BYTES);
    this.#words = this.#memory.words;
    this.address = this.#memory.address;
  }

  id(position: number): number {
    const at = position * POLLED_WORDS + ID;
    const low = this.#words[at] as number;
    const high = this.#words[at + 1] as number;
    return high === 0 && low >= 0 ? low : high * WORD_RANGE + (low >>> 0);
  }

  setId(position: number, id: number): void {
    this.#words[position * POLLED_WORDS + ID] = id;
    this.#words[position * POLLED_WORDS + ID + 1] = id / WORD_RANGE;
  }

  /** A `CqeProblem`. */
  problem(position: number): number {
    return this.#words[position * POLLED_WORDS + PROBLEM] as number;
  }

  byteCount(position: number): number {
    return sandbox().exports.polledByteCount(this.address + position * POLLED_BYTES) >>> 0;
  }

  immediate(position: number): number | undefined {
    const immediate = sandbox().exports.polledImmediate(this.address + position * POLLED_BYTES);
    return immediate < 0 ? undefined : immediate;
  }

  fields(position: number) {
    const at = sandbox().exports.describeCompletion(this.address + position * POLLED_BYTES);
    return {
      cqeOpcode: wordAt(at, Detail.cqeOpcode),
      wqeOpcode: wordAt(at, Detail.wqeOpcode),
      qpn: wordAt(at, Detail.qpn),
      byteCount: wordAt(at, Detail.byteCount),
      immediate: wordAt(at, Detail.immediate),
      syndrome: wordAt(at, Detail.syndrome),
      vendorSyndrome: wordAt(at, Detail.vendorSyndrome),
      sourceQpn: wordAt(at, Detail.sourceQpn),
      sourceLid: wordAt(at, Detail.sourceLid),
      hasGrh: wordAt(at, Detail.hasGrh) !== 0,
      wqeCounter: wordAt(at, Detail.wqeCounter),
    };
  }

  /** A copy of a failed send's WQE, which the next post may overwrite. */
  copyWqe(position: number, wqeCounter: number): Uint8Array {
    const queue = this.#words[position * POLLED_WORDS + QUEUE] as number;
    const ring = sandbox().bytes.subarray(wordAt(queue, QueueWord.blocks), wordAt(queue, QueueWord.blocksEnd));
    return wqeInRing(ring, (wqeCounter * BLOCK_BYTES) % ring.length);
  }
}
