// Encoding a batch as records: WQEs that lie end to end, each after a header, as the addon hands them to libmlx5.

import { BLOCK_BYTES, MAX_WQE_BYTES, OCTOWORD_BYTES } from '../format/field.js';
import { Block, WORD_BYTES, wordIndexes } from '../sandbox/allocation.js';
import { QueueContext } from '../sandbox/queue-context.js';
import { queueExports } from '../sandbox/queue-exports.js';
import { PostStatus, queueRecords, RECORD_HEADER_BYTES } from '../sandbox/queue-records.js';
import { Wqe } from '../wqe/wqe.js';
import { MAX_31_BITS, wholeNumber } from './arguments.js';

/** What a queue pair can post with one call into the sandbox. */
export interface Postable {
  readonly isEmpty: boolean;
  /** @internal No fewer blocks than it takes. */
  readonly mostBlocks: number;
  /** @internal Gives a `PostStatus`. */
  encodeInto(sink: number, context: number, options: number): number;
}

export const SinkWord = wordIndexes(queueRecords.Sink);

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
  return new RangeError(`request ${queueExports().refusedRequest()} of the batch ${REFUSALS[status]}`);
}

/** One area for each thread, which every post reuses. */
export class RecordSink {
  static #shared: RecordSink | undefined;
  readonly #sink = new Block(Math.ceil(queueRecords.Sink.size / ID_BYTES) * ID_BYTES);
  #records = new Block(RECORD_STRIDE);

  static shared(): RecordSink {
    RecordSink.#shared ??= new RecordSink();
    return RecordSink.#shared;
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
    const { words } = this.#sink;
    const blocks = this.#records.address + RECORD_HEADER_BYTES;
    words[SinkWord.producer] = 0;
    words[SinkWord.capacity] = capacity;
    words[SinkWord.mask] = MAX_31_BITS;
    words[SinkWord.blocks] = blocks;
    words[SinkWord.blockStride] = RECORD_STRIDE;
    words[SinkWord.ids] = blocks - ID_BYTES;
    words[SinkWord.idStride] = RECORD_STRIDE;
    words[SinkWord.qpn] = qpn;
    words[SinkWord.forcedFlags] = forcedFlags;
    return batch.encodeInto(this.#sink.address, context, options);
  }

  /** How many requests the last `encode()` took. */
  get count(): number {
    return this.#sink.words[SinkWord.lastCount] as number;
  }

  /** Writes the headers, and gives the size of all the records. */
  frame(): number {
    return queueExports().frameRecords(this.#sink.address);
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
  const sink = RecordSink.shared();
  const status = sink.encode(batch, wholeNumber('qpn', qpn, 0, MAX_QPN), 0, anyConnectedQueue.address, 0);
  if (status !== PostStatus.posted) throw misuseError(status);
  return sink.wqes(sink.frame());
}
