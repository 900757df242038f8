import { tailFields } from '../../format/cqe.js';
import { BLOCK_BYTES, OCTOWORD_BYTES } from '../../format/field.js';
import { claimedBytes } from '../../format/ring.js';
import { type Collector, defined, type ForcedKind, type FoundRaw, isRawKind, type Origin } from '../found.js';
import { assemble, type ByteRun, lineAt, type RowPlace, rowIndexAt } from './assemble.js';
import type { HexDump } from './dump.js';
import { BYTE_WIDTH, type ByteOrder } from './row.js';
import { mayStartCqe, mayStartWqe, startsErrorCqe, startsWqe } from './shapes.js';
import { loneTailIn, type Piece, split } from './split.js';

const SWAPPED_NOTE = 'read as little-endian words, because only then do the bytes make sense';
const MIN_NOTICED_BYTES = 2 * OCTOWORD_BYTES;

/** Hands on the entries in hex that no program announced: a tool's output, an array, bare hex. Says if there were any. */
export function readUnannounced(dump: HexDump, forced: ForcedKind | undefined, collector: Collector): boolean {
  const { runs, notes } = assembleInBestOrder(dump, forced === 'ring');
  let hasEntries = false;
  for (const [index, whole] of runs.entries()) {
    const previous = runs[index - 1];
    // Two separate dumps may also be at rising addresses, but then a command or a title comes between them.
    const isAfterGap = previous !== undefined && whole.marks[0]?.isBreak === false;
    if (isAfterGap && hasEntries) {
      const missing = whole.start - previous.end;
      collector.problem({
        kind: 'cut-off',
        line: lineAt(whole, 0),
        message: `the dump is cut off: ${missing} bytes are missing before this row`,
      });
    }
    const run = isAfterGap ? distrusted(whole) : whole;
    if (isRawKind(forced)) {
      emitRaw(run, forced, collector);
      hasEntries = true;
      continue;
    }
    for (const piece of split(run, isAfterGap ? undefined : forced)) {
      emit(piece, run, { notes, isFromRing: dump.isLabelled, isLast: index === runs.length - 1 }, collector);
      hasEntries ||= piece.kind !== 'unrecognised';
    }
  }
  return hasEntries;
}

/** The bytes after a gap may start in the middle of an entry. */
function distrusted(run: ByteRun): ByteRun {
  const lowered = (mark: RowPlace): RowPlace =>
    mark.context.trust === 'bare' ? { ...mark, context: { trust: 'titled' } } : mark;
  return { ...run, marks: run.marks.map(lowered) };
}

/** A ring is all of the bytes. Receive entries have no marks of their own, so each line or paragraph is one. */
function emitRaw(run: ByteRun, kind: FoundRaw['kind'], collector: Collector): void {
  const starts = run.marks.filter((mark, index) => index === 0 || (kind !== 'ring' && (mark.isBreak || mark.isWide)));
  for (const [index, { offset, line }] of starts.entries()) {
    const bytes = run.bytes.subarray(offset, starts[index + 1]?.offset);
    collector.found({ type: 'raw', kind, bytes, line, lastLine: line, origin: { line } });
  }
}

function likeness(runs: readonly ByteRun[]): number {
  const bytes = runs[0]?.bytes ?? new Uint8Array();
  const firstUsed = Math.max(
    0,
    bytes.findIndex((byte) => byte !== 0),
  );
  const at = firstUsed - (firstUsed % BLOCK_BYTES);
  if (startsWqe(bytes, at) || startsErrorCqe(bytes, at)) return 2;
  return mayStartCqe(bytes, at) || mayStartWqe(bytes, at) ? 1 : 0;
}

/**
 * Where the tool shows its byte order, that order stands: turning the words round would hide the very slip of a
 * program that forgot to swap them. Only the card writes CQEs, so an error CQE may always be turned.
 */
function assembleInBestOrder({ rows }: HexDump, isRing: boolean): { runs: ByteRun[]; notes: string[] } {
  const proven = rows.find(({ provenOrder }) => provenOrder)?.provenOrder;
  const stated: ByteOrder = proven ?? rows.find(({ order }) => order !== 'unknown')?.order ?? 'unknown';
  const runs = assemble(rows, stated, isRing);
  const width = rows[0]?.width ?? BYTE_WIDTH;
  const best = likeness(runs);
  if (stated === 'little' || width === BYTE_WIDTH || width > OCTOWORD_BYTES || best === 2) return { runs, notes: [] };
  const swapped = assemble(rows, 'little', isRing);
  const isBetter =
    stated === 'unknown' ? likeness(swapped) > best : startsErrorCqe(swapped[0]?.bytes ?? new Uint8Array());
  return isBetter ? { runs: swapped, notes: [SWAPPED_NOTE] } : { runs, notes: [] };
}

export function trimmedNotes({ trimmedLines }: ByteRun, from = 0, to = Number.POSITIVE_INFINITY): string[] {
  return trimmedLines
    .filter((line) => line >= from && line <= to)
    .slice(0, 1)
    .map((line) => `line ${line} has more bytes than the offsets allow; the extra ones were left out`);
}

function emit(
  piece: Piece,
  run: ByteRun,
  about: { notes: string[]; isFromRing: boolean; isLast: boolean },
  collector: Collector,
): void {
  const bytes = run.bytes.subarray(piece.start, piece.end);
  const [line, lastLine] = [lineAt(run, piece.start), lineAt(run, piece.end - 1)];
  const notes = [...about.notes, ...trimmedNotes(run, line, lastLine)];
  const origin = defined<Origin>({ line, notes: notes.length > 0 ? notes : undefined });
  switch (piece.kind) {
    case 'wqe':
      // Rows with offsets are a view of memory, so it is the view that ends too soon, and not the WQE.
      if (
        about.isFromRing &&
        piece.end === run.bytes.length &&
        startsWqe(bytes) &&
        claimedBytes(bytes, 0) > bytes.length
      ) {
        origin.isCutOff = true;
        const message = `the dump is cut off: it has ${bytes.length} of the ${claimedBytes(bytes, 0)} bytes that this WQE's ds claims`;
        // Before a gap, the gap is what is reported.
        if (about.isLast) collector.problem({ kind: 'cut-off', line, message });
      }
      collector.found({ type: 'wqe', line, lastLine, origin, bytes, isFromRing: about.isFromRing });
      break;
    case 'cqe':
      collector.found({ type: 'cqe', line, lastLine, origin, bytes });
      break;
    case 'cqe-tail':
      origin.notes = [...notes, "read from the CQE's last row alone, as the others are missing or out of order"];
      collector.found({
        type: 'report',
        line,
        lastLine,
        origin,
        fields: tailFields(bytes, loneTailIn(bytes)),
        isFromBytes: true,
      });
      break;
    case 'short':
      collector.problem({
        kind: 'malformed',
        line,
        message: `${bytes.length} bytes of hex are not a whole WQE or CQE`,
      });
      break;
    case 'unrecognised': {
      const trust = run.marks[rowIndexAt(run.marks, piece.start)]?.context.trust;
      if (bytes.length < MIN_NOTICED_BYTES || trust === 'foreign') break;
      collector.problem({
        kind: 'unrecognised',
        line,
        message: 'this hex does not look like an mlx5 WQE or CQE; say which it is to read it anyway',
      });
    }
  }
}
