import type { BatchMemory } from './memory.js';

const LONG_BYTES = 8;
/** Above this, `set()` is the quicker. */
const MOST_CACHED_BYTES = 128;
const NO_BYTES = new Uint8Array(0);
const NO_LONGS = new BigUint64Array(0);

/**
 * Copies inline payloads to an even word of a batch. `set()` into shared memory costs as much as two whole requests,
 * so an array that comes again and again, as a reused header does, is given a 64-bit view and copied through that.
 */
export class InlineCopier {
  private last: Uint8Array | undefined;
  private cached: Uint8Array | undefined;
  /** Our own views of the cached array, whose lengths no getter can change. Both are 0 once it is detached. */
  private bytes: Uint8Array = NO_BYTES;
  private longs: BigUint64Array = NO_LONGS;

  /** Gives the number of bytes copied: none if the array is not the cached one, or would pass the word `limit`. */
  copyCached(payload: Uint8Array, to: BatchMemory, word: number, limit: number): number {
    const { bytes, longs } = this;
    const { length } = bytes;
    const count = length >> 3;
    if (payload !== this.cached || word + 2 * count >= limit) return 0;
    const target = to.longs;
    const first = word >> 1;
    for (let long = 0; long < count; long++) target[first + long] = longs[long] as bigint;
    if ((length & 7) !== 0) this.copyTail(to, word);
    return length;
  }

  /** Call it with each array that is copied another way. */
  notice(payload: Uint8Array, length: number): void {
    const isRepeated = payload === this.last;
    this.last = payload;
    if (!isRepeated || length > MOST_CACHED_BYTES) return;
    const { buffer, byteOffset } = payload;
    const { resizable, growable } = buffer as { resizable?: boolean; growable?: boolean };
    if (resizable || growable || byteOffset % LONG_BYTES !== 0) return;
    this.bytes = new Uint8Array(buffer, byteOffset, length);
    this.longs = new BigUint64Array(buffer, byteOffset, length >> 3);
    this.cached = payload;
  }

  private copyTail(to: BatchMemory, word: number): void {
    const { bytes } = this;
    for (let byte = bytes.length & ~7; byte < bytes.length; byte++) to.bytes[4 * word + byte] = bytes[byte] as number;
  }
}
