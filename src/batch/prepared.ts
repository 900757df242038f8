import { integer, MAX_I32, safeInteger } from '../base/values.js';
import { MAX_WQE_BYTES } from '../format/field.js';
import { PreparedEntries } from '../sandbox/batch/prepared.js';
import { MAX_RING_BLOCKS } from '../sandbox/batch/record-queue.js';
import type { QueueContext } from '../sandbox/queue-context.js';
import { bytesOf } from '../wqe/validate.js';
import type { Wqe } from '../wqe/wqe.js';

/** Under this mask, V8 knows that arithmetic on a position cannot overflow. */
const POSITION_MASK = MAX_RING_BLOCKS - 1;

/**
 * WQEs that were validated once, by `qp.prepare()`, and can be posted again and again. What is changed in between is
 * checked at each post. Offsets and lengths apply to a WQE's first data pointer. A WQE's id starts as its position.
 */
export class PreparedBatch implements Disposable {
  declare readonly length: number;
  /** @internal */
  declare readonly entries: PreparedEntries;

  /** @internal `refusal` makes the error for the WQE at a position, from the validator's last report. */
  constructor(wqes: readonly (Wqe | Uint8Array)[], context: QueueContext, refusal: (position: number) => Error) {
    this.length = integer('the number of WQEs', wqes.length, 1, MAX_RING_BLOCKS);
    const copies = wqes.map((wqe) => new Uint8Array(bytesOf(wqe).subarray(0, MAX_WQE_BYTES)));
    this.entries = new PreparedEntries(copies, context, refusal);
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
    this.entries.move(position & POSITION_MASK, offset, remoteOffset);
    return this;
  }

  /** A length above the prepared one sends the WQE through the whole validator at each post, so prepare the longest. */
  setLength(position: number, length: number): this {
    if (!this.entries.hasPointer(this.#checked(position)))
      throw new TypeError(`WQE ${position} has no data pointer to resize`);
    this.entries.setLength(position, integer('length', length, 1, MAX_I32));
    return this;
  }

  setImm(position: number, imm: number): this {
    if (!this.entries.takesImm(this.#checked(position)))
      throw new TypeError(`WQE ${position} was prepared without imm`);
    this.entries.setImm(position, integer('imm', imm));
    return this;
  }

  setId(position: number, id: number): this {
    this.entries.setId(this.#checked(position), safeInteger('id', id));
    return this;
  }

  /** Gives its memory back at once. It cannot be posted afterwards. */
  close(): void {
    this.entries.release();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  #refuseMove(position: number, offset: number, remoteOffset: number): void {
    this.#checked(position);
    integer('offset', offset, 0, MAX_I32);
    integer('remoteOffset', remoteOffset, 0, MAX_I32);
  }

  #checked(position: number): number {
    return integer('position', position, 0, this.length - 1);
  }
}
