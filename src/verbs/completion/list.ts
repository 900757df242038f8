import { integer } from '../../base/values.js';
import { CqeProblem } from '../../sandbox/records/queue.js';
import { PolledList } from '../../sandbox/rings/polled.js';
import type { Completion } from './completion.js';
import { readPolled } from './polled.js';

const MAX_CAPACITY = 2 ** 16;
const POSITION_MASK = MAX_CAPACITY - 1;

/** Takes the completions of `cq.pollMany()`, and keeps them until the next. A direct queue makes no object for one. */
export class CompletionList implements Iterable<Completion> {
  readonly capacity: number;
  /** @internal */
  readonly polled: PolledList;
  #length = 0;
  #failures = 0;
  /** All of an ordinary queue's completions, and the failed ones of a direct queue. */
  readonly #objects: (Completion | undefined)[] = [];

  constructor(capacity = 64) {
    this.capacity = integer('capacity', capacity, 1, MAX_CAPACITY);
    this.polled = new PolledList(capacity);
  }

  get length(): number {
    return this.#length;
  }

  /** How many of them have another status than `success`. */
  get failures(): number {
    return this.#failures;
  }

  id(position: number): number {
    return this.polled.id(this.#checked(position));
  }

  /** Bytes received or read. */
  byteLength(position: number): number {
    const object = this.#objects[this.#checked(position)];
    return object ? object.byteLength : this.polled.byteCount(position);
  }

  /** The immediate data of a receive, if it has any. */
  imm(position: number): number | undefined {
    const object = this.#objects[this.#checked(position)];
    return object ? object.imm : this.polled.immediate(position);
  }

  /** The whole completion, as `cq.poll()` would give it. */
  get(position: number): Completion {
    return this.#objects[this.#checked(position)] ?? readPolled(this.polled, position);
  }

  *[Symbol.iterator](): Iterator<Completion> {
    for (let position = 0; position < this.#length; position++) yield this.get(position);
  }

  /** @internal A failure must be read at once, as the next post may overwrite its WQE. */
  readFailures(): void {
    for (let position = 0; position < this.#length; position++) {
      if (this.polled.problem(position) !== CqeProblem.none) this.set(position, readPolled(this.polled, position));
    }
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
    this.polled.setId(position, completion.id);
    this.#length = Math.max(this.#length, position + 1);
    if (completion.status !== 'success') this.#failures++;
  }

  #checked(position: number): number {
    const masked = position & POSITION_MASK;
    if (masked === position && masked < this.#length) return masked;
    throw new RangeError(`there is no completion ${position} among ${this.#length}`);
  }
}
