// Filling a batch is the hottest JavaScript in the package. Each request costs a few integer stores; whatever is
// rare goes to a separate method, so that the common ones stay small enough to be inlined into the caller's loop.
import * as check from './batch-arguments.js';
import { queueExports } from './batch-exports.js';
import { InlineCopier } from './batch-inline.js';
import { Block, WORD_BYTES, wordIndexes } from './batch-memory.js';
import { encodeToWqes, type Postable } from './batch-records.js';
import { Series } from './batch-series.js';
import { type Span, SpanTable } from './batch-span.js';
import { BLOCK_BYTES } from './format/field.js';
import { Opcode } from './format/opcodes.js';
import {
  MAX_WQE_BLOCKS,
  queueRecords,
  ROW_BYTES,
  RowKind,
  TAG_FLAGS_SHIFT,
  TAG_SLOT_SHIFT,
} from './format/queue-records.js';
import type { U64 } from './values.js';
import { CtrlFlag } from './views.js';
import { Wqe } from './wqe.js';

// Copied into this module's own constants, which the compiler folds where it would load an import.
const { isSmall, MAX_31_BITS, MAX_32_BITS, sixtyFourBits, wholeNumber } = check;
const { id: ID, tag: TAG, remoteOffset: REMOTE_OFFSET, imm: IMM } = wordIndexes(queueRecords.RequestRow);
const { length: LENGTH, offset: OFFSET } = wordIndexes(queueRecords.BufferRow);
const { length: RAW_LENGTH, blocks: RAW_BLOCKS } = wordIndexes(queueRecords.RawRow);
const { swapAdd: SWAP_ADD, compare: COMPARE } = wordIndexes(queueRecords.OperandRow);
const { SEND, SEND_IMM, SEND_INVAL, RDMA_WRITE, RDMA_WRITE_IMM, RDMA_READ, ATOMIC_CS, ATOMIC_FA } = Opcode;
const { data: DATA_ROW, inline: INLINE_ROW } = RowKind;
const ROW = ROW_BYTES / WORD_BYTES;
const { markedLength: MARKED_LENGTH, offset: SERIES_OFFSET } = wordIndexes(queueRecords.SeriesRow);
const INLINE_PAYLOAD = OFFSET * WORD_BYTES;
const WORD = WORD_BYTES;
const SLOT_SHIFT = TAG_SLOT_SHIFT;
const FLAGS_SHIFT = TAG_FLAGS_SHIFT;
const SERIES_MARK = 1 << 31;

const KIND_MASK = 0xff;
const NO_REQUEST = -1;
const FIRST_ROWS = 256;
const MAX_ROWS = 2 ** 20;
/** A position under this mask cannot overflow when a constant is added, which saves a check on every store. */
const POSITION_MASK = MAX_ROWS * ROW - 1;
/** Past `#limit` there is room for the longest fixed request, and for the sandbox to mark the end and read ahead. */
const SPARE_WORDS = 8 * ROW;
const MAX_INLINE_BYTES = 988;
const MAX_RAW_BYTES = MAX_WQE_BLOCKS * BLOCK_BYTES;

const wordsForRows = (bytes: number): number => ((bytes + ROW * WORD - 1) >> 4) * ROW;

/**
 * Requests that are encoded, validated and posted together, by `qp.post(batch)`. A method starts a request, and the
 * calls after it add to that request: `batch.write(target, 0, id).data(source, 0, 64).signaled()`.
 * Nothing is allocated for a request. Posting leaves the batch as it was, so `clear()` it to use it again.
 */
export class Batch implements Postable {
  #block = new Block(FIRST_ROWS * ROW_BYTES);
  #words = this.#block.words;
  #limit = this.#words.length - SPARE_WORDS;
  /** A position in `#words`. */
  #end = 0;
  /** The position of the request that calls add to or, below NO_REQUEST, the number of the series that is open. */
  #current = NO_REQUEST;
  /** Where the rows of the open series start. */
  #seriesStart = 0;
  readonly #spans = new SpanTable();
  readonly #inlines = new InlineCopier();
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
  fetchAdd(remote: Span, offset: number, add: U64, id = 0): this {
    return this.#startAtomic(ATOMIC_FA, remote, offset, add, 0, id);
  }

  /** Follow it with the `data()` of 8 bytes that takes the old value. */
  compareSwap(remote: Span, offset: number, compare: U64, swap: U64, id = 0): this {
    return this.#startAtomic(ATOMIC_CS, remote, offset, swap, compare, id);
  }

  /** The quickest way to add many writes of one buffer each: `writes.add(remoteOffset, offset, length, id)`. */
  writes(remote: Span, local: Span): Series {
    return this.openSeries(new Series(this, RDMA_WRITE, remote, local));
  }

  /** Like `writes()`. */
  reads(remote: Span, local: Span): Series {
    return this.openSeries(new Series(this, RDMA_READ, remote, local));
  }

  /** Adds a buffer to the request. An empty one is left out, since the card reads a length of 0 as 2 GiB. */
  data(local: Span, offset: number, length: number): this {
    const at = this.#end & POSITION_MASK;
    const fits = isSmall(offset) && isSmall(length) && length !== 0;
    if (!fits || local.localTable !== this.#tableId || at >= this.#limit) return this.#rareData(local, offset, length);
    return this.#putData(at, local.localSlot, offset, length);
  }

  /** Adds bytes that travel inside the WQE. They are copied now. */
  inline(bytes: Uint8Array): this {
    if (!(bytes instanceof Uint8Array)) throw new TypeError('inline data must be a Uint8Array');
    const { length } = bytes;
    if (length > MAX_INLINE_BYTES) wholeNumber('the length of inline data', length, 0, MAX_INLINE_BYTES);
    if (length === 0) return this;
    const at = this.#take(wordsForRows(INLINE_PAYLOAD + length));
    this.#words[at + TAG] = INLINE_ROW | (length << SLOT_SHIFT);
    this.#inlines.copy(bytes, this.#block, at * WORD + INLINE_PAYLOAD);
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
    const end = rows + this.#end * WORD_BYTES;
    const spans = this.#spans;
    return queueExports().encodeBatch(rows, end, spans.address, spans.stampFor(context), sink, context, options);
  }

  /** @internal Writes the model that the series' rows follow. */
  openSeries(series: Series): Series {
    const remoteSlot = this.#spans.slotOf(series.remote, 'rkey', 0);
    const localSlot = this.#spans.slotOf(series.local, 'lkey', 0);
    const at = this.#take(3 * ROW);
    const words = this.#words;
    words[at + TAG] = RowKind.series;
    words[at + ROW + TAG] = series.opcode | remoteSlot;
    words[at + 2 * ROW + TAG] = DATA_ROW | localSlot;
    this.#seriesStart = this.#end;
    this.#current = series.number;
    return series;
  }

  /** @internal */
  addToSeries(series: Series, remoteOffset: number, offset: number, length: number, id: number): void {
    const at = this.#end & POSITION_MASK;
    const fits = isSmall(remoteOffset) && isSmall(offset) && isSmall(id) && isSmall(length) && length !== 0;
    if (!fits || this.#current !== series.number || at >= this.#limit) {
      this.#rareAddToSeries(series, remoteOffset, offset, length, id);
      return;
    }
    const words = this.#words;
    words[at + MARKED_LENGTH] = length | SERIES_MARK;
    words[at + ID] = id;
    words[at + REMOTE_OFFSET] = remoteOffset;
    words[at + SERIES_OFFSET] = offset;
    this.#end = at + ROW;
  }

  #rareAddToSeries(series: Series, remoteOffset: number, offset: number, length: number, id: number): void {
    const largest = Math.max(
      wholeNumber('the offset', remoteOffset, 0),
      wholeNumber('the offset', offset, 0, series.local.length),
      wholeNumber('id', id, 0),
    );
    if (wholeNumber("a buffer's length", length, 0, MAX_31_BITS) === 0 || largest > MAX_31_BITS) {
      this.#startRemote(series.opcode, series.remote, remoteOffset, id).data(series.local, offset, length);
      return;
    }
    if (this.#current !== series.number) this.openSeries(series);
    this.#reserve(ROW);
    this.addToSeries(series, remoteOffset, offset, length, id);
  }

  /** A series' row has no room for flags, so the last one becomes a request of its own. */
  #leaveSeries(): void {
    this.#reserve(ROW);
    const words = this.#words;
    const at = this.#end - ROW;
    const offset = words[at + SERIES_OFFSET] as number;
    const length = (words[at + MARKED_LENGTH] as number) ^ SERIES_MARK;
    words[at + TAG] = words[this.#seriesStart - 2 * ROW + TAG] as number;
    this.#putData(this.#end, words[this.#seriesStart - ROW + TAG] as number, offset, length);
    this.#current = at;
  }

  #start(tag: number, remoteOffset: number, id: number): this {
    const at = this.#end & POSITION_MASK;
    if (!isSmall(id) || at >= this.#limit) return this.#rareStart(tag, remoteOffset, id);
    return this.#putRequest(at, tag, remoteOffset, id);
  }

  #startRemote(opcode: number, remote: Span, offset: number, id: number): this {
    if (!isSmall(offset) || remote.remoteTable !== this.#tableId) {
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

  #startAtomic(opcode: number, remote: Span, offset: number, swapAdd: U64, compare: U64, id: number): this {
    if (typeof swapAdd !== 'number' || typeof compare !== 'number' || !isSmall(swapAdd) || !isSmall(compare)) {
      return this.#startWideAtomic(opcode, remote, offset, swapAdd, compare, id);
    }
    this.#startRemote(opcode, remote, offset, id);
    const at = this.#end & POSITION_MASK;
    const words = this.#words;
    words[at + SWAP_ADD] = swapAdd;
    words[at + SWAP_ADD + 1] = 0;
    words[at + COMPARE] = compare;
    words[at + COMPARE + 1] = 0;
    this.#end = at + ROW;
    return this;
  }

  #startWideAtomic(opcode: number, remote: Span, offset: number, swapAdd: U64, compare: U64, id: number): this {
    const operands = [sixtyFourBits('an operand', swapAdd), sixtyFourBits('an operand', compare)] as const;
    this.#startRemote(opcode, remote, offset, id);
    const { longs } = this.#block;
    longs[(this.#end + SWAP_ADD) / 2] = operands[0];
    longs[(this.#end + COMPARE) / 2] = operands[1];
    this.#end += ROW;
    return this;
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
    if (this.#current < NO_REQUEST && this.#end > this.#seriesStart) this.#leaveSeries();
    if (this.#current > NO_REQUEST) return (this.#words[this.#current + TAG] as number) & KIND_MASK;
    throw new TypeError('start a request with send(), write(), read() or an atomic first');
  }

  #flag(bits: number): this {
    this.#currentOpcode();
    (this.#words[this.#current + TAG] as number) |= bits << FLAGS_SHIFT;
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
