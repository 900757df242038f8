// A send ring with no device behind it, between guard bytes.

import { onTestFinished } from 'vitest';
import { wordIndexes } from '../../src/sandbox/records/layout.js';
import { PostOption, queueRecords } from '../../src/sandbox/records/queue.js';
import { sandbox } from '../../src/sandbox/sandbox.js';

const QueueWord = wordIndexes(queueRecords.QueueState);
export const QPN = 0x1a4;
export const BLOCK = 64;
const GUARD_BYTES = 1024;
const GUARD = 0xa5;

/** Sandbox memory that nothing should reach beyond. It starts full of the guard pattern too. */
export class Guarded {
  readonly address: number;

  constructor(readonly size: number) {
    const start = sandbox().allocate(size + 2 * GUARD_BYTES, BLOCK);
    onTestFinished(() => sandbox().release(start));
    sandbox().bytes.fill(GUARD, start, start + size + 2 * GUARD_BYTES);
    this.address = start + GUARD_BYTES;
  }

  get bytes() {
    return sandbox().bytes.subarray(this.address, this.address + this.size);
  }

  get isIntact() {
    const guardAt = (at: number) => sandbox().bytes.subarray(at, at + GUARD_BYTES);
    return [this.address - GUARD_BYTES, this.address + this.size].every((at) =>
      guardAt(at).every((byte) => byte === GUARD),
    );
  }
}

export class TestRing {
  readonly state = new Guarded(queueRecords.QueueState.size);
  readonly ring: Guarded;
  readonly ids: Guarded;

  constructor(readonly capacity: number) {
    this.ring = new Guarded(capacity * BLOCK);
    this.ids = new Guarded(capacity * 8);
    this.state.bytes.fill(0);
    const blocks = this.ring.address;
    this.set({ capacity, mask: capacity - 1, blocks, blockStride: BLOCK, blocksEnd: blocks + this.ring.size });
    this.set({ ids: this.ids.address, idStride: 8, qpn: QPN });
  }

  set(members: Partial<typeof QueueWord>) {
    for (const [name, value] of Object.entries(members))
      sandbox().words[this.state.address / 4 + QueueWord[name]] = value;
  }

  get(name: keyof typeof QueueWord) {
    return sandbox().words[this.state.address / 4 + QueueWord[name]] >>> 0;
  }

  post(batch, context, options: number = PostOption.validate) {
    return (batch.entries ?? batch).encodeInto(this.state.address, context.address, options);
  }

  /** `length` bytes from the block with this counter, as the card would fetch them. */
  hexAt(counter: number, length: number) {
    const { bytes, size } = this.ring;
    const start = (counter % this.capacity) * BLOCK;
    return Buffer.from(Array.from({ length }, (_, offset) => bytes[(start + offset) % size])).toString('hex');
  }

  idAt(counter: number) {
    return Number(BigInt.asUintN(56, sandbox().longs[this.ids.address / 8 + (counter % this.capacity)]));
  }

  get isIntact() {
    return this.state.isIntact && this.ring.isIntact && this.ids.isIntact;
  }
}
