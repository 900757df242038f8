import { requireList } from '../../base/values.js';
import type { Batch } from '../../batch/batch.js';
import { PreparedBatch } from '../../batch/prepared.js';
import { type Postable, RecordQueue } from '../../batch/records.js';
import { ONLY_WARNINGS } from '../../sandbox/records/check.js';
import { PostStatus } from '../../sandbox/records/queue.js';
import { sandbox } from '../../sandbox/sandbox.js';
import { readFindings } from '../../wqe/findings.js';
import { CtrlFlag, type Sge, Wqe } from '../../wqe/index.js';
import { ValidationError } from '../native/errors.js';
import type { MemoryWindow } from '../memory/movable-keys.js';
import { addon } from '../native/addon.js';
import {
  type RecordKind,
  type RequestRecord,
  rawLength,
  stageRaw,
  stageReceive,
  stageRequest,
  staging,
} from '../../sandbox/addon/writer.js';
import { QueuePairBase } from './base.js';
import { invalidWqe, isBatch, postOptionBits, refusalOf } from './batches.js';
import { LoneRecord } from './lone-record.js';
import { enabledKinds, operationsOn, rawNotSupported } from './options.js';
import { requestRecord } from '../request/check.js';
import type {
  OrdinaryRequest,
  PostOptions,
  RawPostOptions,
  RawWqe,
  ReceiveOptions,
  Request,
  SendOptions,
} from '../request/types.js';

/** A queue pair that posts through its provider's library. */
export class QueuePair extends QueuePairBase {
  readonly #kinds: ReadonlySet<RecordKind> = enabledKinds(this.settings);
  readonly #loneRecord: LoneRecord = LoneRecord.shared();
  readonly #takesRaw: boolean = this.settings.rawWqe;
  /** @internal The fm_ce_se bits that every request of a Batch gets. */
  protected readonly forcedFlags: number = this.settings.signalAll ? CtrlFlag.CQ_UPDATE : 0;

  /**
   * Send requests whose room has not yet been given back by a polled completion. A direct queue pair counts 64-byte
   * blocks instead, out of `caps.ringBlocks`.
   */
  get outstanding(): number {
    return addon().outstandingSends(this.handle);
  }

  postRecv(data: readonly Sge[], options?: ReceiveOptions): void {
    const { offset, length } = stageReceive(data, options);
    addon().postRecv(this.handle, offset, length);
  }

  /** Posts an ordinary SEND. */
  postSend(data: readonly Sge[], options?: SendOptions): void {
    this.post([{ ...options, op: 'send', data }]);
  }

  /** Validates a WQE against this queue pair, and posts it with `mlx5dv_wr_raw_wqe`, which fills in only its index. */
  postRaw(wqe: RawWqe, options?: RawPostOptions): void {
    const handle = this.handle;
    const validates = options?.validate !== false;
    const context = validates ? this.context.address : 0;
    if (this.#takesRaw && this.#loneRecord.post(handle, wqe, options?.id ?? 0, context)) return;
    staging.clear();
    this.#stageRaw(wqe, options?.id, validates, 0);
    addon().postSend(handle, staging.offset, staging.length);
  }

  /** Posts raw and ordinary requests in order, with one doorbell. If any is refused, none is posted. */
  post(requests: readonly Request[] | Batch | PreparedBatch, options?: PostOptions): void {
    if (isBatch(requests)) this.postBatch(requests, postOptionBits(options));
    else this.postList(requests, options);
  }

  /** Validates WQEs once, to be posted many times with other offsets, lengths, immediates and ids. */
  prepare(wqes: readonly RawWqe[]): PreparedBatch {
    if (this.closed) throw this.closedError();
    if (this.device.provider !== 'mlx5') throw rawNotSupported(this.device);
    return new PreparedBatch(requireList('wqes', wqes), this.context.address, invalidWqe);
  }

  /** @internal `options` are `PostOption` bits. */
  protected postBatch(batch: Postable, options: number): void {
    const handle = this.handle;
    if (!this.#takesRaw) throw this.#rawRefusal();
    const records = RecordQueue.shared();
    const status = records.encode(batch, this.number, this.forcedFlags, this.context.address, options);
    if (status !== PostStatus.posted) throw refusalOf(status);
    if (records.count > this.caps.maxSendWr) throw this.#batchTooLarge(records.count);
    addon().postSend(handle, records.address, records.frame());
  }

  /** @internal */
  protected postList(requests: readonly Request[], options: PostOptions | undefined): void {
    const handle = this.handle;
    if (requireList('requests', requests).length > this.caps.maxSendWr) throw this.#batchTooLarge(requests.length);
    const validates = options?.validate !== false;
    const formerKeys: [MemoryWindow, number][] = [];
    staging.clear();
    try {
      for (const [index, request] of requests.entries()) {
        if (request instanceof Wqe || request instanceof Uint8Array) this.#stageRaw(request, 0, validates, index);
        else if (request?.op === 'raw') this.#stageRaw(request.wqe, request.id, validates, index);
        else this.#stageOrdinary(request, formerKeys);
      }
      addon().postSend(handle, staging.offset, staging.length);
    } catch (error) {
      for (const [window, rkey] of formerKeys.reverse()) window.rkey = rkey;
      throw error;
    }
  }

  /** A copy of the mlx5 send ring, to see what libmlx5 wrote. It is empty on other providers. */
  readSendRing(): Uint8Array {
    return addon().readSendRing(this.handle).ring;
  }

  /** @internal Checks an ordinary request's values, and that this queue pair was created for it. */
  checkedRecord(request: OrdinaryRequest): RequestRecord {
    if (typeof request !== 'object' || request === null) throw new TypeError('a request must be an object or a WQE');
    const record = requestRecord(request, this.transport, this.settings.signalAll);
    if (!this.#kinds.has(record.kind)) throw this.#operationRefusal(record.kind);
    return record;
  }

  #stageRaw(wqe: RawWqe, id: number | undefined, validates: boolean, index: number): void {
    if (!this.#takesRaw) throw this.#rawRefusal();
    const length = rawLength(wqe);
    const at = stageRaw(wqe, length, id);
    if (validates && sandbox().exports.checkWqe(at, length, this.context.address) > ONLY_WARNINGS) {
      throw new ValidationError(readFindings(), index);
    }
  }

  #stageOrdinary(request: OrdinaryRequest, formerKeys: [MemoryWindow, number][]): void {
    stageRequest(this.checkedRecord(request));
    if (request.op !== 'bindWindow') return;
    formerKeys.push([request.window, request.window.rkey]);
    request.window.rkey = request.window.nextRkey;
  }

  #rawRefusal(): Error {
    if (this.device.provider !== 'mlx5') return rawNotSupported(this.device);
    return new RangeError('this queue pair was created without rawWqe');
  }

  #operationRefusal(operation: RecordKind): Error {
    const exists = operationsOn(this.transport).some((possible) => possible === operation);
    if (!exists) return new RangeError(`${this.transport} has no ${operation} operation`);
    return new RangeError(`this queue pair was created without ${operation} among its operations`);
  }

  #batchTooLarge(count: number): Error {
    const { maxSendWr } = this.caps;
    if (maxSendWr === 0) return new RangeError(`${this.transport} has no send queue`);
    return new RangeError(`the batch has ${count} requests, but the send queue holds ${maxSendWr}; raise maxSendWr`);
  }
}
