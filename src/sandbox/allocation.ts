import type { RecordLayout } from './records.js';
import { sandbox } from './sandbox.js';

const CACHE_LINE_BYTES = 64;
export const WORD_BYTES = 4;

const unreachable = new FinalizationRegistry<number>((address) => sandbox().release(address));

/** Zeroed sandbox memory that goes back when this object is collected. Its views outlive the memory's growth. */
export class Block {
  readonly address: number;
  readonly words: Int32Array;
  readonly bytes: Uint8Array;
  readonly longs: BigUint64Array;

  constructor(size: number) {
    const box = sandbox();
    this.address = box.allocate(size, CACHE_LINE_BYTES);
    const { buffer } = box.memory;
    this.bytes = new Uint8Array(buffer, this.address, size);
    this.words = new Int32Array(buffer, this.address, size / WORD_BYTES);
    this.longs = new BigUint64Array(buffer, this.address, size / BigUint64Array.BYTES_PER_ELEMENT);
    unreachable.register(this, this.address, this);
  }

  /** A larger block with the same contents, in place of this one. */
  grownTo(size: number): Block {
    const larger = new Block(size);
    larger.bytes.set(this.bytes);
    unreachable.unregister(this);
    sandbox().release(this.address);
    return larger;
  }
}

/** The places of a record's members in an Int32Array. */
export function wordIndexes<Member extends string>({ offsets }: RecordLayout<Member>): Record<Member, number> {
  const entries = Object.entries<number>(offsets).map(([name, offset]) => [name, offset / WORD_BYTES]);
  return Object.fromEntries(entries);
}
