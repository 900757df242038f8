import { listOf } from '../../base/values.js';
import { Batch } from '../../batch/batch.js';
import { PreparedBatch } from '../../batch/prepared.js';
import { misuseError } from '../../batch/refusals.js';
import type { LocalBuffer } from '../../format/context.js';
import { operations } from '../../format/operations.js';
import { type Postable, RecordQueue } from '../../sandbox/batch/record-queue.js';
import { type PostOption, PostStatus } from '../../sandbox/records/queue.js';
import { refusedRequest } from '../../sandbox/rings/work-rings.js';
import { otherTransportFinding } from '../../wqe/built-for.js';
import { readFindings } from '../../wqe/findings.js';
import { CtrlFlag, type Transport } from '../../wqe/index.js';
import { type Validation, validateTogether } from '../../wqe/validate.js';
import { ValidationError } from '../errors.js';
import { addon } from '../native/addon.js';
import { advanceWindow, buildWqe, type CheckedRaw, type CheckedRequest, checkRequest } from '../request/check.js';
import { buffersOfEntry } from '../request/receive-entry.js';
import type { PostOptions, RawPostOptions, RawWqe, ReceiveOptions, Request, SendOptions } from '../request/types.js';
import { type CheckedReceive, checkReceive, rawOf } from '../request/values.js';
import { QueuePairBase } from './base.js';
import type { QueuePairState } from './state.js';

export function invalidWqe(position: number): ValidationError {
  return new ValidationError(readFindings(), position);
}

/** The error for the `PostStatus` that the sandbox has just given. */
export function refusalOf(status: number, transport: Transport): Error {
  if (status === PostStatus.otherTransport)
    return new ValidationError([otherTransportFinding(transport)], refusedRequest());
  return status === PostStatus.invalid ? invalidWqe(refusedRequest()) : misuseError(status);
}

type Bind = CheckedRequest['operation'];

function undoBinds(binds: Bind[]): void {
  for (const { window, rkey } of binds.reverse()) if (window) window.rkey = rkey as number;
}

/** A queue pair. Requests are checked here, and then posted through the provider's library or directly to the ring. */
export abstract class QueuePair extends QueuePairBase {
  /** @internal The fm_ce_se bits that every request of a Batch gets. */
  protected readonly forcedFlags: number = this.settings.signalAll ? CtrlFlag.CQ_UPDATE : 0;
  /** As libmlx5 does, we have the request after a change of a key wait for it, even in a later post. */
  #lastChangedKey = false;

  /**
   * Send requests whose room has not yet been given back by a polled completion. A direct queue pair counts 64-byte
   * blocks instead, out of `caps.ringBlocks`.
   */
  abstract get outstanding(): number;

  /** The index that the next WQE gets. Only a direct queue pair knows it. */
  get producerIndex(): number | undefined {
    return undefined;
  }

  /** Takes a list of buffers or, on mlx5, the bytes of an entry, which are validated first. */
  postRecv(data: readonly LocalBuffer[] | Uint8Array, options?: ReceiveOptions): void {
    if (data instanceof Uint8Array) this.requireWqes();
    this.postReceive(checkReceive(data instanceof Uint8Array ? buffersOfEntry(data, this.context) : data, options));
  }

  /** Posts an ordinary SEND. */
  postSend(data: readonly LocalBuffer[], options?: SendOptions): void {
    this.post([{ ...options, op: 'send', data }]);
  }

  /** Validates a WQE against this queue pair, and posts it. Only its index is filled in. */
  abstract postRaw(wqe: RawWqe, options?: RawPostOptions): void;

  /** Posts raw and ordinary requests in order, with one doorbell. If any is refused, none is posted. */
  post(requests: readonly Request[] | Batch | PreparedBatch, options?: PostOptions): void {
    const validates = options?.validate !== false;
    const bits = validates ? (1 satisfies typeof PostOption.validate) : 0;
    if (requests instanceof Batch) this.postBatch(requests, bits);
    else if (requests instanceof PreparedBatch) this.postBatch(requests.entries, bits);
    else this.#postList(requests, validates);
  }

  /** Checks a raw WQE against this queue pair and the keys of its device, without posting it. */
  override validate(wqe: RawWqe): Validation;
  /** The same for each request of what `post` takes, and also their order: a fence that is missing between two. */
  override validate(requests: readonly Request[] | Batch | PreparedBatch): Validation[];
  override validate(given: RawWqe | readonly Request[] | Batch | PreparedBatch): Validation | Validation[] {
    const batch = given instanceof Batch ? given : given instanceof PreparedBatch ? given.entries : undefined;
    if (!batch && !Array.isArray(given)) return super.validate(given as RawWqe);
    this.requireWqes();
    const wqes = batch ? this.#wqesOfBatch(batch) : this.#wqesOfList(given as readonly Request[]);
    return validateTogether(wqes, this.context).map((result, at) => this.withOwnTransport(wqes[at] as RawWqe, result));
  }

  /** Validates WQEs once, to be posted many times with other offsets, lengths, immediates and ids. */
  prepare(wqes: readonly RawWqe[]): PreparedBatch {
    const checked = listOf('wqes', wqes, rawOf);
    this.requireWqes();
    for (const [position, wqe] of checked.entries()) this.requireOwnTransport(wqe, position);
    return new PreparedBatch(checked, this.context, invalidWqe);
  }

  /** A copy of the mlx5 send ring, to see what was written to it. It is empty on other providers. */
  readSendRing(): Uint8Array {
    return addon().readSendRing(this.handle);
  }

  /** @internal `options` are `PostOption` bits. */
  protected abstract postBatch(batch: Postable, options: number): void;

  /** @internal */
  protected abstract postChecked(requests: readonly (CheckedRequest | CheckedRaw)[], validates: boolean): void;

  /** @internal */
  protected abstract postReceive(receive: CheckedReceive): void;

  /** @internal */
  protected override onStateChange(state: QueuePairState): void {
    if (state === 'reset') this.#lastChangedKey = false;
  }

  #postList(requests: readonly Request[], validates: boolean): void {
    const checked = this.#check(requests);
    for (const [position, request] of validates ? checked.entries() : [])
      if ('wqe' in request) this.requireOwnTransport(request.wqe, position);
    const binds: Bind[] = [];
    try {
      const lastChangedKey = this.#followKeys(checked, binds);
      this.postChecked(checked, validates);
      this.#lastChangedKey = lastChangedKey;
    } catch (error) {
      undoBinds(binds);
      throw error;
    }
  }

  #wqesOfList(requests: readonly Request[]): RawWqe[] {
    const checked = this.#check(requests);
    const binds: Bind[] = [];
    try {
      this.#followKeys(checked, binds);
      return checked.map((request) => ('wqe' in request ? request.wqe : buildWqe(request, this)));
    } finally {
      undoBinds(binds);
    }
  }

  #wqesOfBatch(batch: Postable): RawWqe[] {
    const records = RecordQueue.shared();
    const restore = this.context.snapshot();
    const status = records.encode(batch, this.number, this.forcedFlags, this.context, 0);
    restore();
    if (status !== PostStatus.posted) throw refusalOf(status, this.context.transport);
    return records.wqes();
  }

  #check(requests: readonly Request[]): (CheckedRequest | CheckedRaw)[] {
    if (this.closed) throw this.closedError();
    if (this.caps.maxSendWr === 0) throw new RangeError(`${this.transport} has no send queue`);
    return listOf('requests', requests, (request) => checkRequest(request, this));
  }

  /** Moves windows on, and notes those binds. Says whether the last request changes a key. */
  #followKeys(checked: readonly (CheckedRequest | CheckedRaw)[], binds: Bind[]): boolean {
    let lastChangedKey = this.#lastChangedKey;
    for (const request of checked) {
      if ('wqe' in request) continue;
      const { operation } = request;
      request.followsKeyChange = lastChangedKey;
      lastChangedKey = operations[operation.kind].changesKey === true;
      advanceWindow(operation);
      if (operation.window) binds.push(operation);
    }
    return lastChangedKey;
  }
}
