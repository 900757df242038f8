import { InputError } from '../../base/errors.js';
import type { Sink } from '../found.js';

const OBJECT_START = /^\s*(?:[[,]\s*)?\{\s*(?:"|$)/;
const HEX_KEY = /"hex"\s*:/i;
const ARRAY_PUNCTUATION = /^[\s[\],]*$/;
const STRING_OR_BRACE = /"[^"\\]*(?:\\.[^"\\]*)*"?|[{}]/g;
const LONG_HEX = /"hex"\s*:\s*"[^"]{32}/i;
const MAX_TITLE_LINES = 5;
const MAX_OBJECT_LINES = 5000;

interface Line {
  text: string;
  line: number;
}

/**
 * Finds entries given as JSON: one to a line, in an array, or spread over lines. Other JSON, such as a container's
 * log, goes back to be read as text.
 */
export class JsonFinder {
  readonly #sink: Sink;
  readonly #asText: (text: string, line: number) => void;
  #lines: Line[] = [];
  #depth = 0;
  #hasSeenEntry = false;

  constructor(sink: Sink, asText: (text: string, line: number) => void) {
    this.#sink = sink;
    this.#asText = asText;
  }

  /** The line on which an unfinished object starts. */
  get firstLine(): number {
    return this.#lines[0]?.line ?? Number.POSITIVE_INFINITY;
  }

  get isReading(): boolean {
    return this.#hasSeenEntry || this.#lines.length > 0;
  }

  read(text: string, line: number): void {
    if (this.#lines.length === 0 && !OBJECT_START.test(text)) {
      if (this.#hasSeenEntry && /^\s*\{/.test(text)) this.#parse(text, line, line);
      else if (!this.#hasSeenEntry || !ARRAY_PUNCTUATION.test(text)) this.#asText(text, line);
      return;
    }
    if (this.#lines.length === 0 && !this.#hasSeenEntry && text.trimEnd().endsWith('}') && !mayBeEntry(text, line)) {
      this.#asText(text, line);
      return;
    }
    // In JSON Lines, an object that does not close on its own line is broken, and must not swallow the next.
    if (this.#lines.length === 1 && /^\{\s*"/.test(text) && /"/.test(this.#lines[0]?.text ?? '')) this.end();
    let start = 0;
    for (const { 0: token, index } of text.matchAll(STRING_OR_BRACE)) {
      if (token === '{' && this.#depth++ === 0) start = index;
      if (token !== '}' || this.#depth === 0 || --this.#depth > 0) continue;
      this.#lines.push({ text: text.slice(start, index + 1), line });
      this.end();
    }
    if (this.#depth > 0) this.#lines.push({ text: text.slice(start), line });
    if (this.#lines.length > MAX_OBJECT_LINES) this.end();
  }

  /** Settles the object in hand, whether or not it is complete. */
  end(): void {
    const lines = this.#lines;
    const [first] = lines;
    this.#lines = [];
    this.#depth = 0;
    if (!first) return;
    const text = lines.map((part) => part.text).join('\n');
    if (this.#hasSeenEntry || mayBeEntry(text, first.line))
      this.#parse(text, first.line, lines.at(-1)?.line ?? first.line);
    else for (const part of lines) this.#asText(part.text, part.line);
  }

  #parse(text: string, line: number, lastLine: number): void {
    let value: Record<string, unknown>;
    try {
      value = JSON.parse(text);
    } catch (error) {
      throw new InputError(`line ${line}: this is not valid JSON (${(error as Error).message})`);
    }
    this.#hasSeenEntry = true;
    this.#sink.found({ type: 'json', line, lastLine, origin: { line }, value });
  }
}

/** Deep in a log, a short `hex` is some other program's. An entry that a log reported in words has none. */
function mayBeEntry(text: string, line: number): boolean {
  return (line <= MAX_TITLE_LINES ? HEX_KEY : LONG_HEX).test(text) || /"kind"\s*:\s*"[cw]qe"/.test(text);
}
