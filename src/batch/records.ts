// Encoding a batch as records: WQEs that lie end to end, each after a header, as the addon hands them to libmlx5.

import { integer, MAX_I32 } from '../base/values.js';
import { BLOCK_BYTES, MAX_WQE_BYTES, OCTOWORD_BYTES } from '../format/field.js';
import { Allocation } from '../sandbox/allocation.js';
import { QueueContext } from '../sandbox/queue-context.js';
import { WORD_BYTES, wordIndexes } from '../sandbox/records/layout.js';
import { PostStatus, queueRecords, RECORD_HEADER_BYTES } from '../sandbox/records/queue.js';
import { sandbox } from '../sandbox/sandbox.js';
import { Wqe } from '../wqe/wqe.js';

/** What a queue pair can post with one call into the sandbox. */
export interface Postable {
  readonly isEmpty: boolean;
  /** @internal No fewer blocks than it takes. */
  readonly mostBlocks: number;
  /** @internal Gives a `PostStatus`. */
  encodeInto(queue: number, context: number, options: number): number;
}

export const QueueWord = wordIndexes(queueRecords.QueueState);

/** The card counts blocks in 16 bits, and half of that range tells a full ring from an empty one. */
export const MAX_RING_BLOCKS = 2 ** 15;

const RECORD_STRIDE = RECORD_HEADER_BYTES + BLOCK_BYTES;
const ID_BYTES = 8;
const MAX_QPN = 0xff_ffff;

const REFUSALS: Readonly<Record<number, string>> = {
  [PostStatus.outsideLocalSpan]: 'has a buffer that runs past the end of its span',
  [PostStatus.outsideRemoteSpan]: 'runs past the end of its remote span',
  [PostStatus.tooLong]: `needs more than the ${MAX_WQE_BYTES} bytes that a WQE can have`,
  [PostStatus.strayBuffer]: 'is a buffer that follows no send(), write(), read() or atomic',
  [PostStatus.needsRoute]: 'has no route, which every transport but RC and UC needs; build its WQE and add() that',
  [PostStatus.unsafeForLibrary]: 'has ds 0, or fewer bytes than its ds claims, which libmlx5 cannot post safely',
  [PostStatus.full]: `lies beyond the ${MAX_RING_BLOCKS} blocks of the largest ring`,
};

/** The error for a status that needs no more than the request's position to explain. */
export function misuseError(status: number): RangeError {
  return new RangeError(`request ${sandbox().exports.refusedRequest()} of the batch ${REFUSALS[status]}`);
}

/** One area for each thread, which every post reuses. */
export class RecordQueue {
  static #shared: RecordQueue | undefined;
  readonly #queue = new Allocation(Math.ceil(queueRecords.QueueState.size / ID_BYTES) * ID_BYTES);
  #records = new Allocation(RECORD_STRIDE);

  static shared(): RecordQueue {
    RecordQueue.#shared ??= new RecordQueue();
    return RecordQueue.#shared;
  }

  get address(): number {
    return this.#records.address;
  }

  /** Gives a `PostStatus`. After `posted`, call `frame()`. */
  encode(batch: Postable, qpn: number, forcedFlags: number, context: number, options: number): number {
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
    return batch.encodeInto(this.#queue.address, context, options);
  }

  /** How many requests the last `encode()` took. */
  get count(): number {
    return this.#queue.words[QueueWord.lastCount] as number;
  }

  /** Writes the headers, and gives the size of all the records. */
  frame(): number {
    return sandbox().exports.frameRecords(this.#queue.address);
  }

  /** Copies of the WQEs in framed records of that size. */
  wqes(size: number): Wqe[] {
    const { bytes, words } = this.#records;
    const found: Wqe[] = [];
    for (let at = 0; at < size; at += words[at / WORD_BYTES] as number) {
      const start = at + RECORD_HEADER_BYTES;
      const { ds } = Wqe.from(bytes.slice(start, start + OCTOWORD_BYTES));
      found.push(Wqe.from(bytes.slice(start, start + ds * OCTOWORD_BYTES)));
    }
    return found;
  }
}

let anyConnectedQueue: QueueContext | undefined;

export function encodeToWqes(batch: Postable, qpn: number): Wqe[] {
  anyConnectedQueue ??= new QueueContext({ transport: 'rc' });
  const queue = RecordQueue.shared();
  const status = queue.encode(batch, integer('qpn', qpn, 0, MAX_QPN), 0, anyConnectedQueue.address, 0);
  if (status !== PostStatus.posted) throw misuseError(status);
  return queue.wqes(queue.frame());
}
