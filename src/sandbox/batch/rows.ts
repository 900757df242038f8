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
import { MAX_WQE_BLOCKS, ROW_BYTES, RowKind, type TAG_SLOT_SHIFT } from '../records/queue.js';
import { sandbox } from '../sandbox.js';
import { InlineCopier } from './inline.js';
import { BatchMemory } from './memory.js';
import type { BufferRow, OperandRow, RawRow, RequestRow } from './rows.generated.js';
import { SpanTable, type TableSpan } from './spans.js';

// V8 folds a module's own constant, where it would load an import.
const changes = contextChanges;
const ROW = 4;
const NO_REQUEST = -1;
const FIRST_BYTES = 256 * ROW_BYTES;
const MAX_WORDS = 0x3f_ffff;
const MAX_INLINE_BYTES = 988;
/** Past `limit` there is room for the longest fixed request, and for the sandbox to mark the end and read ahead. */
const SPARE_WORDS = 8 * ROW;

/** The rows of a batch, as records/queue.ts lays them out. Positions count 32-bit words.  */
export abstract class Rows {
  /** @internal */
  protected readonly memory = new BatchMemory(
    FIRST_BYTES,
    () => this.followMemory(),
    () => (this.end + SPARE_WORDS) * WORD_BYTES,
  );
  /** @internal */
  protected end = 0;
  /** @internal */
  protected readonly spans = new SpanTable(() => this.followMemory());
  /** @internal */
  protected words = this.memory.words;
  /** @internal */
  protected limit = this.words.length - SPARE_WORDS;
  /** @internal The position of the request that calls add to or, below NO_REQUEST, the number of the series that is open. */
  protected current = NO_REQUEST;
  /** @internal */
  protected tableId = this.spans.id;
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
    this.spans.memory.leave();
    this.memory.leave();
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

  /** @internal The room lasts only until any batch, or this one's table of spans, next takes memory. */
  protected reserve(count: number): void {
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
