import { sandbox } from '../sandbox/sandbox.js';
import { readFindings } from '../wqe/findings.js';
import { type Sge, Wqe } from '../wqe/index.js';
import { addon } from './addon.js';
import { requireList } from './arguments.js';
import { ValidationError } from './errors.js';
import type { MemoryWindow } from './movable-keys.js';
import { enabledKinds, operationsOn, rawNotSupported } from './qp-options.js';
import { QueuePairBase } from './queue-pair-base.js';
import { type RecordKind, rawLength, stageRaw, stageReceive, stageRequest, staging } from './records.js';
import { requestRecord } from './request-record.js';
import type {
  OrdinaryRequest,
  PostOptions,
  RawPostOptions,
  RawWqe,
  ReceiveOptions,
  Request,
  SendOptions,
} from './requests.js';

// The validator counts errors in the high half of its verdict, and warnings in the low.
const WARNINGS_ONLY = 0xffff;

/** A queue pair that posts through its provider's library. */
export class QueuePair extends QueuePairBase {
  readonly #kinds: ReadonlySet<RecordKind> = enabledKinds(this.settings);
  readonly #takesRaw: boolean = this.settings.rawWqe;

  /** Send requests whose room has not yet been given back by a polled completion. */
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
    staging.clear();
    this.#stageRaw(wqe, options?.id, options?.validate !== false, 0);
    addon().postSend(handle, staging.offset, staging.length);
  }

  /** Posts raw and ordinary requests in order, with one doorbell. If any is refused, none is posted. */
  post(requests: readonly Request[], options?: PostOptions): void {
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

  /** @internal Posts records that lie in the sandbox's memory, with no validation. */
  postRecords(offset: number, byteLength: number): void {
    addon().postSend(this.handle, offset, byteLength);
  }

  #stageRaw(wqe: RawWqe, id: number | undefined, validates: boolean, index: number): void {
    if (!this.#takesRaw) throw this.#rawRefusal();
    const length = rawLength(wqe);
    const at = stageRaw(wqe, length, id);
    if (validates && sandbox().exports.checkWqe(at, length, this.context.address) > WARNINGS_ONLY) {
      throw new ValidationError(readFindings(), index);
    }
  }

  #stageOrdinary(request: OrdinaryRequest, formerKeys: [MemoryWindow, number][]): void {
    if (typeof request !== 'object' || request === null) throw new TypeError('a request must be an object or a WQE');
    const record = requestRecord(request, this.transport, this.settings.signalAll);
    if (!this.#kinds.has(record.kind)) throw this.#operationRefusal(record.kind);
    stageRequest(record);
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
