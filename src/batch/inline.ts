import type { Allocation } from '../sandbox/allocation.js';

const LONG_BYTES = 8;
/** Above this, `set()` is the quicker. */
const MOST_BYTES_BY_HAND = 128;

/**
 * Copies inline payloads to an even word of a batch. `set()` into shared memory costs as much as three whole requests,
 * so an array that comes again and again, as a reused header does, is given a 64-bit view and copied through that.
 */
export class InlineCopier {
  private last: Uint8Array | undefined;
  private familiar: Uint8Array = new Uint8Array(0);
  private view: BigUint64Array = new BigUint64Array(0);

  /** Gives the number of bytes copied: none if the array is not the familiar one, or would pass the word `limit`. */
  copyFamiliar(bytes: Uint8Array, to: Allocation, word: number, limit: number): number {
    if (bytes !== this.familiar) return 0;
    const { view } = this;
    const { length } = bytes;
    const count = length >> 3;
    // Its buffer may have been resized or detached since.
    if (count !== view.length || word + 2 * count >= limit) return 0;
    const { longs } = to;
    const first = word >> 1;
    for (let long = 0; long < count; long++) longs[first + long] = view[long] as bigint;
    for (let byte = count << 3; byte < length; byte++) to.bytes[4 * word + byte] = bytes[byte] as number;
    return length;
  }

  copy(bytes: Uint8Array, to: Allocation, word: number): void {
    to.bytes.set(bytes, word * Int32Array.BYTES_PER_ELEMENT);
    if (bytes === this.last && bytes.length <= MOST_BYTES_BY_HAND && bytes.byteOffset % LONG_BYTES === 0) {
      this.view = new BigUint64Array(bytes.buffer, bytes.byteOffset, Math.floor(bytes.length / LONG_BYTES));
      this.familiar = bytes;
    }
    this.last = bytes;
  }
}
