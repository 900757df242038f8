import { BLOCK_BYTES } from '../../format/field.js';
import type { Postable } from '../batch/record-queue.js';
import type { QueueContext } from '../queue-context.js';
import { WORD_BYTES, wordIndexes } from '../records/layout.js';
import { PostStatus, queueRecords } from '../records/queue.js';
import { sandbox } from '../sandbox.js';
import type { CompletionRing } from './completion-ring.js';
import type { RingMemory } from './memory.js';

const Word = wordIndexes(queueRecords.QueueState);
const LAST_COUNT = Word.lastCount;
const COUNTER_MASK = 0xffff;
const ID_BYTES = 8;

/** Where libmlx5 has put a queue pair's rings. */
export interface WorkRingPlaces {
  readonly sendRing: number;
  readonly sendBlocks: number;
  readonly receiveRing: number;
  readonly receiveEntries: number;
  readonly receiveStride: number;
}

interface Owner {
  readonly qpn: number;
  /** The fm_ce_se bits that every request of a Batch gets. */
  readonly forcedFlags: number;
  readonly sendCq: CompletionRing;
  readonly receiveCq: CompletionRing;
}

/** The send and receive rings of a direct queue pair, which the sandbox writes. */
export class WorkRings {
  /** Of its `QueueState`, whose first members tell the addon what to write to the doorbell. */
  declare readonly address: number;
  readonly #state: Int32Array;
  #owner: Owner | undefined;

  constructor(private readonly memory: RingMemory) {
    const { size } = queueRecords.QueueState;
    this.address = memory.allocate(size);
    this.#state = new Int32Array(sandbox().memory.buffer, this.address, size / WORD_BYTES);
  }

  /** Has the addon `open` the queue pair's doorbell. From then on, the completion rings credit its CQEs to these rings. */
  attach<Places extends WorkRingPlaces>(
    open: (queue: number, address: number) => Places,
    queue: number,
    owner: Owner,
  ): Places {
    const places = open(queue, this.address);
    const members: Partial<typeof Word> = {
      capacity: places.sendBlocks,
      mask: places.sendBlocks - 1,
      blocks: places.sendRing,
      blockStride: BLOCK_BYTES,
      blocksEnd: places.sendRing + places.sendBlocks * BLOCK_BYTES,
      ids: this.memory.allocate(places.sendBlocks * ID_BYTES),
      idStride: ID_BYTES,
      qpn: owner.qpn,
      forcedFlags: owner.forcedFlags,
      receiveRing: places.receiveRing,
      receiveEntries: places.receiveEntries,
      receiveStride: places.receiveStride,
      receiveIds: this.memory.allocate(places.receiveEntries * ID_BYTES),
      sendCq: owner.sendCq.address,
      receiveCq: owner.receiveCq.address,
    };
    for (const [name, value] of Object.entries(members)) this.#state[Word[name as keyof typeof Word]] = value;
    sandbox().exports.attachQueue(this.address);
    this.#owner = owner;
    return places;
  }

  /** In blocks, and in the 16 bits that the card counts. */
  get producer(): number {
    return (this.#state[Word.producer] as number) & COUNTER_MASK;
  }

  get outstandingBlocks(): number {
    return (this.producer - (this.#state[Word.consumer] as number)) & COUNTER_MASK;
  }

  /** How many requests the last `post()` wrote. */
  get lastCount(): number {
    return this.#state[LAST_COUNT] as number;
  }

  /** Gives a `PostStatus`. `options` are `PostOption` bits. */
  post(batch: Postable, context: QueueContext, options: number): number {
    return batch.encodeInto(this.address, context.address, options);
  }

  /** False when the ring is full. */
  postReceive(buffers: readonly { address: bigint; length: number; lkey: number }[], id: number): boolean {
    const { exports } = sandbox();
    let count = 0;
    // The card would read a length of 0 as 2 GiB.
    for (const { address, length, lkey } of buffers)
      if (length > 0) exports.setReceiveBuffer(count++, length, lkey, address);
    return exports.postReceive(this.address, count, id) === PostStatus.posted;
  }

  /** Empties both rings, and drops their completions: libmlx5 leaves alone a completion ring that it has handed over. */
  reset(): void {
    if (!this.#owner) return;
    const { qpn, sendCq, receiveCq } = this.#owner;
    for (const cq of new Set([sendCq, receiveCq])) sandbox().exports.dropCompletions(cq.address, qpn);
    for (const counter of [Word.producer, Word.consumer, Word.receiveProducer, Word.receiveConsumer]) {
      this.#state[counter] = 0;
    }
  }

  /** Must come before the release of its memory. */
  release(): void {
    if (this.#owner) sandbox().exports.detachQueue(this.address);
    this.#owner = undefined;
  }
}

/** The position in its batch of the last request that the sandbox refused. */
export function refusedRequest(): number {
  return sandbox().exports.refusedRequest();
}
