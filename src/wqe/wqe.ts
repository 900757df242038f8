import { concatBytes } from '../base/bytes.js';
import { fromHex, toHex } from '../base/hex.js';
import { requireBytes, type U64 } from '../base/values.js';
import { readBits } from '../format/bits.js';
import { ALWAYS_SIGNALED, ctrl } from '../format/control.js';
import { type Field, OCTOWORD_BYTES } from '../format/field.js';
import { type Transport, transportNumber } from '../format/opcodes.js';
import { findField, segmentPaths } from '../format/segments/index.js';
import { lastReport } from '../sandbox/report.js';
import { stage, writeBits } from '../sandbox/staging.js';
import { guessTransport } from './guess.js';

const WORD_BYTES = 4;

const controlBytes = new Uint8Array(OCTOWORD_BYTES);
const controlWords = new Int32Array(controlBytes.buffer);

/** A built WQE keeps its words in a plain array until its bytes are asked for: an ArrayBuffer costs more than the build. */
type Words = number[] | Int32Array;

/** The most that one pointer needs on RC. V8 makes an array literal twice as fast as it fills an array in a loop. */
const SMALL_WORDS = 12;

function readWords(memory: Int32Array, at: number, count: number): number[] {
  if (count <= SMALL_WORDS) {
    // biome-ignore format: a row for each octoword
    return [
      memory[at], memory[at + 1], memory[at + 2], memory[at + 3],
      memory[at + 4], memory[at + 5], memory[at + 6], memory[at + 7],
      memory[at + 8], memory[at + 9], memory[at + 10], memory[at + 11],
    ] as number[];
  }
  const words = new Array<number>(count);
  for (let word = 0; word < count; word++) words[word] = memory[at + word] as number;
  return words;
}

function locate(bytes: Uint8Array, transport: Transport, path: string): { base: number; field: Field } {
  const [, type, position = '0', name = ''] = /^(\w+)(?:\[(\d+)\])?\.(\w+)$/.exec(path) ?? [];
  if (type === undefined) throw new RangeError(`${JSON.stringify(path)} is not a field path such as "data[0].lkey"`);
  stage(bytes).walkWqe(0, bytes.length, transport);
  const segments = lastReport().segments();
  const placed = segments.filter(({ layout }) => layout.type === type)[Number(position)];
  if (placed === undefined) {
    throw new RangeError(
      `${path}: on ${transport} this WQE's segments are ${segmentPaths(segments).join(', ') || 'none'}`,
    );
  }
  const field = findField(placed.layout, name);
  if (field === undefined) {
    const names = placed.layout.fields.filter((known) => !known.reserved).map((known) => known.name);
    throw new RangeError(`${path}: the fields of ${type} are ${names.join(', ') || 'not public'}`);
  }
  return { base: placed.offset, field };
}

/** A send WQE: any bytes at all, sound or not. */
export class Wqe {
  declare readonly byteLength: number;
  /** The transport that it was made for, if that is known. */
  declare readonly transport: Transport | undefined;
  declare private words: Words;

  private constructor(words: Words, byteLength: number, transport: Transport | undefined) {
    this.byteLength = byteLength;
    this.transport = transport;
    this.words = words;
  }

  /** Copies bytes, or reads them from hex. */
  static from(source: Uint8Array | string, transport?: Transport): Wqe {
    const bytes = typeof source === 'string' ? fromHex(source) : requireBytes('a WQE', source);
    if (transport !== undefined) transportNumber(transport);
    const words = new Int32Array(Math.ceil(bytes.length / WORD_BYTES));
    new Uint8Array(words.buffer).set(bytes);
    return new Wqe(words, bytes.length, transport);
  }

  /** Joins segment views or bytes as they are now. Nothing is derived, so ds is whatever the control segment says. */
  static fromSegments(segments: readonly (Uint8Array | { readonly bytes: Uint8Array })[], transport?: Transport): Wqe {
    const parts = segments.map((part) => (part instanceof Uint8Array ? part : requireBytes('a segment', part?.bytes)));
    return Wqe.from(concatBytes(parts), transport);
  }

  /** @internal Copies a whole number of words, from a byte offset. */
  static copyFrom(memory: Int32Array, offset: number, byteLength: number, transport: Transport): Wqe {
    return new Wqe(readWords(memory, offset >> 2, byteLength >> 2), byteLength, transport);
  }

  /** @internal Writes `byteLength` bytes, rounded up to a word, at a word-aligned byte offset. */
  copyTo(memory: Int32Array, offset: number): void {
    const { words } = this;
    const count = (this.byteLength + 3) >> 2;
    const at = offset >>> 2;
    // An octoword at a time, and with `| 0`, without which V8 takes each word through a float.
    let word = 0;
    for (; word + 4 <= count; word += 4) {
      const to = (at + word) | 0;
      memory[to] = (words[word] as number) | 0;
      memory[to + 1] = (words[word + 1] as number) | 0;
      memory[to + 2] = (words[word + 2] as number) | 0;
      memory[to + 3] = (words[word + 3] as number) | 0;
    }
    for (; word < count; word++) memory[at + word] = words[word] as number;
  }

  /** The WQE's own bytes: writing to them changes it. */
  get bytes(): Uint8Array {
    if (Array.isArray(this.words)) this.words = new Int32Array(this.words.slice(0, this.byteLength / WORD_BYTES));
    return new Uint8Array(this.words.buffer, 0, this.byteLength);
  }

  get hex(): string {
    return toHex(this.bytes);
  }

  get opcode(): number {
    return ctrl.opcode(this.controlBytes(), 0);
  }

  get ds(): number {
    return ctrl.ds(this.controlBytes(), 0);
  }

  get signaled(): boolean {
    return ctrl.ce(this.controlBytes(), 0) >= ALWAYS_SIGNALED;
  }

  /** Reads a field such as `ctrl.qpn_ds` or `data[1].lkey`. Those wider than 32 bits are bigints. */
  get(path: string): number | bigint {
    const { bytes } = this;
    const { base, field } = locate(bytes, this.transport ?? guessTransport(bytes), path);
    return readBits(bytes, base, field);
  }

  /** A copy with fields changed, and nothing derived again. Paths name this WQE's segments, not the copy's. */
  with(changes: Readonly<Record<string, U64>>): Wqe {
    const { bytes } = this;
    const transport = this.transport ?? guessTransport(bytes);
    const copy = Wqe.from(bytes, this.transport);
    for (const [path, value] of Object.entries(changes)) {
      const { base, field } = locate(bytes, transport, path);
      writeBits(copy.bytes, base, field, value, path);
    }
    return copy;
  }

  /** The form that `wqekit decode` and `wqekit check` read. */
  toJSON(): { hex: string; transport?: Transport } {
    return { hex: this.hex, transport: this.transport };
  }

  [Symbol.for('nodejs.util.inspect.custom')](): string {
    return `Wqe <${this.hex.replace(/.{8}(?=.)/g, '$& ')}>`;
  }

  /** Bytes past the end read as zero. It leaves `bytes` alone, which would make an ArrayBuffer. */
  private controlBytes(): Uint8Array {
    for (let word = 0; word < controlWords.length; word++) controlWords[word] = this.words[word] ?? 0;
    return controlBytes;
  }
}
