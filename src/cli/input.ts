import { createReadStream } from 'node:fs';
import { InputError } from '../base/errors.js';
import { InputDecoder } from '../dump/input/decoder.js';
import { gunzipIfNeeded } from '../dump/input/gunzip.js';
import { WholeLines } from '../dump/input/whole-lines.js';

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

async function* readPieces(file?: string, chunks?: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const decoder = new InputDecoder();
  const asText = (piece: string | Uint8Array): string => {
    if (typeof piece === 'string') return piece;
    throw new InputError(`${inputName(file)} is binary, and text was expected`);
  };
  for await (const chunk of chunks ?? gunzipIfNeeded(readChunks(file))) yield asText(decoder.push(chunk));
  yield asText(decoder.end());
}

/** A user's text file, whole and with LF line ends. It may be gzipped, UTF-8 or UTF-16. */
export async function readText(file?: string, maxLength: number = MAX_TEXT_LENGTH): Promise<string> {
  let text = '';
  for await (const piece of readPieces(file)) {
    text += piece;
    if (text.length > maxLength) throw new InputError(`${inputName(file)} is longer than ${maxLength} characters`);
  }
  return text.replace(/\r+\n|\r/g, '\n');
}

/** The lines of a user's text file, numbered from 1, without holding the whole of it. Give `chunks` if it is open. */
export async function* readLines(
  file?: string,
  chunks?: AsyncIterable<Uint8Array>,
): AsyncGenerator<{ text: string; line: number }> {
  const wholeLines = new WholeLines();
  let line = 1;
  function* split(lines: string): Generator<{ text: string; line: number }> {
    for (const text of lines.split('\n').slice(0, -1)) yield { text: text.trimEnd(), line: line++ };
  }
  for await (const piece of readPieces(file, chunks)) yield* split(wholeLines.push(piece, line));
  yield* split(wholeLines.end());
}
