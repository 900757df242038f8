import { integer } from '../../base/values.js';
import { Allocation } from '../../sandbox/allocation.js';
import { WORD_BYTES, wordIndexes } from '../../sandbox/records/layout.js';
import { queueRecords } from '../../sandbox/records/queue.js';
import { sandbox } from '../../sandbox/sandbox.js';
import { readPolled } from './polled.js';
import type { Completion } from './completion.js';

const POLLED_BYTES = queueRecords.Polled.size;
const POLLED = POLLED_BYTES / WORD_BYTES;
const { id: ID } = wordIndexes(queueRecords.Polled);
const MAX_CAPACITY = 2 ** 16;
const POSITION_MASK = MAX_CAPACITY - 1;
const WORD_RANGE = 2 ** 32;

/** Takes the completions of `cq.pollMany()`, and keeps them until the next. A direct queue makes no object for one. */
export class CompletionList implements Iterable<Completion> {
  readonly capacity: number;
  readonly #block: Allocation;
  readonly #words: Int32Array;
  #length = 0;
  #failures = 0;
  /** All of an ordinary queue's completions, and the failed ones of a direct queue. */
  readonly #objects: (Completion | undefined)[] = [];

  constructor(capacity = 64) {
    this.capacity = integer('capacity', capacity, 1, MAX_CAPACITY);
    this.#block = new Allocation(capacity * POLLED_BYTES);
    this.#words = this.#block.words;
  }

  get length(): number {
    return this.#length;
  }

  /** How many of them have another status than `success`. */
  get failures(): number {
    return this.#failures;
  }

  id(position: number): number {
    const at = this.#checked(position) * POLLED + ID;
    const low = this.#words[at] as number;
    const high = this.#words[at + 1] as number;
    return high === 0 && low >= 0 ? low : high * WORD_RANGE + (low >>> 0);
  }

  /** Bytes received or read. */
  byteLength(position: number): number {
    const object = this.#objects[this.#checked(position)];
    return object ? object.byteLength : sandbox().exports.polledByteCount(this.addressOf(position)) >>> 0;
  }

  /** The immediate data of a receive, if it has any. */
  imm(position: number): number | undefined {
    const object = this.#objects[this.#checked(position)];
    if (object) return object.imm;
    const imm = sandbox().exports.polledImmediate(this.addressOf(position));
    return imm < 0 ? undefined : imm;
  }

  /** The whole completion, as `cq.poll()` would give it. */
  get(position: number): Completion {
    return this.#objects[this.#checked(position)] ?? readPolled(this.addressOf(position));
  }

  *[Symbol.iterator](): Iterator<Completion> {
    for (let position = 0; position < this.#length; position++) yield this.get(position);
  }

  /** @internal Of a `Polled` record. */
  addressOf(position: number): number {
    return this.#block.address + position * POLLED_BYTES;
  }

  /** @internal The first `length` records are new. */
  restart(length: number): void {
    this.#length = length;
    this.#failures = 0;
    if (this.#objects.length !== 0) this.#objects.length = 0;
  }

  /** @internal */
  set(position: number, completion: Completion): void {
    this.#objects[position] = completion;
    this.#words[position * POLLED + ID] = completion.id;
    this.#words[position * POLLED + ID + 1] = completion.id / WORD_RANGE;
    this.#length = Math.max(this.#length, position + 1);
    if (completion.status !== 'success') this.#failures++;
  }

  #checked(position: number): number {
    const masked = position & POSITION_MASK;
    if (masked === position && masked < this.#length) return masked;
    throw new RangeError(`there is no completion ${position} among ${this.#length}`);
  }
}
