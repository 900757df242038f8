import type { Block } from './batch-memory.js';

const LONG_BYTES = 8;
/** Above this, `set()` is the quicker. */
const MOST_BYTES_BY_HAND = 128;
const NO_VIEW = new BigUint64Array(0);

/**
 * Copies inline payloads into a batch. `set()` into shared memory costs as much as three whole requests, so an array
 * that comes again and again, as a reused header does, is given a 64-bit view and copied through that.
 */
export class InlineCopier {
  #last: Uint8Array | undefined;
  #viewed: Uint8Array | undefined;
  #view: BigUint64Array = NO_VIEW;

  /** `at` is a multiple of 8. */
  copy(bytes: Uint8Array, to: Block, at: number): void {
    const view = this.#view;
    const { length } = bytes;
    const count = length >> 3;
    if (bytes !== this.#viewed || count !== view.length) {
      this.#copyOther(bytes, to, at);
      return;
    }
    const { longs } = to;
    const first = at >> 3;
    for (let long = 0; long < count; long++) longs[(first + long) | 0] = view[long] as bigint;
    for (let byte = count << 3; byte < length; byte++) to.bytes[at + byte] = bytes[byte] as number;
  }

  #copyOther(bytes: Uint8Array, to: Block, at: number): void {
    to.bytes.set(bytes, at);
    if (bytes === this.#last && bytes.length <= MOST_BYTES_BY_HAND && bytes.byteOffset % LONG_BYTES === 0) {
      this.#view = new BigUint64Array(bytes.buffer, bytes.byteOffset, Math.floor(bytes.length / LONG_BYTES));
      this.#viewed = bytes;
    }
    this.#last = bytes;
  }
}
