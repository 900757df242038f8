// Encoding a batch as records: WQEs that lie end to end, each after a header, as the addon hands them to libmlx5.

import { MAX_I32 } from '../../base/values.js';
import { BLOCK_BYTES } from '../../format/field.js';
import { claimedBytes } from '../../format/ring.js';
import type { PostCall } from '../addon/writer.js';
import { Allocation } from '../allocation.js';
import type { QueueContext } from '../queue-context.js';
import { WORD_BYTES, wordIndexes } from '../records/layout.js';
import { queueRecords, RECORD_HEADER_BYTES } from '../records/queue.js';
import { sandbox } from '../sandbox.js';

/** What a queue pair can post with one call into the sandbox. */
export interface Postable {
  /** No fewer blocks than it takes. */
  readonly mostBlocks: number;
  /** Gives a `PostStatus`. */
  encodeInto(queue: number, context: number, options: number): number;
}

const QueueWord = wordIndexes(queueRecords.QueueState);

/** The card counts blocks in 16 bits, and half of that range tells a full ring from an empty one. */
export const MAX_RING_BLOCKS = 2 ** 15;

const RECORD_STRIDE = RECORD_HEADER_BYTES + BLOCK_BYTES;
const ID_BYTES = 8;

/** One area for each thread, which every post reuses. */
export class RecordQueue {
  static #shared: RecordQueue | undefined;
  readonly #queue = new Allocation(Math.ceil(queueRecords.QueueState.size / ID_BYTES) * ID_BYTES);
  #records = new Allocation(RECORD_STRIDE);

  static shared(): RecordQueue {
    RecordQueue.#shared ??= new RecordQueue();
    return RecordQueue.#shared;
  }

  /** Gives a `PostStatus`. After `posted`, call `post()` or `wqes()`. */
  encode(batch: Postable, qpn: number, forcedFlags: number, context: QueueContext, options: number): number {
    const capacity = Math.min(batch.mostBlocks, MAX_RING_BLOCKS);
    if (capacity * RECORD_STRIDE > this.#records.bytes.length) {
      this.#records = this.#records.grownTo(2 * capacity * RECORD_STRIDE);
    }
    const { words } = this.#queue;
    const blocks = this.#records.address + RECORD_HEADER_BYTES;
    words[QueueWord.producer] = 0;
    words[QueueWord.capacity] = capacity;
    words[QueueWord.mask] = MAX_I32;
    words[QueueWord.blocks] = blocks;
    words[QueueWord.blockStride] = RECORD_STRIDE;
    words[QueueWord.ids] = blocks - ID_BYTES;
    words[QueueWord.idStride] = RECORD_STRIDE;
    words[QueueWord.qpn] = qpn;
    words[QueueWord.forcedFlags] = forcedFlags;
    return batch.encodeInto(this.#queue.address, context.address, options);
  }

  /** How many requests the last `encode()` took. */
  get count(): number {
    return this.#queue.words[QueueWord.lastCount] as number;
  }

  post(call: PostCall, queue: number): void {
    call(queue, this.#records.address, sandbox().exports.frameRecords(this.#queue.address));
  }

  /** Copies of the WQEs. */
  wqes(): Uint8Array[] {
    const size = sandbox().exports.frameRecords(this.#queue.address);
    const { bytes, words } = this.#records;
    const found: Uint8Array[] = [];
    for (let at = 0; at < size; at += words[at / WORD_BYTES] as number) {
      const start = at + RECORD_HEADER_BYTES;
      found.push(bytes.slice(start, start + claimedBytes(bytes, start)));
    }
    return found;
  }
}
