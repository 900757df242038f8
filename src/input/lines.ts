import { MEBIBYTE } from '../base/bytes.js';
import { InputError } from '../base/errors.js';
import { requireText } from './text.js';

export const MAX_LINE_LENGTH = 4 * MEBIBYTE;

const LONE_CARRIAGE_RETURN = /\r(?![\r\n])/;

/** Regroups pieces of text so that each holds whole lines, every one ending in LF (perhaps after CRs). */
export class WholeLines {
  #unfinished = '';

  get isMidLine(): boolean {
    return this.#unfinished.trim() !== '';
  }

  /** `nextLine` is the number of the first line that has not been handed out, for the error about an endless one. */
  push(text: string, nextLine: number): string {
    // A last CR may be half of a CRLF.
    const searchFrom = text.endsWith('\r') ? text.length - 2 : text.length;
    const lastFeed = text.lastIndexOf('\n');
    const hasLaterReturn = text.includes('\r', lastFeed + 1);
    const end = (hasLaterReturn ? lastLoneReturn(text, searchFrom, lastFeed) : lastFeed) + 1;
    if (end === 0) {
      this.#unfinished += text;
      if (this.#unfinished.length > MAX_LINE_LENGTH) throw lineTooLong(nextLine);
      return '';
    }
    const lines = this.#unfinished + text.slice(0, end);
    this.#unfinished = text.slice(end);
    return withLineFeeds(lines);
  }

  end(): string {
    return this.#unfinished && withLineFeeds(`${this.#unfinished}\n`);
  }
}

function lastLoneReturn(text: string, from: number, lastFeed: number): number {
  let at = from;
  while (at > lastFeed && text[at] === '\r') at--;
  return at > lastFeed ? Math.max(lastFeed, text.lastIndexOf('\r', at)) : lastFeed;
}

function withLineFeeds(lines: string): string {
  if (!lines.includes('\r') || !LONE_CARRIAGE_RETURN.test(lines)) return lines;
  return lines.replace(/\r+\n?/g, (ends) => (ends.endsWith('\n') ? '\n' : '\n'.repeat(ends.length)));
}

export function lineTooLong(line: number): InputError {
  return new InputError(`line ${line} is longer than ${MAX_LINE_LENGTH / MEBIBYTE} MiB, so this is not a log`);
}

export interface Line {
  readonly text: string;
  /** Counted from 1. */
  readonly line: number;
}

/** The lines of a text, without holding the whole of it. `name` is for the error about a binary file. */
export async function* linesOf(pieces: AsyncIterable<string | Uint8Array>, name?: string): AsyncGenerator<Line> {
  const wholeLines = new WholeLines();
  let line = 1;
  function* split(lines: string): Generator<Line> {
    for (const text of lines.split('\n').slice(0, -1)) yield { text: text.trimEnd(), line: line++ };
  }
  for await (const piece of pieces) yield* split(wholeLines.push(requireText(piece, name), line));
  yield* split(wholeLines.end());
}
