import type { U64 } from '../base/values.js';
import { BLOCK_BYTES } from '../format/field.js';
import { Opcode } from '../format/opcodes.js';
import { WORD_BYTES } from '../sandbox/records/layout.js';
import { MAX_WQE_BLOCKS, ROW_BYTES } from '../sandbox/records/queue.js';
import { sandbox } from '../sandbox/sandbox.js';
import { CtrlFlag } from '../wqe/views.js';
import { Wqe } from '../wqe/wqe.js';
import { encodeToWqes, type Postable } from './records.js';
import { Rows } from './rows.js';
import { Series } from './series.js';
import type { Span } from './span.js';

// V8 folds a module's own constants, where it would load an import.
const { SEND, SEND_IMM, SEND_INVAL, RDMA_WRITE, RDMA_WRITE_IMM, RDMA_READ, ATOMIC_CS, ATOMIC_FA } = Opcode;
const { CQ_UPDATE, SOLICITED, FENCE } = CtrlFlag;
const MAX_RAW_BYTES = MAX_WQE_BLOCKS * BLOCK_BYTES;

/**
 * Requests that are encoded, validated and posted together, by `qp.post(batch)`. A method starts a request, and the
 * calls after it add to that request: `batch.write(target, 0, id).data(source, 0, 64).signaled()`.
 * Nothing is allocated for a request. Posting leaves the batch as it was, so `clear()` it to use it again.
 */
export class Batch extends Rows implements Postable {
  #series: Series | undefined;

  get isEmpty(): boolean {
    return this.end === 0;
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

  /** Follow it with the `data()` of 8 bytes that takes the old value. */
  fetchAdd(remote: Span, offset: number, add: U64, id = 0): this {
    return this.startAtomic(ATOMIC_FA, remote, offset, add, 0, id);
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
  invalidate(rkey: number): this {
    const opcode = this.currentOpcode();
    if (opcode === SEND || opcode === SEND_INVAL) return this.recode(SEND_INVAL, 'rkey', rkey);
    throw new TypeError('only a send without imm can invalidate a key');
  }

  /** Adds a finished WQE of any opcode and transport. Only its index is filled in. */
  add(wqe: Wqe | Uint8Array, id = 0): this {
    return this.addBlocks(wqe, id, 0);
  }

  /** The WQEs as they would be posted to the RC or UC queue pair `qpn`, from index 0. They are not validated. */
  encode(qpn: number): Wqe[] {
    return encodeToWqes(this, qpn);
  }

  /** @internal With `blocks` other than 0, the WQE takes that many, whatever its ds says. */
  addBlocks(wqe: Wqe | Uint8Array, id: number, blocks: number): this {
    const isBuilt = wqe instanceof Wqe;
    if (!isBuilt && !(wqe instanceof Uint8Array)) throw new TypeError('a raw WQE must be a Wqe or a Uint8Array');
    // No ds reaches the bytes beyond.
    const length = Math.min(wqe.byteLength, MAX_RAW_BYTES);
    const at = this.startRaw(length, blocks, id);
    if (isBuilt && wqe.byteLength === length) wqe.copyTo(this.block.words, at);
    else this.block.bytes.set((isBuilt ? wqe.bytes : wqe).subarray(0, length), at);
    return this;
  }

  /** @internal */
  get mostBlocks(): number {
    return (this.end * WORD_BYTES) / ROW_BYTES + MAX_WQE_BLOCKS;
  }

  /** @internal */
  encodeInto(queue: number, context: number, options: number): number {
    const { spans } = this;
    const rows = this.block.address;
    const end = rows + this.end * WORD_BYTES;
    return sandbox().exports.encodeBatch(rows, end, spans.address, spans.stampFor(context), queue, context, options);
  }

  /** A loop that asks for the same series each time gets the same object, and so allocates nothing. */
  #seriesOf(opcode: number, remote: Span, local: Span): Series {
    const last = this.#series;
    if (last?.opcode === opcode && last.remote === remote && last.local === local) return this.openSeries(last);
    this.#series = new Series(this, opcode, remote, local);
    return this.openSeries(this.#series);
  }
}
