import { lineTooLong, MAX_LINE_LENGTH, WholeLines } from '../../input/lines.js';
import type { Collector, ForcedKind } from '../found.js';
import { cleanLine, stripTerminalCodes } from './clean.js';
import { rejoined } from './damage.js';
import { DeferredRows, type Skipped } from './deferred-rows.js';
import { Devices } from './devices.js';
import { JsonFinder } from './json.js';
import { LineReader } from './line-reader.js';
import { Skimmer } from './skim.js';

/** Lines that are read in full after one that held something, and at the start of the input. */
const LINES_AWAKE = 5;
/** The same, in a log that is full of other hex: enough for the longest WQE. */
const LINES_AFTER_NOTABLE = 64;
const TITLE_REACH = 1000;
/** Programs name their cards as they start. Further on, a name counts only near a report. */
const LINES_SEARCHED_FOR_DEVICES = 10_000;

/** Takes text in pieces of any size, and reads closely only the lines that may hold something. */
export class Scanner {
  readonly devices: Devices = new Devices();
  readonly #wholeLines = new WholeLines();
  readonly #skimmer = new Skimmer();
  readonly #json: JsonFinder;
  readonly #reader: LineReader;
  #nextLine = 1;
  #linesAwake = LINES_AWAKE;
  /** Each line waits for the next, which may be the rest of it. */
  #held: { text: string; line: number } | undefined;
  #lastSkipped: Skipped | undefined;
  readonly #deferred = new DeferredRows();
  #lastNotableLine = 0;

  constructor(collector: Collector, forced: ForcedKind | undefined) {
    this.#reader = new LineReader(collector, forced);
    this.#json = new JsonFinder(collector, (text, line) => this.#readText(text, line));
  }

  get nextLine(): number {
    return this.#nextLine;
  }

  /** Everything that starts before this line has been handed on. */
  get settledLine(): number {
    return Math.min(this.#held?.line ?? this.#nextLine, this.#reader.dumps.firstLine, this.#json.firstLine);
  }

  push(text: string): void {
    this.#scan(this.#wholeLines.push(text, this.#nextLine));
  }

  end(): void {
    this.#scan(this.#wholeLines.end());
    this.#json.end();
    this.abandon();
  }

  /** Stops waiting for the rest of what came before `line`. Returns the first line that must still wait. */
  pause(line: number): number {
    // Output that stops in the middle of a line is held in a buffer, and has more to come.
    if (this.#wholeLines.isMidLine) return 0;
    this.#readHeld();
    if (line === this.#nextLine) this.#reader.dumps.closeUnannounced();
    return this.#reader.dumps.firstUnfinishedLine;
  }

  /** Hands on what the whole lines so far hold. */
  abandon(): void {
    this.#readHeld();
    this.#reader.end();
  }

  #scan(lines: string): void {
    const text = stripTerminalCodes(lines);
    this.#skimmer.start(text);
    for (let at = 0; at < text.length; ) {
      if (this.#linesAwake <= 0 && !this.#json.isReading) {
        if (this.#nextLine > LINES_SEARCHED_FOR_DEVICES || this.devices.hasMlx5By(this.#nextLine))
          this.#skimmer.ignoreDeviceNames();
        const start = this.#skimmer.nextLine(at);
        if (this.#held?.text.endsWith('=')) this.#linesAwake = 1;
        else if (start > at) this.#readHeld();
        if (this.#linesAwake <= 0) at = this.#skip(text, at, start);
        if (at === text.length) break;
        // The line that was found may be the start of a wrapped report.
        this.#linesAwake = Math.max(this.#linesAwake, 1);
      }
      const end = text.indexOf('\n', at);
      if (end - at > MAX_LINE_LENGTH) throw lineTooLong(this.#nextLine);
      const isDull = this.#reader.isAmongOtherHex && this.#isDull(at, end);
      if (isDull) this.#defer(text.slice(at, end), this.#nextLine++);
      else {
        this.#readDeferred();
        this.#json.read(text.slice(at, end), this.#nextLine++);
      }
      at = end + 1;
    }
    this.#reader.dumps.expire(this.#held?.line ?? this.#nextLine);
  }

  #isDull(from: number, to: number): boolean {
    if (this.#skimmer.isNotable(from, to)) this.#lastNotableLine = this.#nextLine;
    const isAfterNotable = this.#nextLine - this.#lastNotableLine <= LINES_AFTER_NOTABLE;
    return !isAfterNotable && !this.#json.isReading && !this.#reader.wantsRows;
  }

  #defer(text: string, line: number): void {
    this.#readHeld();
    this.#deferred.add({ text, line, skipped: this.#lastSkipped });
    this.#lastSkipped = undefined;
    this.#linesAwake = 0;
  }

  #readDeferred(): void {
    const skippedSince = this.#lastSkipped;
    for (const { text, line, skipped } of this.#deferred.take(this.#nextLine)) {
      this.#lastSkipped = skipped;
      this.#readText(text, line);
    }
    this.#lastSkipped = skippedSince;
  }

  #skip(text: string, from: number, to: number): number {
    if (to === from) return to;
    const count = this.#skimmer.countLines(from, to);
    this.#nextLine += count;
    let lastEnd = to - 1;
    while (lastEnd > from && text.charCodeAt(lastEnd) <= 0x20) lastEnd--;
    const last = text.slice(text.lastIndexOf('\n', lastEnd - 1) + 1, lastEnd + 1);
    const before = this.#lastSkipped;
    this.#lastSkipped = { count: count + (before?.count ?? 0), text: last.trim() || (before?.text ?? '') };
    return to;
  }

  #readText(rawText: string, line: number): void {
    if (this.#lastSkipped)
      this.#reader.skipped(
        this.#lastSkipped.count,
        cleanLine(this.#lastSkipped.text.slice(-TITLE_REACH)).join(' '),
        line - 1,
      );
    this.#lastSkipped = undefined;
    for (const text of cleanLine(rawText)) {
      this.devices.note(text, line);
      const whole = this.#held && rejoined(this.#held.text, text);
      if (this.#held && whole) {
        this.#held.text = whole;
        continue;
      }
      this.#readHeld();
      this.#held = { text, line };
    }
  }

  #readHeld(): void {
    const held = this.#held;
    if (!held) return;
    this.#held = undefined;
    this.#reader.dumps.expire(held.line);
    if (this.#reader.read(held.text, held.line)) this.#linesAwake = LINES_AWAKE;
    else if (held.text !== '') this.#linesAwake--;
  }
}
