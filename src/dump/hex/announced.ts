import { MEBIBYTE } from '../../base/bytes.js';
import { tailFields } from '../../format/cqe.js';
import { CQE_BYTES, OCTOWORD_BYTES } from '../../format/field.js';
import type { Content } from '../format.js';
import type { Collector, Origin } from '../found.js';
import type { Header } from '../scan/headers.js';
import { assemble, type ByteRun, lineAt } from './assemble.js';
import { type HexDump, MAX_DUMP_BYTES } from './dump.js';
import { CQE_TAIL, endsErrorCqe, hasErrorOpcode, isLoneTail } from './shapes.js';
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
export function readAnnounced(dump: HexDump, header: Header, collector: Collector): void {
  const runs = assemble(dump.rows, 'big');
  const [first] = runs;
  const startsAtZero = first !== undefined && (first.start === 0 || first.start >= MAX_DUMP_BYTES);
  const expected = dump.expectedLength;
  const bytes = startsAtZero ? first.bytes.subarray(0, expected) : new Uint8Array();
  const notes = [...(first ? trimmedNotes(first) : []), ...(dump.isMixed ? [MIXED_NOTE] : [])];
  const origin: Origin = { ...header.origin, ...(notes.length > 0 && { notes }) };
  const at = { line: header.line, lastLine: dump.lastLine, origin };
  const isWhole = bytes.length >= (expected ?? OCTOWORD_BYTES);
  if (!isWhole) reportCutOff(dump, header, runs, collector);

  switch (header.content) {
    case 'cqe':
    case 'error-cqe': {
      const last = runs.at(-1)?.bytes.slice(-OCTOWORD_BYTES);
      if (isWhole && (header.content === 'cqe' || hasErrorOpcode(bytes, bytes.length - OCTOWORD_BYTES))) {
        collector.found({ type: 'cqe', ...at, bytes });
      } else if (isWhole && isLoneTail(bytes)) {
        // `journalctl -r` and log viewers put the newest line first.
        const notes = ['the rows are in reverse order, so this belongs to the next header'];
        collector.found({
          type: 'report',
          ...at,
          origin: { line: header.line + 1, notes },
          fields: tailFields(bytes, 0),
          isFromBytes: true,
        });
      } else if (isWhole) {
        collector.problem({
          kind: 'cut-off',
          line: header.line,
          message: 'the CQE dump is cut off or damaged: its rows do not end in an error CQE',
        });
      } else if (last && endsErrorCqe(last)) {
        // People often leave out the rows of zeros, and the last row is the one that matters.
        collector.found({ type: 'report', ...at, fields: tailFields(last), isFromBytes: true });
      }
      break;
    }
    case 'wqe': {
      const { transport, failedSlot } = header;
      if (!isWhole) origin.isCutOff = true;
      if (bytes.length >= OCTOWORD_BYTES)
        collector.found({ type: 'wqe', ...at, bytes, transport, failedSlot, isFromRing: true });
      break;
    }
    case 'completion-ring':
      for (const run of runs) emitErrorCqes(run, at, collector);
      break;
    case 'send-ring':
      if (first && bytes.length > 0) {
        const blocks = (expected ?? bytes.length) / CQE_BYTES;
        const { transport } = header;
        collector.found({ type: 'ring', ...at, bytes, blocks, transport, lineAt: (offset) => lineAt(first, offset) });
      }
      break;
    case 'receive-ring':
      break;
  }
}

/** A queue has thousands of entries, and the dump was written for the ones that failed. */
function emitErrorCqes(
  run: ByteRun,
  at: { line: number; lastLine: number; origin: Origin },
  collector: Collector,
): void {
  const firstSlot = (CQE_BYTES - (run.start % CQE_BYTES)) % CQE_BYTES;
  for (let slot = firstSlot; slot < run.bytes.length; slot += CQE_BYTES) {
    if (!endsErrorCqe(run.bytes, slot + CQE_TAIL)) continue;
    const origin = { ...at.origin, line: lineAt(run, slot) };
    collector.found({ type: 'cqe', ...at, origin, bytes: run.bytes.slice(slot, slot + CQE_BYTES) });
  }
}

function reportCutOff(dump: HexDump, header: Header, runs: readonly ByteRun[], collector: Collector): void {
  const held = runs.reduce((total, { bytes }) => total + bytes.length, 0);
  if (held === 0 && header.isAlsoReport) return;
  const expected = dump.expectedLength;
  const what = `the ${NAMES[header.content]} dump`;
  let message = `${what} is cut off: no hex follows its header`;
  if (expected !== undefined && expected > MAX_DUMP_BYTES && held >= MAX_DUMP_BYTES) {
    message = `${what} is cut off at line ${dump.lastLine}: only its first ${MAX_DUMP_BYTES / MEBIBYTE} MiB are read`;
  } else if (held > 0) {
    message = `${what} is cut off: it has ${held} of ${expected ?? OCTOWORD_BYTES} bytes, and ends at line ${dump.lastLine}`;
  }
  collector.problem({ kind: 'cut-off', line: header.line, message });
}
