import { InputError } from '../base/errors.js';
import { inputName, readLines } from './input.js';
import { printNote } from './output.js';

export interface JsonObject {
  readonly value: Record<string, unknown>;
  /** Names the file and the line where the object starts. */
  readonly place: string;
}

const MAX_OBJECT_LENGTH = 32 * 1024 * 1024;
/** Outside an object: the brackets and commas of a list of objects, comments, and Markdown's code fences. */
const FILLER = /^[\s,[\]]*(?:(?:#|\/\/|```).*)?/;
const STRING_OR_BRACE = /"[^"\\]*(?:\\.[^"\\]*)*"?|[{}]/g;

function parseObject(text: string, firstLine: number, name: string): JsonObject {
  try {
    return { value: JSON.parse(text), place: `${name}, line ${firstLine}` };
  } catch (error) {
    const { message } = error as SyntaxError;
    const position = Number(/position (\d+)/.exec(message)?.[1] ?? 0);
    const line = firstLine + text.slice(0, position).split('\n').length - 1;
    const advice = /[:[,]\s*0x/i.test(text) ? ' (a number in hex needs quotes, as in "0x1a4")' : '';
    const reason = message.replace(/ in JSON at position.*|, \S*".*is not valid JSON$/s, '');
    throw new InputError(`${name}, line ${line}: this is not valid JSON: ${reason}${advice}`);
  }
}

/** The objects in a user's file: JSON Lines, indented objects one after another, or one list of them. */
export async function* readJsonObjects(file?: string): AsyncGenerator<JsonObject> {
  const name = inputName(file);
  let pending = '';
  let firstLine = 0;
  let depth = 0;
  let title: { line: number } | undefined;

  for await (const { text, line } of readLines(file)) {
    let rest = depth > 0 ? text : text.replace(FILLER, '');
    while (depth > 0 || rest !== '') {
      if (depth === 0 && !rest.startsWith('{')) {
        // One line of words may stand above the first object.
        if (firstLine !== 0 || title !== undefined || /[{}]/.test(rest)) throw notAnObject(name, title?.line ?? line);
        title = { line };
        break;
      }
      if (depth === 0) {
        if (title) printNote(`${name}, line ${title.line}: skipped, as it is not JSON`);
        [firstLine, title] = [line, undefined];
      }
      let end = rest.length;
      for (const token of rest.matchAll(STRING_OR_BRACE)) {
        depth += Number(token[0] === '{') - Number(token[0] === '}');
        if (depth > 0) continue;
        end = token.index + 1;
        break;
      }
      pending += `${rest.slice(0, end)}\n`;
      if (pending.length > MAX_OBJECT_LENGTH)
        throw new InputError(`${name}, line ${firstLine}: this object is over 32 MiB`);
      if (depth > 0) break;
      yield parseObject(pending, firstLine, name);
      [pending, rest] = ['', rest.slice(end).replace(FILLER, '')];
    }
  }
  if (depth > 0) throw new InputError(`${name}, line ${firstLine}: this object is never closed`);
  if (title) throw notAnObject(name, title.line);
}

function notAnObject(name: string, line: number): InputError {
  return new InputError(`${name}, line ${line}: a JSON object was expected, starting with {`);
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
