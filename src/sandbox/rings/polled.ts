import { BLOCK_BYTES } from '../../format/field.js';
import { wqeInRing } from '../../format/ring.js';
import { Allocation } from '../allocation.js';
import { WORD_BYTES, wordIndexes } from '../records/layout.js';
import { queueRecords } from '../records/queue.js';
import { sandbox } from '../sandbox.js';

const POLLED_BYTES = queueRecords.Polled.size;
const POLLED_WORDS = POLLED_BYTES / WORD_BYTES;
const { id: ID, problem: PROBLEM, queue: QUEUE } = wordIndexes(queueRecords.Polled);
const QueueWord = wordIndexes(queueRecords.QueueState);
const WORD_RANGE = 2 ** 32;

const wordAt = (record: number, index: number): number =>
  (sandbox().words[record / WORD_BYTES + index] as number) >>> 0;

/** Room for CQEs that have been taken from a direct queue's ring, each with its request's id. */
export class PolledList {
  readonly #memory: Allocation;
  readonly #words: Int32Array;
  readonly address: number;
  readonly bytes: Uint8Array;

  constructor(readonly capacity: number) {
    this.#memory = new Allocation(capacity * POLLED_BYTES);
    this.#words = this.#memory.words;
    this.address = this.#memory.address;
    this.bytes = this.#memory.bytes;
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

  /** Where in `bytes` the CQE's last 16 are. The 32 before them are there too. */
  tailOf(position: number): number {
    return position * POLLED_BYTES + queueRecords.Polled.offsets.tail;
  }

  /** A copy of a failed send's WQE, which the next post may overwrite. */
  copyWqe(position: number, wqeCounter: number): Uint8Array {
    const queue = this.#words[position * POLLED_WORDS + QUEUE] as number;
    const ring = sandbox().bytes.subarray(wordAt(queue, QueueWord.blocks), wordAt(queue, QueueWord.blocksEnd));
    return wqeInRing(ring, (wqeCounter * BLOCK_BYTES) % ring.length);
  }
}
