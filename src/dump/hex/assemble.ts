import { concatBytes } from '../../base/bytes.js';
import { MAX_DUMP_BYTES, type PlacedRow } from './dump.js';
import { BYTE_WIDTH, type ByteOrder, copiesToKeep, groupBytes, LIST_WIDTH, ROW_BYTES, rowLength } from './row.js';
import type { RowContext } from './surroundings.js';

/** Where a row's bytes start. */
export interface RowPlace {
  readonly offset: number;
  readonly length: number;
  readonly line: number;
  readonly context: RowContext;
  /** Text, extra blank lines or a change of shape come before it, so an entry may start here. */
  readonly isBreak: boolean;
  /** It is long enough to be a whole entry on one line. */
  readonly isWide: boolean;
}

/** Bytes with no gap in them. */
export interface ByteRun {
  /** From the dump's first offset, or from 0 if a header announced it. */
  readonly start: number;
  readonly end: number;
  readonly bytes: Uint8Array;
  readonly marks: readonly RowPlace[];
  /** Lines whose row was longer than the next row's offset allows. */
  readonly trimmedLines: readonly number[];
}

/** `od` prints octal offsets, and both it and `xxd` can print decimal ones. */
const RADIXES = [16, 8, 10];
/** Enough of a label to subtract, and few enough digits to be exact. */
const LABEL_DIGITS = 12;

/** Joins wrapped rows to the row whose label they share. */
function withContinuationsJoined(rows: readonly PlacedRow[]): PlacedRow[] {
  const joined: PlacedRow[] = [];
  for (const row of rows) {
    const last = joined.at(-1);
    if (last?.label === undefined || row.label !== undefined) joined.push(row);
    else joined[joined.length - 1] = { ...last, groups: [...last.groups, ...row.groups] };
  }
  return joined;
}

function offsetsOf(rows: readonly PlacedRow[]): number[] {
  const inRadix = (radix: number): number[] =>
    rows.map(({ label = '' }) => Number.parseInt(label.slice(-LABEL_DIGITS), radix));
  const agreement = (offsets: number[]): number =>
    rows.filter((row, index) => (offsets[index] ?? 0) + rowLength(row) === offsets[index + 1]).length;
  const radixes = rows.some(({ label = '' }) => /[a-f]/i.test(label)) ? [16] : RADIXES;
  return radixes.map(inRadix).reduce((best, offsets) => (agreement(offsets) > agreement(best) ? offsets : best));
}

/** An array's elements are as wide as its widest, rounded up to a size that C has. */
function listWidth(rows: readonly PlacedRow[]): number {
  let width = BYTE_WIDTH;
  for (const { groups } of rows) for (const { length } of groups) while (width < length) width *= 2;
  return width;
}

class RunBuilder {
  readonly start: number;
  /** The offset after the last row, which counts the copies that were left out. */
  end: number;
  length = 0;
  readonly #parts: Uint8Array[] = [];
  readonly #marks: RowPlace[] = [];
  readonly trimmedLines: number[] = [];

  constructor(start: number) {
    this.start = start;
    this.end = start;
  }

  add(bytes: Uint8Array, mark: Omit<RowPlace, 'offset' | 'length'>): void {
    if (bytes.length === 0) return;
    this.#marks.push({ ...mark, offset: this.length, length: bytes.length });
    this.#parts.push(bytes);
    this.length += bytes.length;
  }

  finish(): ByteRun {
    return {
      start: this.start,
      end: this.end,
      bytes: concatBytes(this.#parts),
      marks: this.#marks,
      trimmedLines: this.trimmedLines,
    };
  }
}

/** A dump's bytes, in as many runs as there are gaps between its offsets. A ring needs every byte that `*` stands for. */
export function assemble(dumpRows: readonly PlacedRow[], order: ByteOrder, isRing = false): ByteRun[] {
  const rows = withContinuationsJoined(dumpRows);
  if (rows.length === 0) return [];
  return rows[0]?.label === undefined ? [assembleInOrder(rows, order)] : assembleByOffset(rows, order, isRing);
}

function assembleInOrder(rows: readonly PlacedRow[], order: ByteOrder): ByteRun {
  const elementWidth = rows[0]?.width === LIST_WIDTH ? listWidth(rows) : undefined;
  // In a double-spaced paste, one blank line is no break.
  const usualBlanks = rows
    .slice(1)
    .reduce((least, row) => Math.min(least, row.blankLinesBefore), Number.POSITIVE_INFINITY);
  const builder = new RunBuilder(0);
  let wasWide = false;
  for (const row of rows) {
    const isOneNumber = row.groups.length === 1 && row.width >= ROW_BYTES * 2;
    const bytes = groupBytes(row.groups, elementWidth ?? row.width, isOneNumber ? 'big' : order);
    const isWide = bytes.length > ROW_BYTES && bytes.length % ROW_BYTES === 0;
    const isBreak = row.isAfterText || row.blankLinesBefore > usualBlanks || isOneNumber;
    builder.add(bytes, { line: row.line, context: row.context, isBreak, isWide: isWide || wasWide });
    wasWide = isWide;
  }
  return builder.finish();
}

function assembleByOffset(rows: readonly PlacedRow[], order: ByteOrder, isRing: boolean): ByteRun[] {
  const offsets = offsetsOf(rows);
  const runs: ByteRun[] = [];
  let builder = new RunBuilder(offsets[0] ?? 0);
  let stride = Number.POSITIVE_INFINITY;
  for (const [index, row] of rows.entries()) {
    const offset = offsets[index] ?? 0;
    if (offset !== builder.end) {
      runs.push(builder.finish());
      builder = new RunBuilder(offset);
    }
    const printed = groupBytes(row.groups, row.width, order);
    const next = rows[index + 1];
    const room = next ? (offsets[index + 1] ?? 0) - offset : stride;
    const isGapAhead = room >= 2 * ROW_BYTES && printed.length < 2 * ROW_BYTES;
    const bytes = printed.subarray(0, isGapAhead ? ROW_BYTES : room);
    if (bytes.length < printed.length && row.width === BYTE_WIDTH) builder.trimmedLines.push(row.line);
    if (bytes.length === room) stride = room;

    const mark = { line: row.line, context: row.context, isBreak: row.isAfterText, isWide: false };
    const copies = next?.isAfterStar && room % bytes.length === 0 && room <= MAX_DUMP_BYTES ? room / bytes.length : 1;
    builder.add(repeated(bytes, isRing ? copies : copiesToKeep(copies, bytes.length)), mark);
    builder.end = offset + copies * bytes.length;
  }
  return [...runs, builder.finish()].filter(({ bytes }) => bytes.length > 0);
}

function repeated(bytes: Uint8Array, copies: number): Uint8Array {
  if (copies === 1) return bytes;
  const all = new Uint8Array(bytes.length * copies);
  all.set(bytes);
  for (let filled = bytes.length; filled < all.length; filled *= 2) all.copyWithin(filled, 0, filled);
  return all;
}

/** The mark of the row that holds this byte. */
export function rowIndexAt(marks: readonly RowPlace[], offset: number): number {
  let [low, high] = [0, marks.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if ((marks[middle]?.offset ?? 0) <= offset) low = middle;
    else high = middle - 1;
  }
  return low;
}

export function lineAt({ marks }: ByteRun, offset: number): number {
  return marks[rowIndexAt(marks, offset)]?.line ?? 0;
}
