import type { Header } from '../scan/headers.js';
import { HexDump, labelValue, type PlacedRow } from './dump.js';

/** How many lines of other processes may come between two rows of a dump. */
export const PATIENCE_LINES = 200;
const MAX_OPEN_DUMPS = 256;

/** The dumps that are still being printed. Each row goes to the one that it fits best. */
export class OpenDumps {
  readonly #onClose: (dump: HexDump) => void;
  #dumps: HexDump[] = [];
  #latest: HexDump | undefined;

  constructor(onClose: (dump: HexDump) => void) {
    this.#onClose = onClose;
  }

  /** Nothing that starts at or after this line is final. */
  get firstLine(): number {
    return this.#dumps[0]?.line ?? Number.POSITIVE_INFINITY;
  }

  /** The header of the newest dump, if only some of its rows have come. */
  get firstUnfinishedLine(): number {
    const newest = this.#dumps.at(-1);
    return newest?.header && newest.rows.length > 0 ? newest.line : Number.POSITIVE_INFINITY;
  }

  /** A header is still waiting for rows. */
  get isExpecting(): boolean {
    return this.#dumps.some(({ header }) => header);
  }

  announce(header: Header): void {
    this.#closeWhere((dump) => !dump.header && header.linePrefix.startsWith(dump.rows[0]?.linePrefix ?? ''));
    this.#open(new HexDump(header.line, header));
  }

  place(row: PlacedRow): void {
    let best: HexDump | undefined;
    let bestFit = 0;
    for (const dump of this.#dumps) {
      const fit = dump.fit(row);
      // On a tie the newest wins: an older one was more likely cut off than overtaken.
      if (fit > 0 && fit >= bestFit) [best, bestFit] = [dump, fit];
    }
    const dump = best ?? this.#openFor(row);
    if (dump.header && row.linePrefix === '') this.#markMixed(dump);
    dump.add(row);
    this.#latest = dump;
    if (dump.isFull) this.#closeWhere((open) => open === dump);
  }

  /** Whether these digits could be the offset on a line of its own with which `od` and `hexdump` end. */
  isNextLabel(digits: string): boolean {
    const last = this.#latest?.rows.at(-1)?.label;
    return last !== undefined && digits.length === last.length && labelValue(digits) > labelValue(last);
  }

  /** Closes the dumps that have waited too long by this line. */
  expire(line: number): void {
    if (this.#dumps.length > 0) this.#closeWhere((dump) => line - dump.lastLine > PATIENCE_LINES);
  }

  discardLatest(): void {
    this.#dumps = this.#dumps.filter((dump) => dump !== this.#latest);
  }

  closeUnannounced(): void {
    this.#closeWhere((dump) => !dump.header);
  }

  #openFor(row: PlacedRow): HexDump {
    this.#closeWhere((dump) => !dump.header && dump.rows[0]?.linePrefix === row.linePrefix);
    return this.#open(new HexDump(row.line));
  }

  #open(dump: HexDump): HexDump {
    const [oldest] = this.#dumps;
    if (this.#dumps.length >= MAX_OPEN_DUMPS) this.#closeWhere((open) => open === oldest);
    this.#dumps.push(dump);
    return dump;
  }

  /** A row for a dump that a later header has overtaken shows that the two are being printed at once. */
  #markMixed(dump: HexDump): void {
    const latest = this.#latest;
    const rivals = [...this.#dumps, ...(latest ? [latest] : [])].filter(
      (other) => other.line > dump.line && other.header?.origin.program === dump.header?.origin.program,
    );
    for (const mixed of rivals.length > 0 ? [dump, ...rivals] : []) mixed.isMixed = true;
  }

  #closeWhere(shouldClose: (dump: HexDump) => boolean): void {
    const closing = this.#dumps.filter(shouldClose);
    if (closing.length === 0) return;
    this.#dumps = this.#dumps.filter((dump) => !closing.includes(dump));
    for (const dump of closing) this.#onClose(dump);
  }
}
