import { sandbox } from '../sandbox.js';

/** A doorbell record gets a cache line to itself, since the card reads it. */
const CACHE_LINE_BYTES = 64;

let inCreation: RingMemory | undefined;

/** The sandbox memory of one direct queue. It must be released only once the card has stopped using the queue. */
export class RingMemory {
  readonly #addresses: number[] = [];

  /** libmlx5 calls this during `during()`, and takes 0 as having run out of memory. */
  static allocateForLibrary(size: number, alignment: number): number {
    try {
      return inCreation?.allocate(size, alignment) ?? 0;
    } catch {
      return 0;
    }
  }

  /** Runs `create`, and owns what libmlx5 allocates meanwhile. Everything is released if it throws. */
  during<Created>(create: () => Created): Created {
    inCreation = this;
    try {
      return create();
    } catch (error) {
      this.release();
      throw error;
    } finally {
      inCreation = undefined;
    }
  }

  allocate(size: number, alignment = 0): number {
    const address = sandbox().allocate(Math.max(size, CACHE_LINE_BYTES), Math.max(alignment, CACHE_LINE_BYTES));
    this.#addresses.push(address);
    return address;
  }

  release(): void {
    for (const address of this.#addresses.splice(0)) sandbox().release(address);
  }
}
