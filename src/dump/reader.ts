import { PAUSE } from '../input/live.js';
import { type Chunks, decodeInput } from '../input/stream.js';
import { InputDecoder } from '../input/text.js';
import { Correlator } from './correlate.js';
import { EntryMaker, type EntryOptions } from './entries.js';
import type { DumpEntry, LogEntry } from './entry.js';
import type { Problem } from './found.js';
import { BinaryInput } from './hex/binary.js';
import { Scanner } from './scan/scanner.js';

export interface DumpOptions extends EntryOptions {
  /** Told of each dump that is cut off, malformed or not recognised. Such a dump throws nothing. */
  readonly onProblem?: ((problem: Problem) => void) | undefined;
  /** Also give events, failed commands and EFA's completions. */
  readonly all?: boolean | undefined;
  /** @internal Told when a live input has gone quiet, and all that it held has been given. */
  readonly onPause?: (() => void) | undefined;
}

type WithAll = DumpOptions & { readonly all: boolean };

/** The most that is read before entries are handed on, which bounds what is held of a dense log. */
const STEP = 64 * 1024;

/** Reads input that arrives in pieces. Entries do not depend on where the pieces were cut. */
class DumpReader {
  readonly #options: DumpOptions;
  readonly maker: EntryMaker;
  readonly #scanner: Scanner;
  readonly #correlator: Correlator;
  #binary: BinaryInput | undefined;
  #lineAtPause = 0;

  constructor(options: DumpOptions) {
    const problem = options.onProblem ?? (() => {});
    this.#options = options;
    this.#scanner = new Scanner({ found: (found) => this.#correlator.add(found), problem }, options.as);
    this.maker = new EntryMaker(options);
    this.#correlator = new Correlator(this.maker, this.#scanner.devices, problem, options.all === true);
  }

  *push(piece: string | Uint8Array): Generator<LogEntry> {
    if (typeof piece !== 'string') {
      this.#binary ??= new BinaryInput(this.#options.as);
      this.#binary.push(piece);
      return;
    }
    for (let at = 0; at < piece.length; at += STEP) {
      this.#scanner.push(piece.slice(at, at + STEP));
      yield* this.#correlator.release(this.#scanner.settledLine);
    }
  }

  /** In a live log, what came before the last pause is final, as the lines of one failure come together. */
  *pause(): Generator<LogEntry> {
    const line = this.#lineAtPause;
    this.#lineAtPause = this.#scanner.nextLine;
    yield* this.#correlator.release(Math.min(line, this.#scanner.pause(line)), 0);
    this.#options.onPause?.();
  }

  *end(): Generator<LogEntry> {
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
  *salvage(): Generator<LogEntry> {
    this.#scanner.abandon();
    yield* this.#correlator.release(Number.POSITIVE_INFINITY);
  }
}

/**
 * The WQEs and CQEs in a log, a hex dump, JSON or a binary ring, in their order. Bytes may be UTF-8 or UTF-16.
 * Throws an `InputError` for input that cannot be read at all.
 */
export function parseDump(input: string | Uint8Array, options: WithAll): LogEntry[];
export function parseDump(input: string | Uint8Array, options?: DumpOptions): DumpEntry[];
export function parseDump(input: string | Uint8Array, options: DumpOptions = {}): LogEntry[] {
  if (typeof input !== 'string' && !ArrayBuffer.isView(input))
    throw new TypeError('the input must be a string or a Uint8Array');
  const reader = new DumpReader(options);
  try {
    const decoder = new InputDecoder();
    const pieces = typeof input === 'string' ? [input] : [decoder.push(input), decoder.end()];
    return [...pieces.flatMap((piece) => [...reader.push(piece)]), ...reader.end()];
  } finally {
    reader.maker.release();
  }
}

/** Like `parseDump`, for a stream of bytes of any length, which may also be gzipped. */
export function readDump(chunks: Chunks, options: WithAll): AsyncGenerator<LogEntry>;
export function readDump(chunks: Chunks, options?: DumpOptions): AsyncGenerator<DumpEntry>;
export function readDump(chunks: Chunks, options: DumpOptions = {}): AsyncGenerator<LogEntry> {
  return readPieces(decodeInput(chunks), options);
}

export async function* readPieces(
  pieces: AsyncIterable<string | Uint8Array | typeof PAUSE>,
  options: DumpOptions,
): AsyncGenerator<LogEntry> {
  const reader = new DumpReader(options);
  try {
    try {
      for await (const piece of pieces)
        for (const entry of piece === PAUSE ? reader.pause() : reader.push(piece)) yield entry;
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
