import { WORD_BYTES } from './records/layout.js';
import { sandbox } from './sandbox.js';

const CACHE_LINE_BYTES = 64;

const unreachable = new FinalizationRegistry<number>((address) => sandbox().release(address));

/** Zeroed sandbox memory that goes back on `release()`, or when this object is collected. Its views outlive the memory's growth. */
export class Allocation {
  readonly address: number;
  readonly words: Int32Array;
  readonly bytes: Uint8Array;
  readonly longs: BigUint64Array;

  constructor(size: number) {
    const box = sandbox();
    this.address = box.allocate(size, CACHE_LINE_BYTES);
    const { buffer } = box.memory;
    this.bytes = new Uint8Array(buffer, this.address, size);
    this.words = new Int32Array(buffer, this.address, Math.floor(size / WORD_BYTES));
    this.longs = new BigUint64Array(buffer, this.address, Math.floor(size / BigUint64Array.BYTES_PER_ELEMENT));
    unreachable.register(this, this.address, this);
  }

  /** A larger one with the same contents, in place of this one. */
  grownTo(size: number): Allocation {
    const larger = new Allocation(size);
    larger.bytes.set(this.bytes);
    this.release();
    return larger;
  }

  release(): void {
    if (unreachable.unregister(this)) sandbox().release(this.address);
  }
}

/** Gives a function that puts a stretch of the sandbox's memory back as it is now. */
export function snapshot(address: number, size: number): () => void {
  const copy = new Allocation(size);
  sandbox().bytes.copyWithin(copy.address, address, address + size);
  return () => sandbox().bytes.copyWithin(address, copy.address, copy.address + size);
}
