/** Finds entries given as JSON. Other JSON, such as a container's log, goes back to be read as text. */
import { JsonSplitter, joinLines, parseObject } from '../../input/json.js';
import type { Line } from '../../input/lines.js';
import type { Collector } from '../found.js';

const OBJECT_START = /^\s*(?:[[,]\s*)?\{\s*(?:"|$)/;
/** What may stand between the objects of a JSON file without making it a log. */
const FILLER = /^[\s[\],]*(?:$|#|\/\/|```|~~~)/;
/** Other programs' hex is mostly hashes and ids, which are short and seldom start as a WQE or a CQE does. */
const ENTRY_KEYS =
  /"hex"\s*:\s*"(?:(?:0x)?00[\da-f ]{30,}|(?:[\da-f]{32}){4,})"|"kind"\s*:\s*"(?:[cw]qe|receive|efa-cqe|event","event|command","command)"/i;
/** Other programs use these keys too, so such an object counts only in a file of nothing but JSON. */
const COMMON_KEYS = /"(?:hex|op)"\s*:/i;
const LOG_RECORD_KEYS = /"(?:log|msg|message|level|time|ts|timestamp)"\s*:/i;
const MAX_TITLE_LINES = 5;
const MAX_OBJECT_LINES = 5000;
const MAX_DOUBTFUL = 1000;

export class JsonFinder {
  readonly #collector: Collector;
  readonly #asText: (text: string, line: number) => void;
  readonly #splitter = new JsonSplitter();
  /** Objects that are entries only if no log follows them. */
  readonly #doubtful: Line[][] = [];
  #isAfterEntry = false;
  #textLines = 0;

  constructor(collector: Collector, asText: (text: string, line: number) => void) {
    this.#collector = collector;
    this.#asText = asText;
  }

  /** The line of the first object that is not settled. */
  get firstLine(): number {
    return (this.#doubtful[0] ?? this.#splitter.lines)[0]?.line ?? Number.POSITIVE_INFINITY;
  }

  /** The input may be a JSON file, so no line can be passed over. */
  get isReading(): boolean {
    return this.#isAfterEntry || this.#textLines === 0 || Number.isFinite(this.firstLine);
  }

  read(text: string, line: number): void {
    const open = this.#splitter.lines;
    // In JSON Lines, an object that does not close on its own line is broken, and must not swallow the next.
    if (open.length === 1 && /^\{\s*"/.test(text) && open[0]?.text.includes('"')) this.#settle(this.#splitter.take());
    if (open.length === 0 && !(this.#isAfterEntry ? /^[\s,[]*\{/ : OBJECT_START).test(text)) {
      if (!FILLER.test(text)) this.#text([{ text, line }]);
      else if (!this.#isAfterEntry && this.#doubtful.length === 0) this.#asText(text, line);
      return;
    }
    let rest: string | undefined = text;
    while (rest !== undefined && (open.length > 0 || rest.includes('{'))) {
      rest = this.#splitter.push(open.length > 0 ? rest : rest.slice(rest.indexOf('{')), line);
      if (rest !== undefined || open.length > MAX_OBJECT_LINES) this.#settle(this.#splitter.take());
    }
    if (rest && !FILLER.test(rest)) this.#text([{ text: rest, line }]);
  }

  end(): void {
    if (this.#splitter.lines.length > 0) this.#settle(this.#splitter.take());
    this.#accept();
  }

  #settle(lines: Line[]): void {
    const text = joinLines(lines);
    const isLogRecord = LOG_RECORD_KEYS.test(text) && !/"kind"\s*:/.test(text);
    const isEntry = ENTRY_KEYS.test(text) || (this.#isAfterEntry && !isLogRecord);
    if (!isEntry && (isLogRecord || this.#textLines > MAX_TITLE_LINES || !COMMON_KEYS.test(text))) this.#text(lines);
    else if (this.#doubtful.push(lines) > MAX_DOUBTFUL || isEntry) this.#accept();
  }

  #accept(): void {
    for (const lines of this.#doubtful.splice(0)) {
      const [line, lastLine] = [lines[0]?.line ?? 0, lines.at(-1)?.line ?? 0];
      this.#isAfterEntry = true;
      this.#collector.found({ type: 'json', line, lastLine, origin: { line }, value: parseObject(lines) });
    }
  }

  #text(lines: readonly Line[]): void {
    this.#textLines++;
    this.#isAfterEntry &&= this.#textLines <= MAX_TITLE_LINES;
    for (const { text, line } of [...this.#doubtful.splice(0).flat(), ...lines]) this.#asText(text, line);
  }
}
