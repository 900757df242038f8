import { createReadStream, fstatSync, statSync } from 'node:fs';
import { InputError } from '../base/errors.js';
import { type Line, linesOf } from '../input/lines.js';
import { decodeInput } from '../input/stream.js';
import { requireText } from '../input/text.js';

const READ_BYTES = 256 * 1024;
const MAX_TEXT_LENGTH = 64 * 1024 * 1024;

const REASONS: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission denied',
};

const isStandardInput = (file?: string): file is '-' | undefined => file === undefined || file === '-';

export function inputName(file?: string): string {
  return isStandardInput(file) ? 'standard input' : file;
}

/** Whether the input is a pipe, which may stay open for ever, as `dmesg -w` does. */
export function isPipe(file?: string): boolean {
  try {
    const stats = isStandardInput(file) ? fstatSync(0) : statSync(file);
    return stats.isFIFO() || stats.isSocket();
  } catch {
    // Reading it will say what is wrong.
    return false;
  }
}

/** The bytes of a file, or of standard input for `-` or no file, as they are stored. */
export async function* readChunks(file?: string): AsyncGenerator<Uint8Array> {
  if (isStandardInput(file) && process.stdin.isTTY) {
    process.stderr.write('wqekit: paste the input, then end it with Ctrl-D (Ctrl-Z and Enter on Windows)\n');
  }
  try {
    yield* isStandardInput(file) ? process.stdin : createReadStream(file, { highWaterMark: READ_BYTES });
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw new InputError(`cannot read ${inputName(file)}: ${REASONS[code] ?? message}`);
  }
}

/** A user's text file, whole and with LF line ends. It may be gzipped, UTF-8 or UTF-16. */
export async function readText(file?: string, maxLength: number = MAX_TEXT_LENGTH): Promise<string> {
  let text = '';
  for await (const piece of decodeInput(readChunks(file))) {
    text += requireText(piece, inputName(file));
    if (text.length > maxLength) throw new InputError(`${inputName(file)} is longer than ${maxLength} characters`);
  }
  return text.replace(/\r+\n|\r/g, '\n');
}

export function readLines(file?: string): AsyncGenerator<Line> {
  return linesOf(decodeInput(readChunks(file)), inputName(file));
}
