/** Turns a user's bytes into text. Raw WQEs and CQEs are input too, and pass through as bytes. */
import { TextDecoder } from '@exodus/bytes/encoding-lite.js';
import charsets from 'encoding-japanese';
import { concatBytes, MEBIBYTE } from '../base/bytes.js';
import { InputError } from '../base/errors.js';

/** Enough bytes to tell text from raw WQEs. A whole line is enough too, so that a live log is not kept waiting. */
const SAMPLE_BYTES = 256;
const CONTROL_SEGMENT_BYTES = 16;
/** A crash or a log rotation leaves long runs of zeros in text. */
const MIN_HOLE_BYTES = 64;
const MAX_HOLE_BYTES = 16 * MEBIBYTE;
const MAX_CONTROL_SHARE = 0.04;
const LINE_FEED = 0x0a;

function decoderFor(head: Uint8Array): InstanceType<typeof TextDecoder> {
  const charset = charsets.detect(head.subarray(0, CONTROL_SEGMENT_BYTES), ['UTF16BE', 'UTF16LE']);
  return new TextDecoder(charset ? charset.replace('UTF', 'utf-') : 'utf-8');
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: short runs of zeros, and the controls that text does not use
const NOT_TEXT = /(?<!\0)\0{2,63}(?!\0)|[\x01-\x06\x0e-\x1a\x1c-\x1f]/g;

/** A WQE that is mostly inline text still starts with a control segment, which has zeros side by side. */
function isText(head: Uint8Array, isAfterHole: boolean): boolean {
  const sample = String.fromCharCode(...head.subarray(0, 16 * SAMPLE_BYTES));
  const used = sample.replaceAll('\0', '').length;
  const isMostlyEmpty = used < MIN_HOLE_BYTES && (isAfterHole || sample.length > used + MIN_HOLE_BYTES);
  if (isMostlyEmpty || sample.slice(0, CONTROL_SEGMENT_BYTES).includes('\0\0')) return false;
  return (sample.match(NOT_TEXT) ?? []).join('').length <= used * MAX_CONTROL_SHARE;
}

/** Gives text for each chunk, wherever the chunks were cut, or the chunks themselves if the input is not text. */
export class InputDecoder {
  #head: Uint8Array[] = [];
  #headBytes = 0;
  #firstUsed: number | undefined;
  #decoder: InstanceType<typeof TextDecoder> | 'binary' | undefined;

  push(chunk: Uint8Array): string | Uint8Array {
    if (this.#decoder) return this.#decoder === 'binary' ? chunk : this.#decoder.decode(chunk, { stream: true });
    // The caller may reuse its buffer.
    this.#head.push(new Uint8Array(chunk));
    const used = chunk.findIndex(Boolean);
    if (used >= 0) this.#firstUsed ??= this.#headBytes + used;
    this.#headBytes += chunk.length;
    const sampled = this.#headBytes - (this.#firstUsed ?? this.#headBytes);
    const isWholeLine = sampled > CONTROL_SEGMENT_BYTES && chunk.at(-1) === LINE_FEED;
    return sampled >= SAMPLE_BYTES || isWholeLine || this.#headBytes > MAX_HOLE_BYTES ? this.#decide() : '';
  }

  end(): string | Uint8Array {
    const head = this.#decoder ? '' : this.#decide();
    return typeof this.#decoder === 'object' ? `${head}${this.#decoder.decode()}` : head;
  }

  #decide(): string | Uint8Array {
    const head = concatBytes(this.#head.splice(0));
    const hole = this.#firstUsed ?? head.length;
    const text = head.subarray(hole < MIN_HOLE_BYTES ? 0 : hole);
    this.#decoder = isText(text, hole >= MIN_HOLE_BYTES) ? decoderFor(text) : 'binary';
    return this.push(this.#decoder === 'binary' ? head : text);
  }
}

export function requireText(piece: string | Uint8Array, name = 'the input'): string {
  if (typeof piece === 'string') return piece;
  throw new InputError(`${name} is binary, and text was expected`);
}

/** A whole file as text with LF line ends. */
export function decodeText(bytes: Uint8Array): string {
  const decoder = new InputDecoder();
  return (requireText(decoder.push(bytes)) + requireText(decoder.end())).replace(/\r+\n|\r/g, '\n');
}
