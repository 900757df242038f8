/** Finds where JSON objects end in text that also holds titles, comments or code fences, which no parser would take. */
import { InputError } from '../base/errors.js';
import type { Line } from './lines.js';

const STRING_OR_BRACE = /"[^"\\]*(?:\\.[^"\\]*)*"?|[{}]/g;

export class JsonSplitter {
  /** The lines of the object that is still open. */
  lines: Line[] = [];
  /** Its length in characters. */
  length = 0;
  #depth = 0;

  /** Takes the start of an object, or its next line. Once it closes, returns the rest of the line. */
  push(text: string, line: number): string | undefined {
    let end: number | undefined;
    for (const { 0: token, index } of text.matchAll(STRING_OR_BRACE)) {
      this.#depth += Number(token === '{') - Number(token === '}');
      if (this.#depth > 0) continue;
      end = index + 1;
      break;
    }
    this.lines.push({ text: text.slice(0, end), line });
    this.length += end ?? text.length;
    return end === undefined ? undefined : text.slice(end);
  }

  /** The object's lines, whether or not it has closed. */
  take(): Line[] {
    [this.length, this.#depth] = [0, 0];
    return this.lines.splice(0);
  }
}

export const joinLines = (lines: readonly Line[]): string => lines.map(({ text }) => text).join('\n');

/** `file` leads the message of an error. */
export function parseObject(lines: readonly Line[], file = ''): Record<string, unknown> {
  const text = joinLines(lines);
  try {
    return JSON.parse(text);
  } catch (error) {
    const { message } = error as SyntaxError;
    const position = Number(/position (\d+)/.exec(message)?.[1] ?? 0);
    const line = lines[text.slice(0, position).split('\n').length - 1]?.line;
    const advice = /[:[,]\s*0x/i.test(text) ? ' (a number in hex needs quotes, as in "0x1a4")' : '';
    const reason = message.replace(/ in JSON at position.*|, \S*".*is not valid JSON$/s, '');
    throw new InputError(`${file && `${file}, `}line ${line}: this is not valid JSON: ${reason}${advice}`);
  }
}

/** Runs `work`, and reports a value that it refuses as a fault of the input at `place`. */
export function blaming<Result>(place: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (error instanceof RangeError || error instanceof TypeError) throw new InputError(`${place}: ${error.message}`);
    throw error;
  }
}
