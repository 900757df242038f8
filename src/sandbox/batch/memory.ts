import { sandbox } from '../sandbox.js';

const CACHE_LINE_BYTES = 64;
const MOST_RESIDENT_BYTES = 64 << 20;

/** The oldest first. */
const residents = new Set<BatchMemory>();
let residentBytes = 0;

/**
 * The memory of a batch. The sandbox keeps only so much of it, and moves the oldest out to ordinary arrays until they
 * are posted again. So a dropped batch is plain garbage, and needs no finalizer, which would wait for the event loop.
 */
export class BatchMemory {
  /** 0 while it is outside the sandbox. */
  address = 0;
  declare bytes: Uint8Array;
  declare words: Int32Array;
  declare unsignedWords: Uint32Array;
  declare longs: BigUint64Array;
  readonly #onMove: () => void;
  readonly #usedBytes: () => number;

  /**
   * `onMove` hears that the views have been replaced, which any other batch can cause by being made, grown or posted.
   * A move out of the sandbox keeps only `usedBytes()`.
   */
  constructor(size: number, onMove: () => void, usedBytes: () => number) {
    this.#enter(size);
    this.#onMove = onMove;
    this.#usedBytes = usedBytes;
  }

  /** Gives its address. */
  enter(): number {
    if (this.address === 0) this.resize(this.bytes.length);
    return this.address;
  }

  /** Keeps the contents, and ends inside the sandbox. */
  resize(size: number): void {
    const contents = new Uint8Array(this.bytes);
    this.#enter(size);
    this.bytes.set(contents);
    this.#onMove();
  }

  leave(): void {
    const size = Math.min(this.#usedBytes(), this.bytes.length);
    const { buffer } = new Uint8Array(this.bytes.subarray(0, size));
    this.#release();
    this.#view(buffer, 0, size);
    this.#onMove();
  }

  #enter(size: number): void {
    if (residentBytes + size > MOST_RESIDENT_BYTES) {
      for (const oldest of residents) {
        if (residentBytes <= MOST_RESIDENT_BYTES / 2) break;
        oldest.leave();
      }
    }
    const address = sandbox().allocate(size, CACHE_LINE_BYTES);
    this.#release();
    this.address = address;
    this.#view(sandbox().memory.buffer, address, size);
    residents.add(this);
    residentBytes += size;
  }

  #release(): void {
    if (!residents.delete(this)) return;
    sandbox().release(this.address);
    residentBytes -= this.bytes.length;
    this.address = 0;
  }

  #view(buffer: ArrayBufferLike, start: number, size: number): void {
    this.bytes = new Uint8Array(buffer, start, size);
    this.words = new Int32Array(buffer, start, size / Int32Array.BYTES_PER_ELEMENT);
    this.unsignedWords = new Uint32Array(buffer, start, this.words.length);
    this.longs = new BigUint64Array(buffer, start, size / BigUint64Array.BYTES_PER_ELEMENT);
  }
}
