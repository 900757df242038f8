import { InputError } from '../base/errors.js';
import { JsonSplitter, parseObject } from '../input/json.js';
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

/** The objects in a user's file: JSON Lines, indented objects one after another, or one list of them. */
export async function* readJsonObjects(file?: string): AsyncGenerator<JsonObject> {
  const name = inputName(file);
  const splitter = new JsonSplitter();
  const notAnObject = (line: number): InputError =>
    new InputError(`${name}, line ${line}: a JSON object was expected, starting with {`);
  let place: string | undefined;
  let titleLine: number | undefined;

  for await (const { text, line } of readLines(file)) {
    let rest: string | undefined = text;
    while (rest !== undefined) {
      if (splitter.lines.length === 0) {
        rest = rest.replace(FILLER, '');
        if (rest === '') break;
        if (!rest.startsWith('{')) {
          // One line of words may stand above the first object.
          if (place || titleLine || /[{}]/.test(rest)) throw notAnObject(titleLine ?? line);
          titleLine = line;
          break;
        }
        if (titleLine) printNote(`${name}, line ${titleLine}: skipped, as it is not JSON`);
        [place, titleLine] = [`${name}, line ${line}`, undefined];
      }
      rest = splitter.push(rest, line);
      if (splitter.length > MAX_OBJECT_LENGTH) throw new InputError(`${place}: this object is over 32 MiB`);
      if (rest !== undefined) yield { value: parseObject(splitter.take(), name), place: place ?? name };
    }
  }
  if (splitter.lines.length > 0) throw new InputError(`${place}: this object is never closed`);
  if (titleLine) throw notAnObject(titleLine);
}
