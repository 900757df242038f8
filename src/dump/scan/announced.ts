import { CQE_BYTES, OCTOWORD_BYTES } from '../../format/field.js';
import { MEBIBYTE } from '../../input/bytes.js';
import type { Origin, Sink } from '../found.js';
import { CQE_TAIL, endsErrorCqe, hasErrorOpcode, isLoneTail, tailFields } from '../shapes.js';
import { assemble, lineAt, type Stretch } from './assemble.js';
import { type Block, MAX_BLOCK_BYTES } from './block.js';
import type { Content, Header } from './headers.js';
import { trimmedNotes } from './unannounced.js';

const NAMES: Record<Content, string> = {
  'error-cqe': 'CQE',
  cqe: 'CQE',
  wqe: 'WQE',
  'completion-ring': 'completion queue',
  'send-ring': 'send queue',
  'receive-ring': 'receive queue',
};

const MIXED_NOTE = 'several processes printed at once with no prefix, so this may belong to a neighbouring header';

/** Hands on what a header announced, and reports the dump if it is cut off. */
export function readAnnounced(block: Block, header: Header, sink: Sink): void {
  const stretches = assemble(block.rows, 'big');
  const [first] = stretches;
  const startsAtZero = first !== undefined && (first.start === 0 || first.start >= MAX_BLOCK_BYTES);
  const expected = block.expectedLength;
  const bytes = startsAtZero ? first.bytes.subarray(0, expected) : new Uint8Array();
  const notes = [...(first ? trimmedNotes(first) : []), ...(block.isMixed ? [MIXED_NOTE] : [])];
  const origin: Origin = { ...header.origin, ...(notes.length > 0 && { notes }) };
  const at = { line: header.line, lastLine: block.lastLine, origin };
  const isWhole = bytes.length >= (expected ?? OCTOWORD_BYTES);
  if (!isWhole) reportCutOff(block, header, stretches, sink);

  switch (header.content) {
    case 'cqe':
    case 'error-cqe': {
      const last = stretches.at(-1)?.bytes.slice(-OCTOWORD_BYTES);
      if (isWhole && (header.content === 'cqe' || hasErrorOpcode(bytes, bytes.length - OCTOWORD_BYTES))) {
        sink.found({ type: 'cqe', ...at, bytes });
      } else if (isWhole && isLoneTail(bytes)) {
        // `journalctl -r` and log viewers put the newest line first.
        const notes = ['the rows are in reverse order, so this belongs to the next header'];
        sink.found({
          type: 'report',
          ...at,
          origin: { line: header.line + 1, notes },
          fields: tailFields(bytes, 0),
          isFromBytes: true,
        });
      } else if (isWhole) {
        sink.problem({
          kind: 'cut-off',
          line: header.line,
          message: 'the CQE dump is cut off or damaged: its rows do not end in an error CQE',
        });
      } else if (last && endsErrorCqe(last)) {
        // People often leave out the rows of zeros, and the last row is the one that matters.
        sink.found({ type: 'report', ...at, fields: tailFields(last), isFromBytes: true });
      }
      break;
    }
    case 'wqe': {
      const { transport, failedSlot } = header;
      if (bytes.length >= OCTOWORD_BYTES)
        sink.found({ type: 'wqe', ...at, bytes, transport, failedSlot, isFromRing: true });
      break;
    }
    case 'completion-ring':
      for (const stretch of stretches) emitErrorCqes(stretch, at, sink);
      break;
    case 'send-ring':
      if (first && bytes.length > 0) {
        const blocks = (expected ?? bytes.length) / CQE_BYTES;
        const { transport } = header;
        sink.found({ type: 'ring', ...at, bytes, blocks, transport, lineAt: (offset) => lineAt(first, offset) });
      }
      break;
    case 'receive-ring':
      break;
  }
}

/** A queue has thousands of entries, and the dump was written for the ones that failed. */
function emitErrorCqes(stretch: Stretch, at: { line: number; lastLine: number; origin: Origin }, sink: Sink): void {
  const firstSlot = (CQE_BYTES - (stretch.start % CQE_BYTES)) % CQE_BYTES;
  for (let slot = firstSlot; slot < stretch.bytes.length; slot += CQE_BYTES) {
    if (!endsErrorCqe(stretch.bytes, slot + CQE_TAIL)) continue;
    const origin = { ...at.origin, line: lineAt(stretch, slot) };
    sink.found({ type: 'cqe', ...at, origin, bytes: stretch.bytes.slice(slot, slot + CQE_BYTES) });
  }
}

function reportCutOff(block: Block, header: Header, stretches: readonly Stretch[], sink: Sink): void {
  const held = stretches.reduce((total, { bytes }) => total + bytes.length, 0);
  if (held === 0 && header.isAlsoReport) return;
  const expected = block.expectedLength;
  const dump = `the ${NAMES[header.content]} dump`;
  let message = `${dump} is cut off: no hex follows its header`;
  if (expected !== undefined && expected > MAX_BLOCK_BYTES && held >= MAX_BLOCK_BYTES) {
    message = `${dump} is cut off at line ${block.lastLine}: only its first ${MAX_BLOCK_BYTES / MEBIBYTE} MiB are read`;
  } else if (held > 0) {
    message = `${dump} is cut off: it has ${held} of ${expected ?? OCTOWORD_BYTES} bytes, and ends at line ${block.lastLine}`;
  }
  sink.problem({ kind: 'cut-off', line: header.line, message });
}
