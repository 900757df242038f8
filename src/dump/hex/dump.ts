import { isAllZero, MEBIBYTE } from '../../base/bytes.js';
import { BLOCK_BYTES } from '../../format/field.js';
import { claimedBytes } from '../../format/ring.js';
import type { Header } from '../scan/headers.js';
import { BYTE_WIDTH, groupBytes, LIST_WIDTH, ROW_BYTES, type Row, rowLength, WORD_WIDTH } from './row.js';
import { CQE_TAIL, endsErrorCqe, startsErrorCqe, startsWqe } from './shapes.js';
import type { RowContext } from './surroundings.js';

/** A row with its place in the input. */
export interface PlacedRow extends Row {
  readonly line: number;
  readonly linePrefix: string;
  readonly context: RowContext;
  /** A line of text came between this row and the one before. */
  readonly isAfterText: boolean;
  readonly blankLinesBefore: number;
  /** A `*` stands for rows like the one before. */
  readonly isAfterStar: boolean;
}

/** The largest dump that is read as one. Longer runs of bare hex are cut between entries, from a quarter of it on. */
export const MAX_DUMP_BYTES = 4 * MEBIBYTE;
const MAX_DUMP_ROWS = 300_000;
const PREFERRED_ROWS = 4096;

/** How well a row fits a dump. The parts add up, and each outweighs all those below it. */
const Fit = { none: 0, possible: 1, announced: 1, rightPlace: 3, samePrefix: 6 } as const;

export const labelValue = (label: string): bigint => BigInt(`0x${label}`);

const bytesOf = (row: Row): Uint8Array => groupBytes(row.groups, row.width || BYTE_WIDTH, 'big');

/** The rows of one dump, gathered while lines of other processes may come between them. */
export class HexDump {
  readonly header: Header | undefined;
  readonly rows: PlacedRow[] = [];
  readonly line: number;
  lastLine: number;
  /** Its rows alternate with those of another dump, and no prefix says whose they are. */
  isMixed = false;
  /** Bytes up to the end of the last row, counting any that are missing. */
  #size = 0;
  #base: bigint | undefined;
  #lastOffset = 0;
  #isPrefixSteady = false;

  constructor(line: number, header?: Header) {
    this.header = header;
    this.line = line;
    this.lastLine = line;
  }

  get isLabelled(): boolean {
    return this.#base !== undefined;
  }

  get expectedLength(): number | undefined {
    const [first] = this.rows;
    if (this.header?.content !== 'wqe' || this.header.length !== undefined) return this.header?.length;
    return first && rowLength(first) >= ROW_BYTES / 2 ? claimedBytes(bytesOf(first), 0) : undefined;
  }

  get isFull(): boolean {
    return (
      this.#size >= Math.min(this.expectedLength ?? MAX_DUMP_BYTES, MAX_DUMP_BYTES) || this.rows.length > MAX_DUMP_ROWS
    );
  }

  /** 0 if the row cannot belong here; otherwise more for a better claim. */
  fit(row: PlacedRow): number {
    const place = this.#placeFit(row);
    if (place === Fit.none) return Fit.none;
    const announced = this.header ? Fit.announced : 0;
    if (this.#isSamePrefix(row)) return place + announced + Fit.samePrefix;
    return this.#toleratesPrefix(row) ? place + announced : Fit.none;
  }

  add(row: PlacedRow): void {
    const [first] = this.rows;
    const last = this.rows.at(-1);
    // Without offsets, a short row that no continuation completes was damaged or was never part of the dump.
    if (this.header && last && !this.isLabelled && this.#size % ROW_BYTES !== 0 && rowLength(row) === ROW_BYTES) {
      while (this.#size % ROW_BYTES !== 0) this.#size -= rowLength(this.rows.pop() ?? row);
    }
    if (row.label !== undefined) {
      this.#base ??= this.#baseFor(row.label);
      this.#lastOffset = Number(labelValue(row.label) - this.#base);
      this.#size = this.#lastOffset;
    }
    this.#size += rowLength(row);
    if (row.linePrefix && !this.#isPrefixSteady) {
      this.#isPrefixSteady = first ? first.linePrefix === row.linePrefix : this.#isSamePrefix(row);
    }
    this.rows.push(row);
    this.lastLine = row.line;
  }

  /** A header's rows count from 0, even if the first ones are lost, unless they carry addresses. */
  #baseFor(label: string): bigint {
    const value = labelValue(label);
    return this.header && value < MAX_DUMP_BYTES ? 0n : value;
  }

  #isSamePrefix({ linePrefix }: PlacedRow): boolean {
    const own = this.rows[0]?.linePrefix;
    if (own === undefined) return this.header?.linePrefix.startsWith(linePrefix) ?? false;
    // A line without a line end of its own may come before the row.
    return (
      linePrefix === own || (own !== '' && this.header !== undefined && linePrefix.startsWith(own) && /\W$/.test(own))
    );
  }

  /** Some prefixes change from line to line in ways that are not known here, such as line numbers. */
  #toleratesPrefix(row: PlacedRow): boolean {
    if (row.isAlone) return this.header !== undefined || this.#size % ROW_BYTES !== 0;
    if (this.#isPrefixSteady) return false;
    if (this.header || row.label !== undefined) return true;
    const shape = (linePrefix = ''): string => linePrefix.replace(/[\da-f]*\d[\da-f]*/g, '#');
    const [first = row] = this.rows;
    // A program may put each segment's name before it.
    const isWqeUnfinished =
      !row.isAfterText && startsWqe(bytesOf(first)) && this.#size < claimedBytes(bytesOf(first), 0);
    return (isWqeUnfinished || shape(row.linePrefix) === shape(first.linePrefix)) && !startsWqe(bytesOf(row));
  }

  #placeFit(row: PlacedRow): number {
    const [first] = this.rows;
    if (first && this.isLabelled && row.label === undefined) {
      const lastRowLength = this.#size - this.#lastOffset;
      const isContinuation = row.isAlone && !row.isAfterText && row.width === first.width && lastRowLength < ROW_BYTES;
      return isContinuation ? Fit.possible + Fit.rightPlace : Fit.none;
    }
    if (first && !this.isLabelled && row.label !== undefined) return Fit.none;
    if (this.header && first && row.context.isIntroduced && row.context !== first.context && !this.isLabelled)
      return Fit.none;
    if (!this.#suitsWidth(row) || this.#isLongEnoughBefore(row)) return Fit.none;
    if (row.label === undefined) return Fit.possible + (this.#suitsPosition(row) ? Fit.rightPlace : 0);

    const offset = Number(labelValue(row.label) - (this.#base ?? this.#baseFor(row.label)));
    const isAhead = first === undefined || offset > this.#lastOffset;
    if (!isAhead || offset >= (this.expectedLength ?? MAX_DUMP_BYTES)) return Fit.none;
    return Fit.possible + (offset <= this.#size ? Fit.rightPlace : 0);
  }

  #suitsWidth(row: PlacedRow): boolean {
    const [first] = this.rows;
    if (!first) {
      const isDriverWidth = row.width === BYTE_WIDTH || row.width === WORD_WIDTH;
      const isFullEnough = row.label !== undefined || rowLength(row) >= ROW_BYTES / 2;
      return isFullEnough && (isDriverWidth || (row.isAlone && row.width >= ROW_BYTES * 2));
    }
    if (row.width === first.width || row.groups.length === 0) return true;
    const isBare = (other: Row): boolean => other.isAlone && other.label === undefined && other.width !== LIST_WIDTH;
    return !this.header && isBare(row) && isBare(first);
  }

  /** Bare hex may go on for ever, so a long dump ends where an entry begins. */
  #isLongEnoughBefore(row: PlacedRow): boolean {
    if (this.header || (this.rows.length < PREFERRED_ROWS && this.#size < MAX_DUMP_BYTES / 4)) return false;
    const bytes = groupBytes(row.groups, row.width || BYTE_WIDTH, row.order);
    const previous = this.rows.at(-1) ?? row;
    const followsCqe = rowLength(previous) === ROW_BYTES && endsErrorCqe(bytesOf(previous));
    // Hex in which no entry begins for so long is something else, or a queue of good CQEs, and any block may end it.
    const isOverdue = this.rows.length >= 2 * PREFERRED_ROWS && this.#size % BLOCK_BYTES === 0 && !isAllZero(bytes);
    return startsWqe(bytes) || startsErrorCqe(bytes) || followsCqe || isOverdue;
  }

  /** The last row of an error CQE is unmistakable, which untangles the dumps of ranks that print no prefix. */
  #suitsPosition(row: PlacedRow): boolean {
    if (this.header?.content !== 'error-cqe' || rowLength(row) !== ROW_BYTES) return true;
    return endsErrorCqe(bytesOf(row)) === (this.#size === CQE_TAIL);
  }
}
