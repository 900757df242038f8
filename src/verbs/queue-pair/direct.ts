import { integer, MAX_I32, MAX_U32, requireList, unsigned64 } from '../../base/values.js';
import { Batch } from '../../batch/batch.js';
import { MAX_RING_BLOCKS, type Postable, QueueWord } from '../../batch/records.js';
import { BLOCK_BYTES } from '../../format/field.js';
import { WORD_BYTES } from '../../sandbox/records/layout.js';
import { MAX_WQE_BLOCKS, PostOption, PostStatus, queueRecords } from '../../sandbox/records/queue.js';
import { sandbox } from '../../sandbox/sandbox.js';
import { type Sge, Wqe } from '../../wqe/index.js';
import { explaining, QueueFullError } from '../native/errors.js';
import type { ProtectionDomain } from '../memory/protection-domain.js';
import { addon } from '../native/addon.js';
import type { CreatedQp, Handle } from '../native/calls.js';
import { type DirectCalls, type QueueRings, ringDomainOf, withRings } from '../memory/ring-domain.js';
import { postOptionBits, refusalOf } from './batches.js';
import { explainQpRefusal, nativeQpOptions, type QueuePairSettings } from './options.js';
import { QueuePair } from './queue-pair.js';
import type { PostOptions, RawPostOptions, RawWqe, ReceiveOptions, Request } from '../request/types.js';
import type { QueuePairState } from './state.js';
import { DirectCompletionQueue } from '../completion/direct.js';
import { RequestEncoder } from '../direct/requests.js';

const COUNTER_MASK = 0xffff;
const ID_BYTES = 8;
const LAST_COUNT = QueueWord.lastCount;

export interface DirectRawOptions extends RawPostOptions {
  /** Leaves `wqe_index` as it is given. */
  readonly keepIndex?: boolean;
  /** How far the producer counter moves. By default it is what ds says, and at least 1. */
  readonly blocks?: number;
}

let sharedBatch: Batch | undefined;

/** For requests that do not come in a batch of their own. */
function emptyBatch(): Batch {
  sharedBatch ??= new Batch();
  return sharedBatch.clear();
}

function requireDirectSettings({ sendCq, recvCq, srq, scatterToCqe, maxSendWr, transport }: QueuePairSettings): void {
  if (maxSendWr === 0) throw new RangeError(`${transport} has no send ring, so it cannot be direct`);
  if (srq) throw new RangeError('libmlx5 owns a shared receive queue, so a direct queue pair cannot use one');
  if (scatterToCqe)
    throw new RangeError('a direct queue pair cannot scatter to the CQE: the sandbox cannot reach its buffers');
  if (!(sendCq instanceof DirectCompletionQueue && recvCq instanceof DirectCompletionQueue)) {
    throw new RangeError('a direct queue pair needs completion queues that were created with direct: true');
  }
  if (process.env.MLX5_QP_SIGNATURE !== undefined) {
    throw new RangeError('a direct queue pair does not sign its WQEs, so MLX5_QP_SIGNATURE must be unset');
  }
}

/** A queue pair whose rings lie in the sandbox's memory and are written there. libmlx5 refuses to post to it. */
export class DirectQueuePair extends QueuePair {
  readonly #sink: number;
  readonly #record: Int32Array;
  readonly doorbell: Handle;
  readonly #cqs: ReadonlySet<DirectCompletionQueue>;
  readonly #requests = new RequestEncoder(this);
  readonly #ringSend = addon<DirectCalls>().ringSend;
  #maySend = false;
  #mayReceive = false;

  static create(pd: ProtectionDomain, settings: QueuePairSettings): DirectQueuePair {
    requireDirectSettings(settings);
    const domain = ringDomainOf(pd);
    const { created, blocks } = explaining(
      () => withRings(() => addon().createQp(domain, nativeQpOptions(settings))),
      (error) => explainQpRefusal(pd.device, settings, error),
    );
    const qp = new DirectQueuePair(pd, created, settings, blocks);
    if (qp.caps.ringBlocks <= MAX_RING_BLOCKS) return qp;
    qp.close();
    throw new RangeError(`a direct send ring has at most ${MAX_RING_BLOCKS} blocks; lower maxSendWr`);
  }

  private constructor(
    pd: ProtectionDomain,
    created: CreatedQp,
    settings: QueuePairSettings,
    blocks: readonly number[],
  ) {
    super(pd, created, settings);
    for (const block of blocks) this.holdBlock(block);
    const sink = sandbox().allocate(queueRecords.QueueState.size, BLOCK_BYTES);
    this.hold(detachment(sink));
    this.#sink = sink;
    this.#record = new Int32Array(sandbox().memory.buffer, sink, queueRecords.QueueState.size / WORD_BYTES);
    this.#cqs = new Set([settings.sendCq, settings.recvCq] as DirectCompletionQueue[]);
    const rings = addon<DirectCalls>().openDoorbell(this.handle, sink);
    this.doorbell = rings.handle;
    this.#describeRings(rings);
    sandbox().exports.attachQueue(sink);
  }

  /** In blocks of 64 bytes, out of `caps.ringBlocks`. */
  override get outstanding(): number {
    return (this.producerIndex - (this.#record[QueueWord.consumer] as number)) & COUNTER_MASK;
  }

  /** The index that the next WQE gets. */
  get producerIndex(): number {
    if (this.closed) throw this.closedError();
    return (this.#record[QueueWord.producer] as number) & COUNTER_MASK;
  }

  /** Of its `QueueState` record. */
  get sinkAddress(): number {
    return this.#sink;
  }

  override postRaw(wqe: RawWqe, options?: DirectRawOptions): void {
    const blocks = options?.blocks === undefined ? 0 : integer('blocks', options.blocks, 1, MAX_WQE_BLOCKS);
    const bits = postOptionBits(options) | (options?.keepIndex ? PostOption.keepIndex : 0);
    this.postBatch(emptyBatch().addBlocks(wqe, options?.id ?? 0, blocks), bits);
  }

  override postRecv(data: readonly Sge[], options?: ReceiveOptions): void {
    if (!this.#mayReceive) throw this.#notReady('init state before it takes receives');
    if (this.caps.maxRecvWr === 0) throw new RangeError('this queue pair has no receive queue');
    const id = integer('id', options?.id ?? 0, 0, Number.MAX_SAFE_INTEGER);
    integer('the number of buffers', requireList('data', data).length, 0, this.caps.maxRecvSge);
    const exports = sandbox().exports;
    let count = 0;
    for (const { address, length, lkey } of data) {
      const start = unsigned64("a buffer's address", address);
      const key = integer("a buffer's lkey", lkey, 0, MAX_U32);
      // The card would read a length of 0 as 2 GiB.
      if (integer("a buffer's length", length, 0, MAX_I32) > 0) exports.setReceiveBuffer(count++, length, key, start);
    }
    if (exports.postReceive(this.#sink, count, id) !== PostStatus.posted) {
      throw new QueueFullError(`the receive queue is full: it holds ${this.caps.maxRecvWr} requests`);
    }
    addon<DirectCalls>().ringReceive(this.doorbell);
  }

  protected override onStateChange(state: QueuePairState): void {
    this.#mayReceive = state !== 'reset';
    this.#maySend = state === 'rts' || (this.#maySend && state !== 'reset');
    if (state !== 'reset') return;
    this.#dropCompletions();
    this.#requests.reset();
    for (const counter of ['producer', 'consumer', 'receiveProducer', 'receiveConsumer'] as const) {
      this.#record[QueueWord[counter]] = 0;
    }
  }

  protected override onClosed(): void {
    super.onClosed();
    this.#maySend = false;
    this.#mayReceive = false;
    this.#dropCompletions();
  }

  protected override postBatch(batch: Postable, options: number): void {
    if (!this.#maySend) throw this.#notReady('rts state before it sends');
    if (batch.isEmpty) return;
    const status = batch.encodeInto(this.#sink, this.context.address, options);
    if (status !== PostStatus.posted) throw status === PostStatus.full ? this.#noRoom() : refusalOf(status);
    // A batch may hold only a series that nothing was added to.
    if (this.#record[LAST_COUNT] !== 0) this.#ringSend(this.doorbell);
  }

  protected override postList(requests: readonly Request[], options: PostOptions | undefined): void {
    if (!this.#maySend) throw this.#notReady('rts state before it sends');
    const batch = emptyBatch();
    this.#requests.allOrNothing(() => {
      for (const request of requireList('requests', requests)) {
        if (request instanceof Wqe || request instanceof Uint8Array) batch.add(request);
        else batch.add(request?.op === 'raw' ? request.wqe : this.#requests.encode(request), request.id);
      }
      this.postBatch(batch, postOptionBits(options));
    });
  }

  #describeRings(rings: QueueRings): void {
    const idTable = (entries: number): number => this.holdBlock(sandbox().allocate(Math.max(entries, 1) * ID_BYTES));
    const [sendCq, recvCq = sendCq] = this.#cqs;
    const members: Partial<typeof QueueWord> = {
      capacity: rings.sendBlocks,
      mask: rings.sendBlocks - 1,
      blocks: rings.sendRing,
      blockStride: BLOCK_BYTES,
      blocksEnd: rings.sendRing + rings.sendBlocks * BLOCK_BYTES,
      ids: idTable(rings.sendBlocks),
      idStride: ID_BYTES,
      qpn: this.number,
      forcedFlags: this.forcedFlags,
      receiveRing: rings.receiveRing,
      receiveEntries: rings.receiveEntries,
      receiveStride: rings.receiveStride,
      receiveIds: idTable(rings.receiveEntries),
      sendCq: sendCq?.address,
      receiveCq: recvCq?.address,
    };
    for (const [name, value] of Object.entries(members))
      this.#record[QueueWord[name as keyof typeof QueueWord]] = value;
  }

  /** libmlx5 does this for its own queues, but leaves alone a ring that it has handed over. */
  #dropCompletions(): void {
    for (const cq of this.#cqs) sandbox().exports.dropCompletions(cq.address, this.number);
  }

  #notReady(need: string): Error {
    return this.closed
      ? this.closedError()
      : new RangeError(`the queue pair is not connected: it must reach the ${need}`);
  }

  #noRoom(): Error {
    const { ringBlocks } = this.caps;
    const request = `request ${sandbox().exports.refusedRequest()} of the batch does not fit`;
    if (this.outstanding === 0)
      return new RangeError(`${request} even in the empty ring of ${ringBlocks} blocks; raise maxSendWr`);
    const advice = 'Only polling the completion of a signalled request frees any';
    return new QueueFullError(
      `the send queue is full: ${request}, with ${this.outstanding} of ${ringBlocks} blocks in use. ${advice}`,
    );
  }
}

/** Made apart from the queue pair, which it must not keep alive. */
function detachment(sink: number): { release(): void } {
  return {
    release: () => {
      sandbox().exports.detachQueue(sink);
      sandbox().release(sink);
    },
  };
}
