import { integer } from '../../base/values.js';
import { Batch } from '../../batch/batch.js';
import { MAX_RING_BLOCKS, type Postable } from '../../sandbox/batch/record-queue.js';
import { MAX_WQE_BLOCKS, PostOption, PostStatus } from '../../sandbox/records/queue.js';
import { RingMemory } from '../../sandbox/rings/memory.js';
import { refusedRequest, WorkRings } from '../../sandbox/rings/work-rings.js';
import { DirectCompletionQueue } from '../completion/direct.js';
import type { ProtectionDomain } from '../memory/protection-domain.js';
import { ringDomainOf } from '../memory/ring-domain.js';
import { addon } from '../native/addon.js';
import type { CreatedQp, Handle } from '../native/calls.js';
import { ringSend } from '../native/doorbell.js';
import { QueueFullError } from '../native/errors.js';
import { buildWqe, type CheckedRaw, type CheckedRequest } from '../request/check.js';
import type { RawPostOptions, RawWqe } from '../request/types.js';
import { type CheckedReceive, idOf, rawOf } from '../request/values.js';
import { createNativeQp, type QueuePairSettings } from './options.js';
import { QueuePair, refusalOf } from './queue-pair.js';
import type { QueuePairState } from './state.js';

// V8 folds a module's own constant, where it would load an import.
const POSTED = PostStatus.posted;

let sharedBatch: Batch | undefined;

/** For requests that do not come in a batch of their own. */
function emptyBatch(): Batch {
  sharedBatch ??= new Batch();
  return sharedBatch.clear();
}

function completionRingsOf({ sendCq, recvCq, srq, scatterToCqe, maxSendWr, transport }: QueuePairSettings) {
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
  return { sendCq: sendCq.ring, receiveCq: recvCq.ring };
}

/** A queue pair whose rings lie in the sandbox's memory and are written there. libmlx5 refuses to post to it. */
export class DirectQueuePair extends QueuePair {
  readonly rings: WorkRings;
  declare readonly doorbell: Handle;
  #maySend = false;
  #mayReceive = false;

  static create(pd: ProtectionDomain, settings: QueuePairSettings): DirectQueuePair {
    const completionRings = completionRingsOf(settings);
    const memory = new RingMemory();
    return memory.during(() =>
      createNativeQp(pd.device, ringDomainOf(pd), settings, (created) => {
        if (created.caps.ringBlocks <= MAX_RING_BLOCKS)
          return new DirectQueuePair(pd, created, settings, memory, completionRings);
        throw new RangeError(`a direct send ring has at most ${MAX_RING_BLOCKS} blocks; lower maxSendWr`);
      }),
    );
  }

  private constructor(
    pd: ProtectionDomain,
    created: CreatedQp,
    settings: QueuePairSettings,
    memory: RingMemory,
    completionRings: ReturnType<typeof completionRingsOf>,
  ) {
    const rings = new WorkRings(memory);
    super(pd, created, settings);
    this.rings = this.hold(rings);
    this.hold(memory);
    const owner = { qpn: this.number, forcedFlags: this.forcedFlags, ...completionRings };
    this.doorbell = rings.attach(addon().openDoorbell, this.handle, owner).handle;
  }

  /** In blocks of 64 bytes, out of `caps.ringBlocks`. */
  get outstanding(): number {
    if (this.closed) throw this.closedError();
    return this.rings.outstandingBlocks;
  }

  override get producerIndex(): number {
    if (this.closed) throw this.closedError();
    return this.rings.producer;
  }

  postRaw(wqe: RawWqe, options?: RawPostOptions): void {
    const { id, validate, keepIndex, blocks } = options ?? {};
    const checked = rawOf(wqe);
    if (validate !== false) this.requireOwnTransport(checked, 0);
    const blockCount = blocks === undefined ? 0 : integer('blocks', blocks, 1, MAX_WQE_BLOCKS);
    const bits = (validate === false ? 0 : PostOption.validate) | (keepIndex ? PostOption.keepIndex : 0);
    this.postBatch(emptyBatch().addBlocks(checked, idOf(id), blockCount), bits);
  }

  protected postBatch(batch: Postable, options: number): void {
    if (this.#maySend !== true) throw this.#notReady('rts state before it sends');
    const { rings } = this;
    const status = rings.post(batch, this.context, options);
    if (status !== POSTED) throw this.#refusal(status);
    if (rings.lastCount !== 0) ringSend(this.doorbell);
  }

  protected postChecked(requests: readonly (CheckedRequest | CheckedRaw)[], validates: boolean): void {
    const batch = emptyBatch();
    for (const request of requests) batch.add('wqe' in request ? request.wqe : buildWqe(request, this), request.id);
    this.postBatch(batch, validates ? PostOption.validate : 0);
  }

  protected postReceive({ entries, id }: CheckedReceive): void {
    const { maxRecvWr, maxRecvSge } = this.caps;
    if (!this.#mayReceive) throw this.#notReady('init state before it takes receives');
    if (maxRecvWr === 0) throw new RangeError('this queue pair has no receive queue');
    integer('the number of buffers', entries.length, 0, maxRecvSge);
    if (!this.rings.postReceive(entries, id))
      throw new QueueFullError(`the receive queue is full: it holds ${maxRecvWr} requests`);
    addon().ringReceive(this.doorbell);
  }

  protected override onStateChange(state: QueuePairState): void {
    super.onStateChange(state);
    this.#mayReceive = state !== 'reset';
    this.#maySend = state === 'rts' || (this.#maySend && state !== 'reset');
    if (state === 'reset') this.rings.reset();
  }

  protected override onClosed(): void {
    super.onClosed();
    this.onStateChange('reset');
  }

  #notReady(need: string): Error {
    return this.closed
      ? this.closedError()
      : new RangeError(`the queue pair is not connected: it must reach the ${need}`);
  }

  #refusal(status: number): Error {
    if (status !== PostStatus.full) return refusalOf(status, this.context.transport);
    const { ringBlocks } = this.caps;
    const request = `request ${refusedRequest()} of the batch does not fit`;
    if (this.outstanding === 0)
      return new RangeError(`${request} even in the empty ring of ${ringBlocks} blocks; raise maxSendWr`);
    const advice = 'Only polling the completion of a signalled request frees any';
    return new QueueFullError(
      `the send queue is full: ${request}, with ${this.outstanding} of ${ringBlocks} blocks in use. ${advice}`,
    );
  }
}
