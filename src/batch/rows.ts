// biome-ignore-all lint/suspicious/noDuplicateEnumValues: different kinds of row have their members in the same places
// Writing rows is the hottest JavaScript in the package, and is shaped for V8, which inlines only some 900 bytes of
// bytecode into a caller's loop. So each hot method is one flat run of checks and stores, with literals and plain
// properties, which take the least bytecode. When a check fails, a rare method puts things right and calls it again.

import type { U64 } from '../base/values.js';
import { integer, MAX_I32, MAX_U32, safeInteger, unsigned64 } from '../base/values.js';
import { Allocation } from '../sandbox/allocation.js';
import { RowKind, TAG_FLAGS_SHIFT } from '../sandbox/records/queue.js';
import { InlineCopier } from './inline.js';
import type { Series } from './series.js';
import { requireSpan, Span, SpanTable } from './span.js';

/** Places in the rows of format/queue-records.ts, in 32-bit words. */
// biome-ignore lint/suspicious/noConstEnum: scripts/inline-enums.mjs compiles its members to literals
const enum Word {
  tag = 0,
  id = 1,
  length = 1,
  offset = 2,
  remoteOffset = 2,
  rawLength = 2,
  compare = 2,
  imm = 3,
  rawBlocks = 3,
  seriesOffset = 3,
  row = 4,
}

// biome-ignore lint/suspicious/noConstEnum: scripts/inline-enums.mjs compiles its members to literals
const enum Bits {
  small = 0x7fff_ffff,
  /** A position under this mask cannot overflow when a constant is added, which saves a check on every store. */
  position = 0x3f_ffff,
  seriesMark = 1 << 31,
  kind = 0xff,
  dataRow = 0x80,
  inlineRow = 0x81,
  slotShift = 16,
  maxInline = 988,
}

const WORD_BYTES = 4;
const NO_REQUEST = -1;
const FIRST_ROWS = 256;
/** Past `limit` there is room for the longest fixed request, and for the sandbox to mark the end and read ahead. */
const SPARE_WORDS = 8 * Word.row;

/** A row has 31 bits for an offset, so a larger one becomes a span of its own. */
function within31Bits(span: Span, offset: number): [Span, number] {
  requireSpan(span);
  if (safeInteger('the offset', offset) <= MAX_I32) return [span, offset];
  const length = span.length - integer('the offset', offset, 0, span.length);
  return [new Span({ address: span.address + BigInt(offset), length, lkey: span.lkey, rkey: span.rkey }), 0];
}

/** The rows of a batch. `Batch` has the rest of its methods. */
export class Rows {
  /** @internal */
  protected block = new Allocation(FIRST_ROWS * Word.row * WORD_BYTES);
  /** @internal */
  protected readonly spans = new SpanTable();
  /** @internal A position in `words`. */
  protected end = 0;
  private words = this.block.words;
  private limit = this.words.length - SPARE_WORDS;
  /** The position of the request that calls add to or, below NO_REQUEST, the number of the series that is open. */
  private current = NO_REQUEST;
  private seriesStart = 0;
  private tableId = this.spans.id;
  private readonly inlines = new InlineCopier();

  clear(): this {
    this.end = 0;
    this.current = NO_REQUEST;
    this.tableId = this.spans.tidy();
    return this;
  }

  /** Adds a buffer to the request. An empty one is left out, since the card reads a length of 0 as 2 GiB. */
  data(local: Span, offset: number, length: number): this {
    const at = this.end & Bits.position;
    const { words } = this;
    if (
      (offset & Bits.small) !== offset ||
      (length & Bits.small) !== length ||
      length === 0 ||
      local.localTable !== this.tableId ||
      at >= this.limit
    ) {
      return this.rareData(local, offset, length);
    }
    words[at] = local.localSlot | Bits.dataRow;
    words[at + Word.length] = length;
    words[at + Word.offset] = offset;
    this.end = at + Word.row;
    return this;
  }

  /** Adds bytes that travel inside the WQE. They are copied now. */
  inline(bytes: Uint8Array): this {
    const at = this.end & Bits.position;
    const length = this.inlines.copyFamiliar(bytes, this.block, at + Word.offset, this.limit);
    return length === 0 ? this.rareInline(bytes) : this.claimInline(at, length);
  }

  /** @internal Starts a request that has no remote address. */
  protected start(kind: number, id: number): this {
    const at = this.end & Bits.position;
    const { words } = this;
    if ((id & Bits.small) !== id || at >= this.limit) return this.start(kind, this.makeWayFor(id));
    words[at] = kind;
    words[at + Word.id] = id;
    this.current = at;
    this.end = at + Word.row;
    return this;
  }

  /** @internal */
  protected startRemote(opcode: number, remote: Span, offset: number, id: number): this {
    const at = this.end & Bits.position;
    const { words } = this;
    if (
      (offset & Bits.small) !== offset ||
      (id & Bits.small) !== id ||
      remote.remoteTable !== this.tableId ||
      at >= this.limit
    ) {
      return this.rareStartRemote(opcode, remote, offset, id);
    }
    words[at] = remote.remoteSlot | opcode;
    words[at + Word.id] = id;
    words[at + Word.remoteOffset] = offset;
    this.current = at;
    this.end = at + Word.row;
    return this;
  }

  /** @internal */
  protected startAtomic(opcode: number, remote: Span, offset: number, swapAdd: U64, compare: U64, id: number): this {
    if (
      typeof swapAdd !== 'number' ||
      typeof compare !== 'number' ||
      (swapAdd & Bits.small) !== swapAdd ||
      (compare & Bits.small) !== compare
    ) {
      return this.startWideAtomic(opcode, remote, offset, swapAdd, compare, id);
    }
    const at = this.startRemote(opcode, remote, offset, id).end & Bits.position;
    const { words } = this;
    words[at] = swapAdd;
    words[at + 1] = 0;
    words[at + Word.compare] = compare;
    words[at + Word.compare + 1] = 0;
    this.end = at + Word.row;
    return this;
  }

  /** @internal Starts a finished WQE, and gives the byte in `block` where its `length` bytes go. Padding is zeroed. */
  protected startRaw(length: number, blocks: number, id: number): number {
    const payloadWords = ((length + 15) >> 4) * Word.row;
    this.reserve(payloadWords + 2 * Word.row);
    const { words, current, end } = this.start(RowKind.raw, id);
    words[current + Word.rawLength] = length;
    words[current + Word.rawBlocks] = blocks;
    this.current = NO_REQUEST;
    this.end = end + payloadWords;
    if (length < payloadWords * WORD_BYTES) words.fill(0, this.end - Word.row, this.end);
    return end * WORD_BYTES;
  }

  /** @internal Writes the model that the series' rows follow. */
  protected openSeries(series: Series): Series {
    const { remote, local } = series;
    if (remote.remoteTable !== this.tableId) this.spans.enlistRemote(remote);
    if (local.localTable !== this.tableId) this.spans.enlistLocal(local);
    this.reserve(3 * Word.row);
    const at = this.end & Bits.position;
    const { words } = this;
    words[at] = RowKind.series;
    words[at + Word.row] = remote.remoteSlot | series.opcode;
    words[at + 2 * Word.row] = local.localSlot | Bits.dataRow;
    this.end = at + 3 * Word.row;
    this.seriesStart = this.end;
    this.current = series.number;
    return series;
  }

  /** @internal */
  addToSeries(series: Series, remoteOffset: number, offset: number, length: number, id: number): void {
    const at = this.end & Bits.position;
    const { words } = this;
    if (
      (remoteOffset & Bits.small) !== remoteOffset ||
      (offset & Bits.small) !== offset ||
      (length & Bits.small) !== length ||
      length === 0 ||
      (id & Bits.small) !== id ||
      this.current !== series.number ||
      at >= this.limit
    ) {
      this.rareAddToSeries(series, remoteOffset, offset, length, id);
      return;
    }
    words[at] = length | Bits.seriesMark;
    words[at + Word.id] = id;
    words[at + Word.remoteOffset] = remoteOffset;
    words[at + Word.seriesOffset] = offset;
    this.end = at + Word.row;
  }

  /** @internal Of the request that calls add to. */
  protected currentOpcode(): number {
    if (this.current < NO_REQUEST && this.end > this.seriesStart) this.leaveSeries();
    if (this.current > NO_REQUEST) return (this.words[this.current] as number) & Bits.kind;
    throw new TypeError('start a request with send(), write(), read() or an atomic first');
  }

  /** @internal Sets bits of fm_ce_se. */
  protected flag(bits: number): this {
    this.currentOpcode();
    (this.words[this.current] as number) |= bits << TAG_FLAGS_SHIFT;
    return this;
  }

  /** @internal Changes the request to an opcode that has a use for `imm`. */
  protected recode(opcode: number, name: string, imm: number): this {
    const { words, current } = this;
    words[current + Word.imm] = imm >>> 0 === imm ? imm : integer(name, imm, 0, MAX_U32);
    words[current] = ((words[current] as number) & ~Bits.kind) | opcode;
    return this;
  }

  /** Makes room for a request, and writes what its row cannot hold of its id. Gives the rest of the id. */
  private makeWayFor(id: number): number {
    safeInteger('id', id);
    this.reserve(2 * Word.row);
    if (id > MAX_I32) this.start(RowKind.idHigh, Math.floor(id / (MAX_I32 + 1)));
    return id & Bits.small;
  }

  private rareStartRemote(opcode: number, remote: Span, offset: number, id: number): this {
    const [span, rest] = within31Bits(remote, offset);
    if (span.remoteTable !== this.tableId) this.spans.enlistRemote(span);
    return this.startRemote(opcode, span, rest, this.makeWayFor(id));
  }

  private rareData(local: Span, offset: number, length: number): this {
    const [span, rest] = within31Bits(local, offset);
    if (span.localTable !== this.tableId) this.spans.enlistLocal(span);
    if (integer("a buffer's length", length, 0, MAX_I32) === 0) return this;
    this.reserve(Word.row);
    return this.data(span, rest, length);
  }

  private rareInline(bytes: Uint8Array): this {
    if (!(bytes instanceof Uint8Array)) throw new TypeError('inline data must be a Uint8Array');
    const length = integer('the length of inline data', bytes.length, 0, Bits.maxInline);
    if (length === 0) return this;
    this.reserve(Word.row + Math.ceil(length / WORD_BYTES));
    this.inlines.copy(bytes, this.block, this.end + Word.offset);
    return this.claimInline(this.end, length);
  }

  /** Takes the rows that a payload has been copied into, after the first two words. */
  private claimInline(at: number, length: number): this {
    this.words[at] = (length << Bits.slotShift) | Bits.inlineRow;
    this.end = at + ((length + Word.offset * 4 + 15) >> 4) * Word.row;
    return this;
  }

  private startWideAtomic(opcode: number, remote: Span, offset: number, swapAdd: U64, compare: U64, id: number): this {
    const first = unsigned64('an operand', swapAdd);
    const second = unsigned64('an operand', compare);
    const { block, end } = this.startRemote(opcode, remote, offset, id);
    block.longs[end / 2] = first;
    block.longs[(end + Word.compare) / 2] = second;
    this.end = end + Word.row;
    return this;
  }

  private rareAddToSeries(series: Series, remoteOffset: number, offset: number, length: number, id: number): void {
    const { opcode, remote, local } = series;
    const [, remoteRest] = within31Bits(remote, remoteOffset);
    const [, localRest] = within31Bits(local, offset);
    const isEmpty = integer("a buffer's length", length, 0, MAX_I32) === 0;
    if (safeInteger('id', id) > MAX_I32 || isEmpty || remoteRest !== remoteOffset || localRest !== offset) {
      this.startRemote(opcode, remote, remoteOffset, id).data(local, offset, length);
      return;
    }
    if (this.current !== series.number) this.openSeries(series);
    this.reserve(Word.row);
    this.addToSeries(series, remoteOffset, offset, length, id);
  }

  /** A series' row has no room for flags, so the last one becomes a request of its own. */
  private leaveSeries(): void {
    this.reserve(Word.row);
    const { words, end, seriesStart } = this;
    const at = end - Word.row;
    words[end] = words[seriesStart - Word.row] as number;
    words[end + Word.length] = (words[at] as number) ^ Bits.seriesMark;
    words[end + Word.offset] = words[at + Word.seriesOffset] as number;
    words[at] = words[seriesStart - 2 * Word.row] as number;
    this.current = at;
    this.end = end + Word.row;
  }

  private reserve(count: number): void {
    if (this.end + count > this.limit) this.grow(this.end + count + SPARE_WORDS);
  }

  private grow(neededWords: number): void {
    const maxRows = (Bits.position + 1) / Word.row;
    if (neededWords > Bits.position) throw new RangeError(`a batch holds at most ${maxRows} requests and buffers`);
    this.block = this.block.grownTo(2 ** Math.ceil(Math.log2(neededWords * WORD_BYTES)));
    this.words = this.block.words;
    this.limit = this.words.length - SPARE_WORDS;
  }
}
