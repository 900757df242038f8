import { type BitRange, MAX_WQE_BYTES } from '../format/field.js';
import { type Transport, transportNumber } from '../format/opcodes.js';
import { layoutOf, layouts } from '../format/segments/index.js';
import { Allocation } from './allocation.js';
import type { QueueContext } from './queue-context.js';
import { UNKNOWN } from './records/check.js';
import { sandbox } from './sandbox.js';

/**
 * Bytes in the sandbox's memory that it can walk and check in place. Offsets count from the buffer's start.
 * Each check gives a verdict, and leaves the details in `lastReport()`.
 */
export class EntryBuffer {
  readonly bytes: Uint8Array;
  readonly words: Int32Array;
  readonly view: DataView;
  readonly #memory: Allocation;
  readonly #exports = sandbox().exports;

  constructor(size: number) {
    // The sandbox may read all that the ds of a cut-off WQE claims.
    this.#memory = new Allocation(size + MAX_WQE_BYTES);
    this.bytes = this.#memory.bytes.subarray(0, size);
    this.words = this.#memory.words;
    this.view = new DataView(this.bytes.buffer, this.bytes.byteOffset, size);
  }

  walkWqe(offset: number, length: number, transport: Transport): void {
    this.#exports.walkWqe(this.#memory.address + offset, length, transportNumber(transport));
  }

  checkWqe(offset: number, length: number, context: QueueContext): number {
    return this.#exports.checkWqe(this.#memory.address + offset, length, context.address);
  }

  /** `first` is the type of the entry's first segment. */
  checkReceive(offset: number, length: number, first: string, context: QueueContext): number {
    const type = layouts.indexOf(layoutOf(first));
    return this.#exports.checkReceive(this.#memory.address + offset, length, type, context.address);
  }

  /** `owner` is the bit that a new entry has on this lap. */
  checkCqe(offset: number, length: number, owner: number = UNKNOWN): number {
    return this.#exports.checkCqe(this.#memory.address + offset, length, owner);
  }

  /** Moves the context's counters and fences past the WQE. */
  advance(offset: number, context: QueueContext): void {
    this.#exports.advanceQueue(this.#memory.address + offset, context.address);
  }

  /** Makes the context's keys follow a UMR that succeeds. Any other WQE changes nothing. */
  applyKeyChange(offset: number, context: QueueContext): void {
    this.#exports.applyKeyChange(this.#memory.address + offset, context.address);
  }

  /** Stores the low bits of `value` in a field of up to 64 bits. */
  writeField(offset: number, { bitOffset, width }: BitRange, value: bigint): void {
    this.#exports.writeField(this.#memory.address + offset, bitOffset, width, value);
  }
}
