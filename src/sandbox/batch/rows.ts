// Writing rows is the hottest JavaScript in the package, and is shaped for V8, which inlines only some 900 bytes of
// bytecode into a caller's loop. So each hot method is one flat run of checks and stores, with plain properties and
// literals, which take the least bytecode. `satisfies` holds each literal to the tables in records/queue.ts.
// A position is masked so that V8 knows that adding to it cannot overflow. The tests for integers cost nothing once
// V8 has seen only small ones.
//
// A hot method reads its span before the batch's own state, in case that read runs a caller's code. When a check
// fails, a rare method puts things right or throws, and calls it again.
import { integer, MAX_I32, requireBytes, safeInteger, type U64, unsigned64 } from '../../base/values.js';
import { contextChanges } from '../key-table.js';
import { WORD_BYTES } from '../records/layout.js';
import { MAX_WQE_BLOCKS, ROW_BYTES, RowKind, type TAG_FLAGS_SHIFT, type TAG_SLOT_SHIFT } from '../records/queue.js';
import { sandbox } from '../sandbox.js';
import { type Columns, fitsColumns, lastInColumns, writeColumns } from './columns.js';
import { InlineCopier } from './inline.js';
import { BatchMemory } from './memory.js';
import type { BufferRow, ColumnsRow, OperandRow, RawRow, RequestRow, SeriesRow } from './rows.generated.js';
import { SpanTable, type TableSpan } from './spans.js';

/** What the requests of a series share. */
export interface SeriesModel {
  /** Below NO_REQUEST, and different for each series. */
  readonly number: number;
  readonly opcode: number;
  readonly remote: TableSpan;
  readonly local: TableSpan;
}

// V8 folds a module's own constant, where it would load an import.
const changes = contextChanges;
const ROW = 4;
const NO_REQUEST = -1;
const FIRST_BYTES = 256 * ROW_BYTES;
const MAX_WORDS = 0x3f_ffff;
const MAX_INLINE_BYTES = 988;
/** Past `limit` there is room for the longest fixed request, and for the sandbox to mark the end and read ahead. */
const SPARE_WORDS = 8 * ROW;

/** The rows of a batch, as records/queue.ts lays them out. Positions count 32-bit words. `Batch` has the rest of its methods. */
export abstract class Rows {
  /** @internal */
  protected readonly memory = new BatchMemory(FIRST_BYTES, () => this.followMemory());
  /** @internal */
  protected end = 0;
  private readonly spans = new SpanTable(() => this.followMemory());
  private words = this.memory.words;
  private limit = this.words.length - SPARE_WORDS;
  /** The position of the request that calls add to or, below NO_REQUEST, the number of the series that is open. */
  private current = NO_REQUEST;
  private seriesStart = 0;
  private seriesInColumns: SeriesModel | undefined;
  private tableId = this.spans.id;
  private readonly inlines = new InlineCopier();
  private readonly exports = sandbox().exports;
  // What a post needs, as of the last `restamp()`.
  private rowsAddress = 0;
  private spansAddress = 0;
  private stamp = 0;
  private stampedContext = 0;
  private stampedAt = 0;

  /** @internal A row has 31 bits for an offset. For a larger one, gives a span that starts there, and an offset of 0. */
  protected abstract within31Bits(span: TableSpan, offset: number): [TableSpan, number];

  /** @internal No fewer blocks than it takes. */
  get mostBlocks(): number {
    // A request in columns takes as few as two words.
    return this.end / 2 + MAX_WQE_BLOCKS;
  }

  /** @internal Gives a `PostStatus`. */
  encodeInto(queue: number, context: number, options: number): number {
    if (context !== this.stampedContext || changes.count !== this.stampedAt) this.restamp(context);
    const rows = this.rowsAddress;
    return this.exports.encodeBatch(rows, rows + 4 * this.end, this.spansAddress, this.stamp, queue, context, options);
  }

  /** @internal */
  protected clearRows(): this {
    this.end = 0;
    this.current = -1;
    if (this.spans.isCrowded) this.tableId = this.spans.clear();
    return this;
  }

  /** @internal */
  protected releaseRows(): void {
    this.clearRows().tableId = this.spans.clear();
    this.spans.memory.leave(0);
    this.memory.leave(SPARE_WORDS * WORD_BYTES);
  }

  /** @internal */
  protected addPointer(local: TableSpan, offset: number, length: number): this {
    const { localTable, localSlot } = local;
    const at = this.end & 0x3f_ffff;
    const { words } = this;
    if (
      (offset | 0) !== offset ||
      (length | 0) !== length ||
      offset < 0 ||
      length <= 0 ||
      localTable !== this.tableId ||
      at >= this.limit
    ) {
      return this.rarePointer(local, offset, length);
    }
    words[at] = localSlot | (0x80 satisfies typeof RowKind.data);
    words[at + (1 satisfies BufferRow['length'])] = length;
    words[at + (2 satisfies BufferRow['offset'])] = offset;
    this.end = at + 4;
    return this;
  }

  /** @internal */
  protected addInline(bytes: Uint8Array): this {
    const at = this.end & 0x3f_ffff;
    const length = this.inlines.copyCached(bytes, this.memory, at + (2 satisfies BufferRow['offset']), this.limit);
    return length === 0 ? this.rareInline(bytes) : this.claimInline(at, length);
  }

  /** @internal Starts a request that has no remote address. */
  protected start(kind: number, id: number): this {
    const at = this.end & 0x3f_ffff;
    const { words } = this;
    if ((id | 0) !== id || id < 0 || at >= this.limit) return this.start(kind, this.makeWayFor(id));
    words[at] = kind;
    words[at + (1 satisfies RequestRow['id'])] = id;
    this.current = at;
    this.end = at + 4;
    return this;
  }

  /** @internal */
  protected startRemote(opcode: number, remote: TableSpan, offset: number, id: number): this {
    const { remoteTable, remoteSlot } = remote;
    const at = this.end & 0x3f_ffff;
    const { words } = this;
    if (
      (offset | 0) !== offset ||
      (id | 0) !== id ||
      (offset | id) < 0 ||
      remoteTable !== this.tableId ||
      at >= this.limit
    ) {
      return this.rareStartRemote(opcode, remote, offset, id);
    }
    words[at] = remoteSlot | opcode;
    words[at + (1 satisfies RequestRow['id'])] = id;
    words[at + (2 satisfies RequestRow['remoteOffset'])] = offset;
    this.current = at;
    this.end = at + 4;
    return this;
  }

  /** @internal */
  protected startAtomic(
    opcode: number,
    remote: TableSpan,
    offset: number,
    swapAdd: U64,
    compare: U64,
    id: number,
  ): this {
    if (
      typeof swapAdd !== 'number' ||
      typeof compare !== 'number' ||
      (swapAdd | 0) !== swapAdd ||
      (compare | 0) !== compare ||
      (swapAdd | compare) < 0
    ) {
      return this.startWideAtomic(opcode, remote, offset, swapAdd, compare, id);
    }
    const at = this.startRemote(opcode, remote, offset, id).end & 0x3f_ffff;
    const { words } = this;
    words[at] = swapAdd;
    words[at + 1] = 0;
    words[at + (2 satisfies OperandRow['compare'])] = compare;
    words[at + 3] = 0;
    this.end = at + 4;
    return this;
  }

  /** @internal Starts a finished WQE, and gives the byte in `memory` where its `length` bytes go. Padding is zeroed. */
  protected startRaw(tag: number, length: number, blocks: number, id: number): number {
    const payloadWords = ((length + 15) >> 4) * ROW;
    this.reserve(payloadWords + 2 * ROW);
    const { words, current, end } = this.start(tag, id);
    words[current + (2 satisfies RawRow['length'])] = length;
    words[current + (3 satisfies RawRow['blocks'])] = blocks;
    this.current = NO_REQUEST;
    this.end = end + payloadWords;
    if (length < payloadWords * WORD_BYTES) words.fill(0, this.end - ROW, this.end);
    return end * WORD_BYTES;
  }

  /** @internal Writes the model that the series' rows follow. */
  protected openSeries(series: SeriesModel): void {
    const { remoteTable, remoteSlot } = series.remote;
    const { localTable, localSlot } = series.local;
    const at = this.end & 0x3f_ffff;
    const { words } = this;
    if (remoteTable !== this.tableId || localTable !== remoteTable || at >= this.limit) {
      this.rareOpenSeries(series);
      return;
    }
    words[at] = 0x7c satisfies typeof RowKind.series;
    words[at + 4] = remoteSlot | series.opcode;
    words[at + 8] = localSlot | (0x80 satisfies typeof RowKind.data);
    this.end = this.seriesStart = at + 12;
    this.current = series.number;
  }

  /** @internal */
  addToSeries(series: SeriesModel, remoteOffset: number, offset: number, length: number, id: number): void {
    const at = this.end & 0x3f_ffff;
    const { words } = this;
    if (
      (remoteOffset | 0) !== remoteOffset ||
      (offset | 0) !== offset ||
      (length | 0) !== length ||
      (id | 0) !== id ||
      (remoteOffset | offset | id) < 0 ||
      length <= 0 ||
      this.current !== series.number ||
      at >= this.limit
    ) {
      this.rareAddToSeries(series, remoteOffset, offset, length, id);
      return;
    }
    words[at] = length | -0x8000_0000;
    words[at + (1 satisfies SeriesRow['id'])] = id;
    words[at + (2 satisfies SeriesRow['remoteOffset'])] = remoteOffset;
    words[at + (3 satisfies SeriesRow['offset'])] = offset;
    this.end = at + 4;
  }

  /** @internal Adds all of them or none. */
  addManyToSeries(series: SeriesModel, columns: Columns): void {
    if (!fitsColumns(columns)) {
      this.addOneByOne(series, columns);
      return;
    }
    this.reserve(3 * columns.count + 8 * ROW);
    if (this.current !== series.number) this.openSeries(series);
    const at = this.end;
    this.end = writeColumns(this.memory.unsignedWords, at, columns);
    this.current = at;
    this.seriesInColumns = series;
  }

  /** @internal Of the request that calls add to. */
  protected currentOpcode(): number {
    const at = this.currentRow();
    if (((this.words[at] as number) & 0xff) === RowKind.columns) this.leaveColumns(this.seriesInColumns as SeriesModel);
    return (this.words[this.current] as number) & 0xff;
  }

  /** @internal Sets bits of fm_ce_se. */
  protected flag(bits: number): this {
    const at = this.currentRow();
    (this.words[at] as number) |= bits << (8 satisfies typeof TAG_FLAGS_SHIFT);
    return this;
  }

  /** @internal Changes the request to an opcode that has a use for `imm`. */
  protected recode(opcode: number, name: string, imm: number): this {
    const { words, current } = this;
    words[current + (3 satisfies RequestRow['imm'])] = integer(name, imm);
    words[current] = ((words[current] as number) & ~0xff) | opcode;
    return this;
  }

  private currentRow(): number {
    if (this.current < 0) this.leaveSeries();
    return this.current;
  }

  /** Makes room for a request, and writes what its row cannot hold of its id. Gives the rest of the id. */
  private makeWayFor(id: number): number {
    safeInteger('id', id);
    this.reserve(2 * ROW);
    if (id > MAX_I32) this.start(RowKind.idHigh, Math.floor(id / (MAX_I32 + 1)));
    return id & MAX_I32;
  }

  private rareStartRemote(opcode: number, remote: TableSpan, offset: number, id: number): this {
    const [span, rest] = this.within31Bits(remote, offset);
    this.spans.enlistRemote(span);
    return this.startRemote(opcode, span, rest, this.makeWayFor(id));
  }

  private rarePointer(local: TableSpan, offset: number, length: number): this {
    const [span, rest] = this.within31Bits(local, offset);
    this.spans.enlistLocal(span);
    if (integer("a buffer's length", length, 0, MAX_I32) === 0) return this;
    this.reserve(ROW);
    return this.addPointer(span, rest, length);
  }

  private rareInline(bytes: Uint8Array): this {
    const length = integer('the length of inline data', requireBytes('inline data', bytes).length, 0, MAX_INLINE_BYTES);
    if (length === 0) return this;
    this.inlines.notice(bytes, length);
    this.reserve(ROW + Math.ceil(length / WORD_BYTES));
    this.memory.bytes.set(bytes, (this.end + (2 satisfies BufferRow['offset'])) * WORD_BYTES);
    return this.claimInline(this.end, length);
  }

  /** Takes the rows that a payload has been copied into, after the first 8 bytes. */
  private claimInline(at: number, length: number): this {
    this.words[at] = (length << (16 satisfies typeof TAG_SLOT_SHIFT)) | (0x81 satisfies typeof RowKind.inline);
    this.end = at + ((length + 8 + 15) >> 4) * 4;
    return this;
  }

  private startWideAtomic(
    opcode: number,
    remote: TableSpan,
    offset: number,
    swapAdd: U64,
    compare: U64,
    id: number,
  ): this {
    const first = unsigned64('an operand', swapAdd);
    const second = unsigned64('an operand', compare);
    const { memory, end } = this.startRemote(opcode, remote, offset, id);
    memory.longs[end / 2] = first;
    memory.longs[(end + (2 satisfies OperandRow['compare'])) / 2] = second;
    this.end = end + ROW;
    return this;
  }

  private rareOpenSeries(series: SeriesModel): void {
    this.spans.enlistRemote(series.remote);
    this.spans.enlistLocal(series.local);
    this.reserve(3 * ROW);
    this.openSeries(series);
  }

  private rareAddToSeries(series: SeriesModel, remoteOffset: number, offset: number, length: number, id: number): void {
    const { opcode, remote, local } = series;
    const [, remoteRest] = this.within31Bits(remote, remoteOffset);
    const [, localRest] = this.within31Bits(local, offset);
    const isEmpty = integer("a buffer's length", length, 0, MAX_I32) === 0;
    if (safeInteger('id', id) > MAX_I32 || isEmpty || remoteRest !== remoteOffset || localRest !== offset) {
      this.startRemote(opcode, remote, remoteOffset, id).addPointer(local, offset, length);
      return;
    }
    if (this.current !== series.number) this.openSeries(series);
    this.reserve(ROW);
    this.addToSeries(series, remoteOffset, offset, length, id);
  }

  private addOneByOne(series: SeriesModel, columns: Columns): void {
    const { count, firstId, remoteOffsets, remoteOffset, remoteStride, offsets, offset, stride, lengths, length } =
      columns;
    const { end, current, seriesStart } = this;
    try {
      for (let at = 0; at < count; at++) {
        const remote = remoteOffsets?.[at] ?? remoteOffset + at * remoteStride;
        this.addToSeries(series, remote, offsets?.[at] ?? offset + at * stride, lengths?.[at] ?? length, firstId + at);
      }
    } catch (error) {
      Object.assign(this, { end, current, seriesStart });
      throw error;
    }
  }

  /** Columns have room for their last request's flags but not for its `imm`, so it becomes a request of its own. */
  private leaveColumns({ opcode, remote, local }: SeriesModel): void {
    const at = this.current;
    const [remoteOffset, offset, length, id] = lastInColumns(this.memory.unsignedWords, at);
    integer("a buffer's length", length, 0, MAX_I32);
    const flags = (this.words[at] as number) & 0xff00;
    const { words, current } = this.startRemote(opcode, remote, remoteOffset, id).addPointer(local, offset, length);
    (words[current] as number) |= flags;
    (words[at] as number) ^= flags;
    (words[at + (2 satisfies ColumnsRow['count'])] as number)--;
  }

  /** A series' row has no room for flags, so the last one becomes a request of its own. */
  private leaveSeries(): void {
    if (this.current === NO_REQUEST || this.end === this.seriesStart)
      throw new TypeError('start a request with send(), write(), read() or an atomic first');
    this.reserve(ROW);
    const { words, end, seriesStart } = this;
    const at = end - ROW;
    words[end] = words[seriesStart - ROW] as number;
    words[end + (1 satisfies BufferRow['length'])] = (words[at] as number) & 0x7fff_ffff;
    words[end + (2 satisfies BufferRow['offset'])] = words[at + (3 satisfies SeriesRow['offset'])] as number;
    words[at] = words[seriesStart - 2 * ROW] as number;
    this.current = at;
    this.end = end + ROW;
  }

  private reserve(count: number): void {
    if (this.end + count > this.limit) this.grow(this.end + count + SPARE_WORDS);
  }

  private grow(neededWords: number): void {
    if (neededWords > MAX_WORDS)
      throw new RangeError(`a batch holds at most ${(MAX_WORDS + 1) / ROW} requests and buffers`);
    this.memory.resize(2 ** Math.ceil(Math.log2(neededWords * WORD_BYTES)));
  }

  private followMemory(): void {
    this.words = this.memory.words;
    this.limit = this.words.length - SPARE_WORDS;
    this.stampedContext = 0;
  }

  /** What the sandbox has measured of the spans holds until the context or a key changes. */
  private restamp(context: number): void {
    const { memory, spans } = this;
    // The entry of one may move the other out, but only once: the newest are the last to go.
    while (memory.address === 0 || spans.memory.address === 0) {
      memory.enter();
      spans.memory.enter();
    }
    this.rowsAddress = memory.address;
    this.spansAddress = spans.memory.address;
    this.stamp = spans.stampAfter(this.stamp);
    this.stampedContext = context;
    this.stampedAt = changes.count;
  }
}
