/** In a log that is full of other hex, rows are put aside unread, in case one soon after them is of a WQE or a CQE. */
import { PATIENCE_LINES } from '../hex/open-dumps.js';

/** Lines that went by unread, and the last of them that was not blank. */
export interface Skipped {
  readonly count: number;
  readonly text: string;
}

export interface DeferredRow {
  readonly text: string;
  readonly line: number;
  skipped: Skipped | undefined;
}

const MIN_KEPT = 16;
/** Rows are forgotten in multiples of this, so that the first that is kept still starts a 64-byte block. */
const ROWS_PER_BLOCK = 8;

export class DeferredRows {
  #rows: DeferredRow[] = [];
  #adjacentRows = 0;

  add(row: DeferredRow): void {
    this.#adjacentRows = row.skipped ? 1 : this.#adjacentRows + 1;
    if (this.#rows.push(row) < 2 * MIN_KEPT) return;
    this.#rows = this.#rows.slice(-MIN_KEPT - (this.#adjacentRows % ROWS_PER_BLOCK));
    (this.#rows[0] as DeferredRow).skipped ??= { count: MIN_KEPT, text: '' };
  }

  /** Those that may belong to the same dump as this line. */
  take(line: number): DeferredRow[] {
    this.#adjacentRows = 0;
    return this.#rows.length === 0 ? [] : this.#rows.splice(0).filter((row) => line - row.line <= PATIENCE_LINES);
  }
}
