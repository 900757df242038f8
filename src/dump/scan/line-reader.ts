import type { Collector, ForcedKind, Problem } from '../found.js';
import { readAnnounced } from '../hex/announced.js';
import { findRows } from '../hex/find-rows.js';
import { OpenDumps } from '../hex/open-dumps.js';
import { copiesToKeep, ROW_BYTES, type Row, rowLength } from '../hex/row.js';
import { findSourceRow } from '../hex/source-rows.js';
import { Surroundings } from '../hex/surroundings.js';
import { readUnannounced } from '../hex/unannounced.js';
import { unquoted } from './clean.js';
import { mistypedGroup, whyMalformed } from './damage.js';
import { findHeader } from './headers.js';
import { MessageFinder } from './messages.js';
import { linePrefixOf } from './prefix.js';

const STAR = /(?:^|\s)\*$/;
const LAST_OFFSET = /(?:^|\s)([\da-f]{6,16}):?$/i;
/** syslog folds identical lines, such as a CQE's rows of zeros, in one of two ways. */
const REPEATED = /(last )?message repeated (\d{1,3}) times?(: \[)?/i;
const MAX_MALFORMED = 100;
const MAX_HEADER_LINES = 3;
/** After this many rows in which there was no entry, the log is taken to be full of other hex. */
const MAX_FRUITLESS_ROWS = 2000;
const MAX_SOURCE_LINE = 500_000;

/** Reads clean lines one at a time: headers, rows of hex and reports in words. */
export class LineReader {
  readonly dumps: OpenDumps;
  readonly #collector: Collector;
  readonly #messages: MessageFinder;
  readonly #surroundings = new Surroundings();
  #wrappedHeader: { text: string; lines: number; complete(text: string): boolean } | undefined;
  readonly #malformed: Problem[] = [];
  #hasSeenProgram = false;
  #earlier = '';
  #lastRow: Row | undefined;
  #isAfterText = false;
  #isAfterStar = false;
  #blankLines = 0;
  #fruitlessRows = 0;
  #isUnderWord = false;

  constructor(collector: Collector, forced: ForcedKind | undefined) {
    this.#collector = collector;
    this.#messages = new MessageFinder(collector);
    const doubting: Collector = { found: collector.found, problem: (problem) => this.#report(problem) };
    this.dumps = new OpenDumps((dump) => {
      if (dump.header) return readAnnounced(dump, dump.header, collector);
      const hasEntries = readUnannounced(dump, forced, doubting) || forced !== undefined;
      if (!this.isAmongOtherHex) this.#fruitlessRows = hasEntries ? 0 : this.#fruitlessRows + dump.rows.length;
    });
  }

  get isAmongOtherHex(): boolean {
    return this.#fruitlessRows > MAX_FRUITLESS_ROWS;
  }

  /** A header, or the word WQE or CQE, says that the next rows matter whatever they hold. */
  get wantsRows(): boolean {
    return (this.#isUnderWord && !this.#isAfterText) || this.dumps.isExpecting;
  }

  /** Lines of no interest went by unread, and `last` was the last of them. */
  skipped(count: number, last: string, line: number): void {
    // A wrapped report may begin a line before its first rare word.
    this.#messages.read(last, line, '');
    this.#surroundings.skipped(count - 1);
    this.#text(last);
  }

  end(): void {
    this.#messages.giveUp();
    this.dumps.expire(Number.POSITIVE_INFINITY);
    const kind = this.#surroundings.isHexFile && !this.#hasSeenProgram ? 'malformed' : 'unrecognised';
    for (const problem of this.#malformed.splice(0)) this.#collector.problem({ ...problem, kind });
  }

  /** Bad hex is a fault in a file of hex and mere noise in a log, and only the end shows which this is. */
  #report(problem: Problem): void {
    if (problem.kind !== 'malformed') this.#collector.problem(problem);
    else if (this.#malformed.length < MAX_MALFORMED) this.#malformed.push(problem);
  }

  /** Returns whether the line held anything, in which case the next lines may continue it. */
  read(text: string, line: number): boolean {
    if (this.#readFoldedRows(text, line)) return true;
    if (unquoted(text) === '') {
      this.#blankLines++;
      return false;
    }
    this.#continueHeader(text);
    const isReport = this.#messages.read(text, line, this.#earlier);
    this.#hasSeenProgram ||= isReport;
    const hasRows = this.#readHeadersAndRows(text, line);
    if (!hasRows) this.#text(text);
    this.#earlier = text;
    return hasRows || isReport || this.#messages.isWaiting || this.#wrappedHeader !== undefined;
  }

  #text(text: string): void {
    this.#surroundings.text(text);
    this.#earlier = text;
    this.#isAfterText = true;
    if (/^\s*[}\]][\s;,)]*$/.test(text)) this.dumps.closeUnannounced();
  }

  /** The lines by which `hexdump`, `od` and syslog stand for rows that they do not print. */
  #readFoldedRows(text: string, line: number): boolean {
    const last = this.#lastRow;
    if (!last || this.#isAfterText) return false;
    if (last.label === undefined && last.isAlone && text === '*' && !this.dumps.isExpecting) {
      this.#report({
        kind: 'malformed',
        line,
        message: 'without offsets, "*" does not say how many rows it stands for; run od with -v',
      });
      this.dumps.discardLatest();
      return true;
    }
    if (last.label !== undefined) {
      if (STAR.test(text) && linePrefixOf(text) === linePrefixOf(last.prefix)) {
        this.#isAfterStar = true;
        return true;
      }
      const label = LAST_OFFSET.exec(text)?.[1];
      const isOnItsOwn =
        label !== undefined && linePrefixOf(text.slice(0, text.lastIndexOf(label))) === linePrefixOf(last.prefix);
      if (
        isOnItsOwn &&
        this.dumps.isNextLabel(label) &&
        (last.width !== label.length || rowLength(last) >= ROW_BYTES)
      ) {
        this.#place({ ...last, groups: [], label }, line);
        return true;
      }
    }
    const [, isLastMessage, count, isQuoted] = REPEATED.exec(text) ?? [];
    if (!isLastMessage && !(isQuoted && findRows(text).length > 0)) return false;
    for (let copy = 0; copy < copiesToKeep(Number(count), rowLength(last) || ROW_BYTES); copy++)
      this.#place(last, line);
    return true;
  }

  #continueHeader(text: string): void {
    const wrapped = this.#wrappedHeader;
    if (!wrapped) return;
    wrapped.text += ` ${unquoted(text)}`;
    if (wrapped.complete(wrapped.text) || ++wrapped.lines >= MAX_HEADER_LINES) this.#wrappedHeader = undefined;
  }

  /** Returns whether the line ends in hex, or at least holds some and no header. */
  #readHeadersAndRows(text: string, line: number): boolean {
    let found = findHeader(text, line);
    if (!found) return this.#readRows(text, line);
    this.#hasSeenProgram = true;
    let rest = text;
    while (found) {
      for (const row of findRows(rest.slice(0, found.start))) this.#place(row, line);
      this.dumps.announce(found.header);
      const headerText = rest.slice(found.start);
      if (!found.complete(headerText)) this.#wrappedHeader = { text: headerText, lines: 1, complete: found.complete };
      rest = rest.slice(found.end);
      found = findHeader(rest, line);
    }
    this.#text(text);
    for (const row of findRows(rest, false)) this.#place({ ...row, prefix: '' }, line);
    return true;
  }

  #readRows(text: string, line: number): boolean {
    const sourceRow = text.length <= MAX_SOURCE_LINE ? findSourceRow(text.replace(/^[\s>]+/, '')) : undefined;
    const rows = sourceRow ? [sourceRow] : findRows(text);
    const isSound =
      sourceRow !== undefined ||
      rows.some((row) => row.isAlone || row.label !== undefined || rowLength(row) % ROW_BYTES === 0);
    const reason =
      !isSound && this.#surroundings.isMostlyHex && !this.dumps.isExpecting ? whyMalformed(unquoted(text)) : undefined;
    if (reason) {
      this.#report({ kind: 'malformed', line, message: reason });
      this.dumps.closeUnannounced();
      return false;
    }
    if (!sourceRow && !rows.some((row) => rowLength(row) >= ROW_BYTES)) this.#hintAtSlip(text, line);
    if (sourceRow?.isAlone && /[{[]/.test(text)) this.#isAfterText = true;
    for (const row of rows) this.#place(row, line);
    if (sourceRow && /[}\]]\)?;/.test(text)) this.dumps.closeUnannounced();
    return rows.length > 0;
  }

  /** One wrong character loses a row, and the dump would then only be called short. */
  #hintAtSlip(text: string, line: number): void {
    if (!this.dumps.isExpecting && !this.#surroundings.isMostlyHex) return;
    const slip = mistypedGroup(text);
    if (slip) this.#report({ kind: this.dumps.isExpecting ? 'cut-off' : 'malformed', line, message: slip });
  }

  #place(row: Row, line: number): void {
    const context = this.#surroundings.contextOf(row);
    this.#isUnderWord = context.hint !== undefined;
    this.dumps.place({
      ...row,
      line,
      linePrefix: linePrefixOf(row.prefix),
      context,
      isAfterText: this.#isAfterText,
      isAfterStar: this.#isAfterStar,
      blankLinesBefore: this.#blankLines,
    });
    this.#lastRow = row;
    this.#isAfterText = false;
    this.#isAfterStar = false;
    this.#blankLines = 0;
  }
}
