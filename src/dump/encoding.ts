import { InputError } from '../base/errors.js';
import { startsWithBytes } from './input/bytes.js';

export type Encoding = 'utf-8' | 'utf-16le' | 'utf-16be';

/** How many bytes `detectEncoding` looks at. */
export const SAMPLE_BYTES = 4096;

const BYTE_ORDER_MARKS: readonly [Encoding, readonly number[]][] = [
  ['utf-8', [0xef, 0xbb, 0xbf]],
  ['utf-16le', [0xff, 0xfe]],
  ['utf-16be', [0xfe, 0xff]],
];
const UTF_32_MARKS = [
  [0xff, 0xfe, 0, 0],
  [0, 0, 0xfe, 0xff],
];

/** A crash or a log rotation leaves long runs of NULs in text. A WQE has many short ones. */
const MIN_HOLE_BYTES = 64;
const CONTROL_SEGMENT_BYTES = 16;
const MAX_CONTROL_SHARE = 0.04;
const MIN_ASCII_SHARE_IN_UTF_16 = 0.8;

const isTextControl = (byte: number): boolean => (byte >= 0x07 && byte <= 0x0d) || byte === 0x1b;
const isAsciiText = (byte: number): boolean => (byte >= 0x20 && byte < 0x7f) || isTextControl(byte);

/** The encoding of text that starts with these bytes, or undefined if they are not text. */
export function detectEncoding(bytes: Uint8Array): Encoding | undefined {
  if (UTF_32_MARKS.some((mark) => startsWithBytes(bytes, mark))) {
    throw new InputError('the input is UTF-32 text; save it as UTF-8 or UTF-16');
  }
  const marked = BYTE_ORDER_MARKS.find(([, mark]) => startsWithBytes(bytes, mark));
  if (marked) return marked[0];
  if (isUtf16(bytes, 0)) return 'utf-16le';
  if (isUtf16(bytes, 1)) return 'utf-16be';
  return isSingleByteText(bytes) ? 'utf-8' : undefined;
}

function isUtf16(bytes: Uint8Array, lowByte: 0 | 1): boolean {
  const units = Math.min(bytes.length, SAMPLE_BYTES) >> 1;
  let asciiUnits = 0;
  for (let at = 0; at < units * 2; at += 2) {
    if (bytes[at + 1 - lowByte] === 0 && isAsciiText(bytes[at + lowByte] ?? 0)) asciiUnits++;
  }
  return units > 0 && asciiUnits >= units * MIN_ASCII_SHARE_IN_UTF_16;
}

function isSingleByteText(bytes: Uint8Array): boolean {
  const start = bytes.findIndex((byte) => byte !== 0);
  if (start < 0) return bytes.length === 0;
  // A WQE that is mostly inline text still starts with a control segment.
  if (start < MIN_HOLE_BYTES && bytes.subarray(0, CONTROL_SEGMENT_BYTES).includes(0)) return false;
  let controls = 0;
  let others = 0;
  let nulRun = 0;
  for (const byte of bytes.subarray(start, start + SAMPLE_BYTES)) {
    if (byte === 0) {
      nulRun++;
      continue;
    }
    if (nulRun < MIN_HOLE_BYTES) controls += nulRun;
    nulRun = 0;
    if (byte < 0x20 && !isTextControl(byte)) controls++;
    else others++;
  }
  if (nulRun < MIN_HOLE_BYTES) controls += nulRun;
  const isMostlyEmpty = others < MIN_HOLE_BYTES && bytes.length > others + MIN_HOLE_BYTES;
  return controls <= others * MAX_CONTROL_SHARE && !isMostlyEmpty;
}

/** Turns chunks of bytes into text, wherever the chunks were cut. */
export class ChunkDecoder {
  readonly #decoder: TextDecoder;
  #unfinished: Uint8Array = new Uint8Array();
  /** Reused, as allocating for every chunk costs as much as decoding it. */
  #joined = new Uint8Array();

  constructor(encoding: Encoding) {
    this.#decoder = new TextDecoder(encoding);
  }

  push(chunk: Uint8Array): string {
    if (this.#decoder.encoding !== 'utf-8') return this.#decoder.decode(chunk, { stream: true });
    // Node's streaming mode is several times slower, so what the chunk cuts is held back by hand. Holding back the
    // whole of a cut line spares joining strings, which are then slower to read.
    const bytes = this.#unfinished.length > 0 ? this.#afterUnfinished(chunk) : chunk;
    const lineEnd = bytes.lastIndexOf(LINE_FEED) + 1;
    const end = lineEnd > 0 ? lineEnd : startOfLastCharacter(bytes);
    this.#unfinished = new Uint8Array(bytes.subarray(end));
    return this.#decoder.decode(bytes.subarray(0, end));
  }

  #afterUnfinished(chunk: Uint8Array): Uint8Array {
    const length = this.#unfinished.length + chunk.length;
    if (this.#joined.length < length) this.#joined = new Uint8Array(2 * length);
    this.#joined.set(this.#unfinished);
    this.#joined.set(chunk, this.#unfinished.length);
    return this.#joined.subarray(0, length);
  }

  end(): string {
    return this.#decoder.decode(this.#unfinished);
  }
}

const LINE_FEED = 0x0a;
const MAX_UTF_8_CHARACTER_BYTES = 4;

/** Where a last multi-byte character starts, or the length if the bytes end in ASCII. */
function startOfLastCharacter(bytes: Uint8Array): number {
  for (let back = 1; back <= MAX_UTF_8_CHARACTER_BYTES; back++) {
    const byte = bytes[bytes.length - back] ?? 0;
    if (byte < 0x80) break;
    if (byte >= 0xc0) return bytes.length - back;
  }
  return bytes.length;
}

export function requireEncoding(bytes: Uint8Array): Encoding {
  const encoding = detectEncoding(bytes);
  if (!encoding) throw new InputError('the input is a binary file, and text was expected');
  return encoding;
}

/** A whole file as text with LF line ends, from UTF-8 or UTF-16 with or without a byte order mark. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(requireEncoding(bytes)).decode(bytes).replace(/\r+\n|\r/g, '\n');
}
