import { BinaryInput } from './binary.js';
import { Correlator } from './correlate.js';
import { type DumpEntry, EntryMaker, type EntryOptions } from './entries.js';
import type { Problem } from './found.js';
import { InputDecoder } from './input/decoder.js';
import { type Chunks, gunzipIfNeeded } from './input/gunzip.js';
import { Scanner } from './scan/scanner.js';

export interface DumpOptions extends EntryOptions {
  /** Told of each dump that is cut off, malformed or not recognised. Such a dump throws nothing. */
  readonly onProblem?: ((problem: Problem) => void) | undefined;
}

/** The most that is read before entries are handed on, which bounds what is held of a dense log. */
const STEP = 64 * 1024;

/** Reads input that arrives in pieces. Entries do not depend on where the pieces were cut. */
class DumpReader {
  readonly #options: DumpOptions;
  readonly #decoder = new InputDecoder();
  readonly maker: EntryMaker;
  readonly #scanner: Scanner;
  readonly #correlator: Correlator;
  #binary: BinaryInput | undefined;

  constructor(options: DumpOptions) {
    const problem = options.onProblem ?? (() => {});
    this.#options = options;
    this.#scanner = new Scanner({ found: (found) => this.#correlator.add(found), problem }, options.as);
    this.maker = new EntryMaker(options);
    this.#correlator = new Correlator(this.maker, this.#scanner.devices, problem);
  }

  *push(input: string | Uint8Array): Generator<DumpEntry> {
    for (let at = 0; at < input.length; at += STEP) {
      const piece =
        typeof input === 'string' ? input.slice(at, at + STEP) : this.#decoder.push(input.subarray(at, at + STEP));
      yield* this.#take(piece);
    }
  }

  *end(): Generator<DumpEntry> {
    yield* this.#take(this.#decoder.end());
    try {
      this.#scanner.end();
    } catch (error) {
      yield* this.salvage();
      throw error;
    }
    for (const found of this.#binary?.end() ?? []) {
      this.#correlator.add(found);
      yield* this.#correlator.release(found.line);
    }
    yield* this.#correlator.release(Number.POSITIVE_INFINITY);
  }

  /** What was found before the input failed. */
  *salvage(): Generator<DumpEntry> {
    this.#scanner.abandon();
    yield* this.#correlator.release(Number.POSITIVE_INFINITY);
  }

  *#take(piece: string | Uint8Array): Generator<DumpEntry> {
    if (typeof piece !== 'string') {
      this.#binary ??= new BinaryInput(this.#options.as);
      this.#binary.push(piece);
      return;
    }
    this.#scanner.push(piece);
    yield* this.#correlator.release(this.#scanner.settledLine);
  }
}

/**
 * The WQEs and CQEs in a log, a hex dump, JSON or a binary ring, in their order. Bytes may be UTF-8 or UTF-16.
 * Throws an `InputError` for input that cannot be read at all.
 */
export function parseDump(input: string | Uint8Array, options: DumpOptions = {}): DumpEntry[] {
  if (typeof input !== 'string' && !ArrayBuffer.isView(input))
    throw new TypeError('the input must be a string or a Uint8Array');
  const reader = new DumpReader(options);
  try {
    return [...reader.push(input), ...reader.end()];
  } finally {
    reader.maker.release();
  }
}

/** Like `parseDump`, for a stream of bytes of any length, which may also be gzipped. */
export function readDump(chunks: Chunks, options: DumpOptions = {}): AsyncGenerator<DumpEntry> {
  return readUnpacked(gunzipIfNeeded(chunks), options);
}

export async function* readUnpacked(chunks: Chunks, options: DumpOptions): AsyncGenerator<DumpEntry> {
  const reader = new DumpReader(options);
  try {
    try {
      for await (const chunk of chunks) for (const entry of reader.push(chunk)) yield entry;
    } catch (error) {
      // A log that is damaged near its end still has its answer.
      yield* reader.salvage();
      throw error;
    }
    yield* reader.end();
  } finally {
    reader.maker.release();
  }
}
