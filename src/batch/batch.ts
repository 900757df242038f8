import { addend, integer, MAX_I32, MAX_U24, type RemoteKey, rkeyOf, safeInteger, type U64 } from '../base/values.js';
import { BLOCK_BYTES } from '../format/field.js';
import { Opcode, type Transport, transports } from '../format/opcodes.js';
import { RecordQueue } from '../sandbox/batch/record-queue.js';
import { SeriesRows } from '../sandbox/batch/series-rows.js';
import type { TableSpan } from '../sandbox/batch/spans.js';
import { QueueContext } from '../sandbox/queue-context.js';
import { MAX_WQE_BLOCKS, PostStatus, RowKind, TAG_FLAGS_SHIFT } from '../sandbox/records/queue.js';
import { wqe as builder } from '../wqe/build/builder.js';
import type { EndpointRoute, Route } from '../wqe/build/route.js';
import { bytesOf } from '../wqe/validate.js';
import { CtrlFlag } from '../wqe/views.js';
import { Wqe } from '../wqe/wqe.js';
import { misuseError } from './refusals.js';
import { Series } from './series.js';
import { Span } from './span.js';

// V8 folds a module's own constants, where it would load an import.
const { SEND, SEND_IMM, SEND_INVAL, RDMA_WRITE, RDMA_WRITE_IMM, RDMA_READ, ATOMIC_CS, ATOMIC_FA } = Opcode;
const { CQ_UPDATE, SOLICITED, FENCE } = CtrlFlag;
const MAX_RAW_BYTES = MAX_WQE_BLOCKS * BLOCK_BYTES;

let anyQueue: QueueContext | undefined;

function requireSpan(span: unknown): Span {
  if (span instanceof Span) return span;
  throw new TypeError('a batch takes spans: make one with `new Span(mr)`, and reuse it');
}

/**
 * Requests that are encoded, validated and posted together, by `qp.post(batch)`. A method starts a request, and the
 * calls after it add to that request: `batch.write(target, 0, id).data(source, 0, 64).signaled()`.
 * Nothing is allocated for a request. Posting leaves the batch as it was, so `clear()` it to use it again.
 */
export class Batch extends SeriesRows implements Disposable {
  #series: Series | undefined;

  get isEmpty(): boolean {
    return this.end === 0;
  }

  clear(): this {
    return this.clearRows();
  }

  /** Empties it and gives its memory back at once. A batch that is only dropped does no harm either. */
  close(): void {
    this.releaseRows();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  /**
   * Says where the requests after it go, until the next `route()` or `clear()`. Every transport but RC and UC needs it.
   * It costs as much as building a WQE, so keep the requests for one peer together.
   */
  route(route: Route | EndpointRoute): this {
    return this.#addWhole(RowKind.route, builder.send({ qpn: 0, route }), 0, 0);
  }

  /** `id` comes back in the completion. It is any whole number below 2^53. */
  send(id = 0): this {
    return this.start(SEND, id);
  }

  write(remote: Span, offset: number, id = 0): this {
    return this.startRemote(RDMA_WRITE, remote, offset, id);
  }

  read(remote: Span, offset: number, id = 0): this {
    return this.startRemote(RDMA_READ, remote, offset, id);
  }

  /** Follow it with the `data()` of 8 bytes that takes the old value. A negative `add` subtracts. */
  fetchAdd(remote: Span, offset: number, add: U64, id = 0): this {
    return this.startAtomic(ATOMIC_FA, remote, offset, add < 0 ? addend('add', add) : add, 0, id);
  }

  /** Follow it with the `data()` of 8 bytes that takes the old value. */
  compareSwap(remote: Span, offset: number, compare: U64, swap: U64, id = 0): this {
    return this.startAtomic(ATOMIC_CS, remote, offset, swap, compare, id);
  }

  /** The quickest way to add many writes of one buffer each: `writes.add(remoteOffset, offset, length, id)`. */
  writes(remote: Span, local: Span): Series {
    return this.#seriesOf(RDMA_WRITE, remote, local);
  }

  /** Like `writes()`. */
  reads(remote: Span, local: Span): Series {
    return this.#seriesOf(RDMA_READ, remote, local);
  }

  /** Adds a buffer to the request. An empty one is left out, since the card reads a length of 0 as 2 GiB. */
  data(local: Span, offset: number, length: number): this {
    return this.addPointer(local, offset, length);
  }

  /** Adds bytes that travel inside the WQE. They are copied now. */
  inline(bytes: Uint8Array): this {
    return this.addInline(bytes);
  }

  /** Asks for a completion. Only a completion gives room back: its request's, and that of all before it. */
  signaled(): this {
    return this.flag(CQ_UPDATE);
  }

  solicited(): this {
    return this.flag(SOLICITED);
  }

  /** The request waits for earlier reads, atomics and key changes, as with `IBV_SEND_FENCE`. */
  fence(): this {
    return this.flag(FENCE);
  }

  /** Gives a send or a write immediate data. */
  imm(value: number): this {
    const opcode = this.currentOpcode();
    if (opcode === SEND || opcode === SEND_IMM) return this.recode(SEND_IMM, 'imm', value);
    if (opcode === RDMA_WRITE || opcode === RDMA_WRITE_IMM) return this.recode(RDMA_WRITE_IMM, 'imm', value);
    throw new TypeError('only a write, or a send that invalidates no key, can carry imm');
  }

  /** Has the receiver of a send invalidate one of its keys. */
  invalidate(key: RemoteKey): this {
    const rkey = rkeyOf('rkey', key);
    const opcode = this.currentOpcode();
    if (opcode === SEND || opcode === SEND_INVAL) return this.recode(SEND_INVAL, 'rkey', rkey);
    throw new TypeError('only a send without imm can invalidate a key');
  }

  /** Adds a finished WQE of any opcode and transport. Only its index is filled in. */
  add(wqe: Wqe | Uint8Array, id = 0): this {
    return this.addBlocks(wqe, id, 0);
  }

  /** The WQEs as they would be posted to the queue pair `qpn`, by default an RC one, from index 0. They are not validated. */
  encode(qpn: number, transport?: Transport): Wqe[] {
    anyQueue ??= new QueueContext();
    anyQueue.transport = transport ?? 'rc';
    const queue = RecordQueue.shared();
    const status = queue.encode(this, integer('qpn', qpn, 0, MAX_U24), 0, anyQueue, 0);
    if (status !== PostStatus.posted) throw misuseError(status);
    return queue.wqes().map((bytes) => Wqe.from(bytes, transport));
  }

  /** @internal With `blocks` other than 0, the WQE takes that many, whatever its ds says. */
  addBlocks(wqe: Wqe | Uint8Array, id: number, blocks: number): this {
    if (!(wqe instanceof Wqe || wqe instanceof Uint8Array))
      throw new TypeError('a raw WQE must be a Wqe or a Uint8Array');
    return this.#addWhole(RowKind.raw, wqe, id, blocks);
  }

  /** @internal */
  protected within31Bits(given: TableSpan, offset: number): [TableSpan, number] {
    const span = requireSpan(given);
    if (safeInteger('the offset', offset) <= MAX_I32) return [span, offset];
    const length = span.length - integer('the offset', offset, 0, span.length);
    return [new Span({ address: span.address + BigInt(offset), length, lkey: span.lkey, rkey: span.rkey }), 0];
  }

  #addWhole(kind: number, wqe: Wqe | Uint8Array, id: number, blocks: number): this {
    const builtFor = wqe instanceof Wqe ? transports.indexOf(wqe.transport as Transport) + 1 : 0;
    // No ds reaches the bytes beyond.
    const length = Math.min(wqe.byteLength, MAX_RAW_BYTES);
    const isWhole = wqe instanceof Wqe && wqe.byteLength === length;
    const bytes = isWhole ? undefined : bytesOf(wqe).subarray(0, length);
    const at = this.startRaw(kind | (builtFor << TAG_FLAGS_SHIFT), length, blocks, id);
    if (bytes) this.memory.bytes.set(bytes, at);
    else (wqe as Wqe).copyTo(this.memory.words, at);
    return this;
  }

  /** A loop that asks for the same series each time gets the same object, and so allocates nothing. */
  #seriesOf(opcode: number, remote: Span, local: Span): Series {
    const last = this.#series;
    const series =
      last?.opcode === opcode && last.remote === remote && last.local === local
        ? last
        : this.#newSeries(opcode, remote, local);
    this.openSeries(series);
    return series;
  }

  #newSeries(opcode: number, remote: Span, local: Span): Series {
    this.#series = new Series(this, opcode, requireSpan(remote), requireSpan(local));
    return this.#series;
  }
}
