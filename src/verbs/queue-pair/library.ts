import { integer, MAX_I32 } from '../../base/values.js';
import { recordKinds } from '../../sandbox/addon/records.js';
import { RecordWriter, type RequestRecord } from '../../sandbox/addon/writer.js';
import { type Postable, RecordQueue } from '../../sandbox/batch/record-queue.js';
import { PostStatus } from '../../sandbox/records/queue.js';
import { addon } from '../native/addon.js';
import { buildWqe, type CheckedRaw, type CheckedRequest } from '../request/check.js';
import type { RawPostOptions, RawWqe } from '../request/types.js';
import { type CheckedReceive, idOf, rawOf } from '../request/values.js';
import { rawNotSupported } from './options.js';
import { invalidWqe, QueuePair, refusalOf } from './queue-pair.js';

// enum ibv_send_flags
const [FENCE, SIGNALED, SOLICITED, INLINE, CHECKSUM] = [1, 2, 4, 8, 16];

/** Names the part of a request that the verbs calls cannot express, if it has one. */
function beyondVerbs({ operation, fence, completion, route }: CheckedRequest, isAlone: boolean): string | undefined {
  if (typeof fence === 'string') return `fence: '${fence}'`;
  if (completion !== undefined) return `completion: '${completion}'`;
  if (route?.streamId) return 'route.streamId';
  // ibv_bind_mw rings a doorbell of its own.
  if (operation.window?.type === 1 && !isAlone) return 'a type 1 bind that is not posted on its own';
  return operation.beyondVerbs;
}

function recordOf({ id, operation, route, signaled, fence }: CheckedRequest): RequestRecord {
  const { kind, entries = [], bytes, solicited, checksum, window, key, region } = operation;
  // libmlx5 would write a length of 2 GiB as the inline flag.
  for (const { length } of entries) integer("a buffer's length", length, 0, MAX_I32);
  const payloadFlags = (bytes && kind !== 'tso' ? INLINE : 0) | (solicited ? SOLICITED : 0) | (checksum ? CHECKSUM : 0);
  return Object.assign(
    { id, flags: payloadFlags | (signaled ? SIGNALED : 0) | (fence ? FENCE : 0) },
    operation,
    route,
    {
      addressHandle: route?.ah?.handle,
      keyHandle: (window ?? key)?.handle,
      regionHandle: region?.handle,
    },
  );
}

/** A queue pair that posts through its provider's library. */
export class LibraryQueuePair extends QueuePair {
  readonly #records = RecordWriter.shared();
  readonly #postSend = addon().postSend;
  readonly #takesRaw = this.settings.rawWqe;
  /** The last ordinary request went as a WQE from our own encoder. */
  #lastWasBuiltHere = false;

  get outstanding(): number {
    return addon().outstandingSends(this.handle);
  }

  postRaw(wqe: RawWqe, options?: RawPostOptions): void {
    const id = idOf(options?.id);
    const validates = options?.validate !== false;
    const checked = rawOf(wqe);
    if (validates) this.requireOwnTransport(checked, 0);
    const handle = this.handle;
    const records = this.#records.clear();
    this.#addRaw(checked, id, validates, 0, 0);
    records.post(this.#postSend, handle);
  }

  protected postBatch(batch: Postable, options: number): void {
    const handle = this.handle;
    if (!this.#takesRaw) throw this.#rawRefusal();
    const records = RecordQueue.shared();
    const status = records.encode(batch, this.number, this.forcedFlags, this.context, options);
    if (status !== PostStatus.posted) throw refusalOf(status, this.context.transport);
    this.#requireRoomFor(records.count);
    records.post(this.#postSend, handle);
  }

  protected postChecked(requests: readonly (CheckedRequest | CheckedRaw)[], validates: boolean): void {
    const handle = this.handle;
    this.#requireRoomFor(requests.length);
    const records = this.#records.clear();
    let wasBuiltHere = this.#lastWasBuiltHere;
    for (const [position, request] of requests.entries()) {
      if ('wqe' in request) {
        this.#addRaw(request.wqe, request.id, validates, position, 0);
        continue;
      }
      const part = beyondVerbs(request, requests.length === 1);
      if (part && !this.#takesRaw) throw new RangeError(`${part} needs an mlx5 queue pair that takes raw WQEs`);
      // libmlx5 fences the request after a change of a key only if it built that change itself.
      wasBuiltHere = part !== undefined || (wasBuiltHere && request.followsKeyChange);
      const standsFor = recordKinds.indexOf(request.operation.kind);
      if (wasBuiltHere) this.#addRaw(buildWqe(request, this), request.id, validates, position, standsFor);
      else records.request(recordOf(request));
    }
    records.post(this.#postSend, handle);
    this.#lastWasBuiltHere = wasBuiltHere;
  }

  protected postReceive(receive: CheckedReceive): void {
    this.#records.clear().request(receive).post(addon().postRecv, this.handle);
  }

  #addRaw(wqe: RawWqe, id: number, validates: boolean, position: number, standsFor: number): void {
    if (!this.#takesRaw) throw this.#rawRefusal();
    if (!this.#records.raw(wqe, id, validates ? this.context : undefined, standsFor)) throw invalidWqe(position);
  }

  #rawRefusal(): Error {
    if (!this.device.driver.hasWqes) return rawNotSupported(this.device);
    return new RangeError('this queue pair was created without rawWqe');
  }

  #requireRoomFor(count: number): void {
    const { maxSendWr } = this.caps;
    if (count <= maxSendWr) return;
    throw new RangeError(`the batch has ${count} requests, but the send queue holds ${maxSendWr}; raise maxSendWr`);
  }
}
