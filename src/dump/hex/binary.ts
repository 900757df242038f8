import { concatBytes, MEBIBYTE, startsWithBytes } from '../../base/bytes.js';
import { InputError } from '../../base/errors.js';
import { ctrl } from '../../format/control.js';
import { BLOCK_BYTES, OCTOWORD_BYTES } from '../../format/field.js';
import { type ForcedKind, type Found, isRawKind } from '../found.js';
import { isUnusedBlock, mayStartCqe, mayStartWqe, startsErrorCqe, startsWqe } from './shapes.js';
import { split } from './split.js';

/** Four times the largest send ring. */
export const MAX_BINARY_BYTES = 16 * MEBIBYTE;
const MAX_RING_BLOCKS = 0x1_0000;
/** A ring may start with the end of a wrapped WQE, which is at most this many blocks. */
const SAMPLE_BLOCKS = 17;

const ascii = (text: string): number[] => Array.from(text, (character) => character.charCodeAt(0));

const TAR_MAGIC_OFFSET = 257;
const KNOWN_FILES: readonly [magic: number[], what: string][] = [
  [ascii('\x7fELF'), 'a program or a core file; print the WQE or CQE from it with gdb'],
  [ascii('LPKSHHRH'), 'a systemd journal; print it with `journalctl --file`'],
  [ascii('\xff\xfe\0\0'), 'UTF-32 text; save it as UTF-8 or UTF-16'],
  [ascii('\0\0\xfe\xff'), 'UTF-32 text; save it as UTF-8 or UTF-16'],
  [ascii('PK\x03\x04'), 'a zip archive; unpack it first'],
  [ascii('\xfd7zXZ'), 'compressed with xz; pipe it through `xz -dc`'],
  [ascii('\x28\xb5\x2f\xfd'), 'compressed with zstd; pipe it through `zstd -dc`'],
  [ascii('BZh'), 'compressed with bzip2; pipe it through `bzip2 -dc`'],
  [ascii('\x1f\x8b'), 'still compressed with gzip; `readDump` unpacks one layer and `parseDump` none'],
  [ascii('\x89PNG'), "an image; paste the log's text"],
  [ascii('\xff\xd8\xff'), "an image; paste the log's text"],
];

/** Gathers binary input, which can only be WQEs or CQEs, and refuses anything else as soon as it shows. */
export class BinaryInput {
  readonly #forced: ForcedKind | undefined;
  #chunks: Uint8Array[] = [];
  #length = 0;
  #isAccepted = false;

  constructor(forced: ForcedKind | undefined) {
    this.#forced = forced;
  }

  push(chunk: Uint8Array): void {
    if (this.#length === 0) refuseKnownFile(chunk);
    this.#chunks.push(new Uint8Array(chunk));
    this.#length += chunk.length;
    if (this.#length > MAX_BINARY_BYTES) {
      throw new InputError(
        `the input is binary and over ${MAX_BINARY_BYTES / MEBIBYTE} MiB, so it is neither a log nor a ring`,
      );
    }
    if (!this.#isAccepted) this.#judge(false);
  }

  *end(): Generator<Found> {
    if (!this.#isAccepted) this.#judge(true);
    const bytes = concatBytes(this.#chunks);
    if (bytes.length % OCTOWORD_BYTES !== 0) {
      throw new InputError(`the binary input is cut off: its ${bytes.length} bytes are not whole 16-byte segments`);
    }
    const forced = this.#forced ?? (isSendRing(bytes) ? 'ring' : undefined);
    if (isRawKind(forced)) {
      yield { type: 'raw', kind: forced, bytes, line: 0, lastLine: 0, origin: { offset: 0 } };
      return;
    }
    const mark = {
      offset: 0,
      length: bytes.length,
      line: 0,
      context: { trust: 'bare' },
      isBreak: false,
      isWide: false,
    } as const;
    for (const { kind, start, end } of split(
      { start: 0, end: bytes.length, bytes, marks: [mark], trimmedLines: [] },
      forced,
    )) {
      // With no lines, blocks measure how near a CQE is to a WQE.
      const block = Math.floor(start / BLOCK_BYTES);
      const found = { line: block, lastLine: block, origin: { offset: start }, bytes: bytes.subarray(start, end) };
      if (kind === 'wqe') yield { type: 'wqe', ...found, isFromRing: true };
      else if (kind === 'cqe') yield { type: 'cqe', ...found };
      else if (kind !== 'unrecognised') throw new InputError(`the binary input is cut off at byte ${start}`);
    }
  }

  #judge(isAtEnd: boolean): void {
    const bytes = concatBytes(this.#chunks);
    this.#chunks = [bytes];
    let first = 0;
    while (isUnusedBlock(bytes, first)) first += BLOCK_BYTES;
    if (!isAtEnd && bytes.length < first + SAMPLE_BLOCKS * BLOCK_BYTES) return;
    const slots = Array.from({ length: SAMPLE_BLOCKS }, (_, index) => first + index * BLOCK_BYTES);
    const isOneEntry = isAtEnd && bytes.length - first <= SAMPLE_BLOCKS * BLOCK_BYTES;
    this.#isAccepted =
      this.#forced !== undefined ||
      slots.some((slot) => startsWqe(bytes, slot)) ||
      // Random bytes end like an error CQE too often for one slot among many to count.
      (isOneEntry
        ? mayStartWqe(bytes, first) || isCqe(bytes, first)
        : slots.slice(0, 2).every((slot) => isCqe(bytes, slot) || isUnusedBlock(bytes, slot)));
    if (this.#isAccepted) return;
    const what = first >= bytes.length ? 'holds only zeros' : 'does not look like WQEs or CQEs';
    throw new InputError(`the input is binary, not a log, and ${what}; \`--as wqe\` or \`--as cqe\` reads it anyway`);
  }
}

const isCqe = (bytes: Uint8Array, at: number): boolean => startsErrorCqe(bytes, at) || mayStartCqe(bytes, at);

/** A whole send ring shows in its size, and in WQEs that stand in the slots that their indexes name. */
function isSendRing(bytes: Uint8Array): boolean {
  const blocks = bytes.length / BLOCK_BYTES;
  if (blocks < 2 || blocks > MAX_RING_BLOCKS || !Number.isInteger(Math.log2(blocks))) return false;
  const slots = Array.from({ length: blocks }, (_, slot) => slot).filter((slot) =>
    startsWqe(bytes, slot * BLOCK_BYTES),
  );
  const inPlace = slots.filter((slot) => ctrl.index(bytes, slot * BLOCK_BYTES) % blocks === slot);
  return inPlace.some((slot) => slot > 0) && inPlace.length * 2 > slots.length;
}

function refuseKnownFile(head: Uint8Array): void {
  const isTar = startsWithBytes(head.subarray(TAR_MAGIC_OFFSET), ascii('ustar'));
  if (isTar) throw new InputError('the input is binary, not a log: it is a tar archive; pipe it through `tar -xO`');
  const known = KNOWN_FILES.find(([magic]) => startsWithBytes(head, magic));
  if (known) throw new InputError(`the input is binary, not a log: it is ${known[1]}`);
}
