import { isAllZero } from '../../base/bytes.js';
import { BLOCK_BYTES, CQE_BYTES, MAX_WQE_BYTES, OCTOWORD_BYTES } from '../../format/field.js';
import { claimedBytes } from '../../format/ring.js';
import { validate } from '../../wqe/validate.js';
import { type ByteRun, type RowPlace, rowIndexAt } from './assemble.js';
import { isLoneTail, isUnusedBlock, mayStartCqe, mayStartWqe, startsErrorCqe, startsWqe } from './shapes.js';
import type { RowContext } from './surroundings.js';

export type Kind = 'wqe' | 'cqe';

/** `cqe-tail` is the last row of an error CQE alone; `short` is too few bytes to be anything. */
export interface Piece {
  readonly kind: Kind | 'cqe-tail' | 'short' | 'unrecognised';
  readonly start: number;
  readonly end: number;
}

/** The longest WQE, padded to whole blocks. */
const MAX_ENTRY_BYTES = Math.ceil(MAX_WQE_BYTES / BLOCK_BYTES) * BLOCK_BYTES;
/** Other bytes look like a WQE now and then, and all that follows them must not pass for wrecked ones. */
const MAX_WRECKED = 4;
const BARE: RowContext = { trust: 'bare' };

/** Cuts bytes that nothing announced into entries: one, several back to back, or a ring with its padding. */
export function split(run: ByteRun, forced?: Kind): Piece[] {
  const { bytes, marks } = run;
  const pieces: Piece[] = [];
  let lastKind: Piece['kind'] | undefined;
  let wrecked = 0;
  for (let at = 0; at < bytes.length; ) {
    const mark = marks[rowIndexAt(marks, at)];
    const isWholeRow = mark?.offset === at && mark.isWide && mark.length <= MAX_ENTRY_BYTES;
    if (isUnusedBlock(bytes, at) && bytes.length > BLOCK_BYTES && !(isWholeRow && mark.length === BLOCK_BYTES)) {
      at += BLOCK_BYTES;
      continue;
    }
    const rowEnd = isWholeRow ? at + mark.length : undefined;
    const kind = classify(bytes, at, mark?.context ?? BARE, { forced, rowEnd, lastKind });
    const end = endOf(kind, run, at, rowEnd);
    pieces.push({ kind, start: at, end });
    wrecked = kind === 'wqe' && mark?.context.trust !== 'bare' && !mayStartWqe(bytes, at) ? wrecked + 1 : 0;
    lastKind = wrecked < MAX_WRECKED ? kind : 'unrecognised';
    at = end;
  }
  return pieces;
}

interface Circumstances {
  forced: Kind | undefined;
  /** Where the line ends, if it is long enough to be one whole entry. */
  rowEnd: number | undefined;
  lastKind: Piece['kind'] | undefined;
}

function classify(bytes: Uint8Array, at: number, context: RowContext, circumstances: Circumstances): Piece['kind'] {
  const { forced, rowEnd, lastKind } = circumstances;
  const { trust, hint } = context;
  const left = bytes.length - at;
  const isTail = left <= CQE_BYTES && loneTailIn(bytes.subarray(at)) !== undefined && !startsErrorCqe(bytes, at);
  if (forced === 'cqe') return isTail ? 'cqe-tail' : left >= CQE_BYTES ? 'cqe' : 'short';
  if (left < OCTOWORD_BYTES) return trust === 'bare' || (forced && trust !== 'foreign') ? 'short' : 'unrecognised';
  if (forced) return forced;
  if (trust === 'foreign') return 'unrecognised';

  // A line of 128 bytes may be a large CQE, whose first half is payload.
  const cqeAt = rowEnd === at + 2 * CQE_BYTES && !mayStartWqe(bytes, at) ? at + CQE_BYTES : at;
  // One random block in a hundred ends like a CQE, but none has a CQE's many zeros.
  const mayBeCqe = trust === 'bare' || isSparse(bytes.subarray(cqeAt, cqeAt + CQE_BYTES));
  if (mayBeCqe && startsErrorCqe(bytes, cqeAt)) return 'cqe';
  if (isTail) return 'cqe-tail';
  if (trust === 'log') return isSoundWqe(bytes, at) ? 'wqe' : 'unrecognised';
  if (
    mayBeCqe &&
    hint !== 'wqe' &&
    mayStartCqe(bytes, cqeAt) &&
    (trust === 'bare' || hint === 'cqe' || left % CQE_BYTES === 0)
  )
    return 'cqe';
  if (hint === 'cqe' ? startsWqe(bytes, at) : mayStartWqe(bytes, at)) return 'wqe';
  if (lastKind === 'cqe' && trust === 'bare' && rowEnd === undefined) return left >= CQE_BYTES ? 'cqe' : 'short';
  // A wrecked WQE counts among sound ones, or when it is all that the input holds.
  const isOneEntry = rowEnd !== undefined || bytes.length <= MAX_ENTRY_BYTES;
  if (trust === 'bare' && isOneEntry && lastKind === undefined && left % OCTOWORD_BYTES !== 0) return 'short';
  return (lastKind === 'wqe' && left >= BLOCK_BYTES) || (trust === 'bare' && isOneEntry) ? 'wqe' : 'unrecognised';
}

/** Where the last row of an error CQE is among rows of zeros, some of which are lost or come after it. */
export function loneTailIn(bytes: Uint8Array): number | undefined {
  const firstUsed = bytes.findIndex((byte) => byte !== 0);
  const at = firstUsed - (firstUsed % OCTOWORD_BYTES);
  const isAlone =
    at === 0 ? !mayStartWqe(bytes) || isAllZero(bytes.subarray(OCTOWORD_BYTES)) : at + OCTOWORD_BYTES === bytes.length;
  return firstUsed >= 0 && isAlone && isLoneTail(bytes, at) ? at : undefined;
}

const MIN_ZEROS_IN_CQE = 16;
const isSparse = (bytes: Uint8Array): boolean => bytes.filter((byte) => byte === 0).length >= MIN_ZEROS_IN_CQE;

function isSoundWqe(bytes: Uint8Array, at: number): boolean {
  const length = claimedBytes(bytes, at);
  return startsWqe(bytes, at) && length > OCTOWORD_BYTES && validate(bytes.subarray(at, at + length)).ok;
}

function endOf(kind: Piece['kind'], run: ByteRun, at: number, rowEnd: number | undefined): number {
  switch (kind) {
    case 'wqe':
      return endOfWqe(run, at, rowEnd);
    case 'cqe':
      return rowEnd === at + 2 * CQE_BYTES && !isCqeLike(run.bytes, at) ? rowEnd : at + CQE_BYTES;
    case 'unrecognised':
      return Math.min(
        at + BLOCK_BYTES,
        firstMark(run, at, at + BLOCK_BYTES, (mark) => mark.isBreak || mark.isWide),
      );
    default:
      return run.bytes.length;
  }
}

const isCqeLike = (bytes: Uint8Array, at: number): boolean => startsErrorCqe(bytes, at) || mayStartCqe(bytes, at);

/** The offset of the first row after `from` and before `to` that passes, or else `to`, within the bytes. */
function firstMark({ marks, bytes }: ByteRun, from: number, to: number, passes: (mark: RowPlace) => boolean): number {
  for (let index = rowIndexAt(marks, from) + 1; index < marks.length; index++) {
    const mark = marks[index];
    if (!mark || mark.offset >= to) break;
    if (passes(mark)) return mark.offset;
  }
  return Math.min(to, bytes.length);
}

/** A WQE keeps the bytes after its ds that belong to nothing else: they are padding, or show that ds is too small. */
function endOfWqe(run: ByteRun, at: number, rowEnd: number | undefined): number {
  const { bytes, marks } = run;
  const rowLength = marks[rowIndexAt(marks, at)]?.length ?? 0;
  const claimedEnd = at + claimedBytes(bytes, at);
  const mayWrap =
    startsWqe(bytes, at) && (rowEnd === undefined ? rowLength > OCTOWORD_BYTES : BLOCK_BYTES % rowLength === 0);
  const startsAnother = ({ offset, length, isBreak, isWide }: RowPlace): boolean => {
    if ((isBreak || isWide) && (startsWqe(bytes, offset) || startsErrorCqe(bytes, offset))) return true;
    if (offset < claimedEnd) return isWide && !(mayWrap && length <= rowLength);
    const isPadding =
      mayWrap && (offset - at) % BLOCK_BYTES !== 0 && length === rowLength && !mayStartWqe(bytes, offset);
    return (isWide && !isPadding) || (isBreak && mayStartWqe(bytes, offset));
  };
  const limit = firstMark(run, at, at + MAX_ENTRY_BYTES, startsAnother);
  for (let end = claimedEnd; end < limit; end += OCTOWORD_BYTES) {
    if (startsWqe(bytes, end) || startsErrorCqe(bytes, end)) return end;
    if ((end - at) % BLOCK_BYTES === 0 && rowEnd === undefined && !isOverhang(bytes, at, end)) return end;
  }
  return limit;
}

/** Whether the bytes from `end` on are the rest of the only WQE, and not further slots of a ring. */
function isOverhang(bytes: Uint8Array, at: number, end: number): boolean {
  if (at > 0 || bytes.length > MAX_ENTRY_BYTES || isUnusedBlock(bytes, end)) return false;
  for (let slot = end; slot < bytes.length; slot += BLOCK_BYTES) {
    if (startsWqe(bytes, slot) || mayStartCqe(bytes, slot)) return false;
  }
  return !mayStartWqe(bytes, end);
}
