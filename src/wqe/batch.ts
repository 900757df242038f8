// Filling a batch is the hottest JavaScript in the package. Each request costs a few integer stores; whatever is
// rare goes to a separate method, so that the common ones stay small enough to be inlined into the caller's loop.
import * as check from './batch-arguments.js';
import { queueExports } from './batch-exports.js';
import { Block, WORD_BYTES, wordIndexes } from './batch-memory.js';
import { encodeToWqes, type Postable } from './batch-records.js';
import { type Span, SpanTable } from './batch-span.js';
import { BLOCK_BYTES } from './format/field.js';
import { Opcode } from './format/opcodes.js';
import { MAX_WQE_BLOCKS, queueRecords, ROW_BYTES, RowKind, TAG_FLAGS_SHIFT } from './format/queue-records.js';
import { CtrlFlag } from './views.js';
import { Wqe } from './wqe.js';

// Copied into this module's own constants, which the compiler folds where it would load an import.
const { MAX_31_BITS, MAX_32_BITS, sixtyFourBits, wholeNumber } = check;
const { id: ID, tag: TAG, remoteOffset: REMOTE_OFFSET, imm: IMM } = wordIndexes(queueRecords.RequestRow);
const { length: LENGTH, offset: OFFSET } = wordIndexes(queueRecords.BufferRow);
const { length: RAW_LENGTH, blocks: RAW_BLOCKS } = wordIndexes(queueRecords.RawRow);
const { swapAdd: SWAP_ADD, compare: COMPARE } = wordIndexes(queueRecords.OperandRow);
const { SEND, SEND_IMM, SEND_INVAL, RDMA_WRITE, RDMA_WRITE_IMM, RDMA_READ, ATOMIC_CS, ATOMIC_FA } = Opcode;
const { data: DATA_ROW, inline: INLINE_ROW } = RowKind;
const ROW = ROW_BYTES / WORD_BYTES;
const INLINE_PAYLOAD = OFFSET * WORD_BYTES;

const KIND_MASK = 0xff;
const NO_REQUEST = -1;
const FIRST_ROWS = 256;
const MAX_ROWS = 2 ** 20;
/** A position under this mask cannot overflow when a constant is added, which saves a check on every store. */
const POSITION_MASK = MAX_ROWS * ROW - 1;
/** Past `#limit` there is room for an atomic with a wide id, and for the mark that ends the batch. */
const SPARE_WORDS = 4 * ROW;
const MAX_INLINE_BYTES = 988;
const MAX_RAW_BYTES = MAX_WQE_BLOCKS * BLOCK_BYTES;

const wordsForRows = (bytes: number): number => ((bytes + ROW_BYTES - 1) >> 4) * ROW;

/**
 * Requests that are encoded, validated and posted together, by `qp.post(batch)`. A method starts a request, and the
 * calls after it add to that request: `batch.write(target, 0, id).data(source, 0, 64).signaled()`.
 * Nothing is allocated for a request. Posting leaves the batch as it was, so `clear()` it to use it again.
 */
export class Batch implements Postable {
  #block = new Block(FIRST_ROWS * ROW_BYTES);
  #words = this.#block.words;
  #limit = this.#words.length - SPARE_WORDS;
  /** Both are positions in `#words`. */
  #end = 0;
  #current = NO_REQUEST;
  readonly #spans = new SpanTable();
  #tableId = this.#spans.id;

  get isEmpty(): boolean {
    return this.#end === 0;
  }

  clear(): this {
    this.#end = 0;
    this.#current = NO_REQUEST;
    this.#spans.tidy();
    this.#tableId = this.#spans.id;
    return this;
  }

  /** `id` comes back in the completion. It is any whole number below 2^53. */
  send(id = 0): this {
    return this.#start(SEND, 0, id);
  }

  write(remote: Span, offset: number, id = 0): this {
    return this.#startRemote(RDMA_WRITE, remote, offset, id);
  }

  read(remote: Span, offset: number, id = 0): this {
    return this.#startRemote(RDMA_READ, remote, offset, id);
  }

  /** Follow it with the `data()` of 8 bytes that takes the old value. */
  fetchAdd(remote: Span, offset: number, add: bigint | number, id = 0): this {
    return this.#startAtomic(ATOMIC_FA, remote, offset, add, 0, id);
  }

  /** Follow it with the `data()` of 8 bytes that takes the old value. */
  compareSwap(remote: Span, offset: number, compare: bigint | number, swap: bigint | number, id = 0): this {
    return this.#startAtomic(ATOMIC_CS, remote, offset, swap, compare, id);
  }

  /** Adds a buffer to the request. An empty one is left out, since the card reads a length of 0 as 2 GiB. */
  data(local: Span, offset: number, length: number): this {
    const at = this.#end & POSITION_MASK;
    const isSmall = (offset & MAX_31_BITS) === offset && (length & MAX_31_BITS) === length && length !== 0;
    if (!isSmall || local.localTable !== this.#tableId || at >= this.#limit)
      return this.#rareData(local, offset, length);
    return this.#putData(at, local.localSlot, offset, length);
  }

  /** Adds bytes that travel inside the WQE. They are copied now. */
  inline(bytes: Uint8Array): this {
    if (!(bytes instanceof Uint8Array)) throw new TypeError('inline data must be a Uint8Array');
    const { length } = bytes;
    if (length > MAX_INLINE_BYTES) wholeNumber('the length of inline data', length, 0, MAX_INLINE_BYTES);
    if (length === 0) return this;
    const at = this.#take(wordsForRows(INLINE_PAYLOAD + length));
    this.#words[at + LENGTH] = length;
    this.#words[at + TAG] = INLINE_ROW;
    this.#block.bytes.set(bytes, at * WORD_BYTES + INLINE_PAYLOAD);
    return this;
  }

  /** Asks for a completion. Only a completion gives room back: its request's, and that of all before it. */
  signaled(): this {
    return this.#flag(CtrlFlag.CQ_UPDATE);
  }

  solicited(): this {
    return this.#flag(CtrlFlag.SOLICITED);
  }

  /** The request waits for earlier reads, atomics and key changes, as with `IBV_SEND_FENCE`. */
  fence(): this {
    return this.#flag(CtrlFlag.FENCE);
  }

  /** Gives a send or a write immediate data. */
  imm(value: number): this {
    const opcode = this.#currentOpcode();
    if (opcode === SEND || opcode === SEND_IMM) return this.#recode(SEND_IMM, 'imm', value);
    if (opcode === RDMA_WRITE || opcode === RDMA_WRITE_IMM) return this.#recode(RDMA_WRITE_IMM, 'imm', value);
    throw new TypeError('only a write, or a send that invalidates no key, can carry imm');
  }

  /** Has the receiver of a send invalidate one of its keys. */
  invalidate(rkey: number): this {
    const opcode = this.#currentOpcode();
    if (opcode === SEND || opcode === SEND_INVAL) return this.#recode(SEND_INVAL, 'rkey', rkey);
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
    const payloadWords = wordsForRows(length);
    this.#reserve(payloadWords + SPARE_WORDS);
    this.#start(RowKind.raw, 0, id);
    const words = this.#words;
    words[this.#current + RAW_LENGTH] = length;
    words[this.#current + RAW_BLOCKS] = blocks;
    this.#current = NO_REQUEST;

    const at = this.#take(payloadWords);
    if (length % ROW_BYTES !== 0) words.fill(0, this.#end - ROW, this.#end);
    if (isBuilt && wqe.byteLength === length) wqe.copyTo(words, at * WORD_BYTES);
    else this.#block.bytes.set((isBuilt ? wqe.bytes : wqe).subarray(0, length), at * WORD_BYTES);
    return this;
  }

  /** @internal */
  get mostBlocks(): number {
    return this.#end / ROW + MAX_WQE_BLOCKS;
  }

  /** @internal */
  encodeInto(sink: number, context: number, options: number): number {
    const rows = this.#block.address;
    return queueExports().encodeBatch(rows, rows + this.#end * WORD_BYTES, this.#spans.address, sink, context, options);
  }

  #start(tag: number, remoteOffset: number, id: number): this {
    const at = this.#end & POSITION_MASK;
    if ((id & MAX_31_BITS) !== id || at >= this.#limit) return this.#rareStart(tag, remoteOffset, id);
    return this.#putRequest(at, tag, remoteOffset, id);
  }

  #startRemote(opcode: number, remote: Span, offset: number, id: number): this {
    if ((offset & MAX_31_BITS) !== offset || remote.remoteTable !== this.#tableId) {
      return this.#rareStartRemote(opcode, remote, offset, id);
    }
    return this.#start(opcode | remote.remoteSlot, offset, id);
  }

  #putRequest(at: number, tag: number, remoteOffset: number, id: number): this {
    const words = this.#words;
    words[at + ID] = id;
    words[at + TAG] = tag;
    words[at + REMOTE_OFFSET] = remoteOffset;
    this.#current = at;
    this.#end = at + ROW;
    return this;
  }

  #putData(at: number, slot: number, offset: number, length: number): this {
    const words = this.#words;
    words[at + LENGTH] = length;
    words[at + TAG] = DATA_ROW | slot;
    words[at + OFFSET] = offset;
    this.#end = at + ROW;
    return this;
  }

  #startAtomic(
    opcode: number,
    remote: Span,
    offset: number,
    swapAdd: bigint | number,
    compare: bigint | number,
    id: number,
  ): this {
    // Stored ahead of the rows, and claimed after them, so that a refusal leaves nothing half added.
    const operands = (this.#end & POSITION_MASK) + (id > MAX_31_BITS ? 2 * ROW : ROW);
    this.#reserve(ROW);
    this.#putOperand(operands + SWAP_ADD, swapAdd);
    this.#putOperand(operands + COMPARE, compare);
    this.#startRemote(opcode, remote, offset, id);
    this.#end = operands + ROW;
    return this;
  }

  #putOperand(at: number, value: bigint | number): void {
    if (typeof value === 'number' && (value & MAX_31_BITS) === value) {
      this.#words[at] = value;
      this.#words[at + 1] = 0;
    } else this.#block.longs[at / 2] = sixtyFourBits('an operand', value);
  }

  #rareStart(tag: number, remoteOffset: number, id: number): this {
    wholeNumber('id', id, 0);
    this.#reserve(ROW);
    if (id > MAX_31_BITS) this.#putRequest(this.#end, RowKind.idHigh, 0, Math.floor(id / (MAX_31_BITS + 1)));
    return this.#putRequest(this.#end, tag, remoteOffset, id & MAX_31_BITS);
  }

  /** An offset too large for a row goes into a slot of its own. */
  #rareStartRemote(opcode: number, remote: Span, offset: number, id: number): this {
    const skip = wholeNumber('the offset', offset, 0) > MAX_31_BITS ? offset : 0;
    return this.#start(opcode | this.#spans.slotOf(remote, 'rkey', skip), offset - skip, id);
  }

  #rareData(local: Span, offset: number, length: number): this {
    const skip = wholeNumber('the offset', offset, 0) > MAX_31_BITS ? offset : 0;
    const slot = this.#spans.slotOf(local, 'lkey', skip);
    if (wholeNumber("a buffer's length", length, 0, MAX_31_BITS) === 0) return this;
    this.#reserve(ROW);
    return this.#putData(this.#end, slot, offset - skip, length);
  }

  #currentOpcode(): number {
    if (this.#current !== NO_REQUEST) return (this.#words[this.#current + TAG] as number) & KIND_MASK;
    throw new TypeError('start a request with send(), write(), read() or an atomic first');
  }

  #flag(bits: number): this {
    this.#currentOpcode();
    (this.#words[this.#current + TAG] as number) |= bits << TAG_FLAGS_SHIFT;
    return this;
  }

  #recode(opcode: number, name: string, imm: number): this {
    const words = this.#words;
    words[this.#current + IMM] = imm >>> 0 === imm ? imm : wholeNumber(name, imm, 0, MAX_32_BITS);
    words[this.#current + TAG] = ((words[this.#current + TAG] as number) & ~KIND_MASK) | opcode;
    return this;
  }

  #take(count: number): number {
    this.#reserve(count);
    const at = this.#end & POSITION_MASK;
    this.#end = at + count;
    return at;
  }

  #reserve(count: number): void {
    if (this.#end + count > this.#limit) this.#grow(this.#end + count + SPARE_WORDS);
  }

  #grow(neededWords: number): void {
    if (neededWords > POSITION_MASK) throw new RangeError(`a batch holds at most ${MAX_ROWS} requests and buffers`);
    this.#block = this.#block.grownTo(2 ** Math.ceil(Math.log2(neededWords * WORD_BYTES)));
    this.#words = this.#block.words;
    this.#limit = this.#words.length - SPARE_WORDS;
  }
}
