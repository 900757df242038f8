/** Opens whatever `check`, `decode` and the page are given: a log, or a trace or a report of `wqekit run`. */
import type { LogEntry } from '../dump/entry.js';
import { type DumpOptions, readPieces } from '../dump/reader.js';
import { linesOf } from '../input/lines.js';
import { withPauses } from '../input/live.js';
import { type Chunks, decodeInput, peek } from '../input/stream.js';
import type { ReportListeners } from './saved-report.js';
import { isTraceHeader } from './trace/format.js';

const REPORT_HEADER = /"format"\s*:\s*"wqekit-report"/;
/** Room for a title above the header. */
const HEAD_LENGTH = 4096;

export interface OpenInput {
  readonly type: 'log' | 'trace' | 'report';
  /** A report has none: it gives only findings. With `onPause`, a log is read as a live one. */
  entries(options: DumpOptions & ReportListeners): AsyncGenerator<LogEntry>;
}

export async function openInput(chunks: Chunks): Promise<OpenInput> {
  // No further than the first text, since a live log may be slow to give more.
  const { head, whole } = await peek(decodeInput(chunks), (seen) => seen.some(({ length }) => length > 0));
  const start = head.map((piece) => (typeof piece === 'string' ? piece.slice(0, HEAD_LENGTH) : '')).join('');
  const type = isTraceHeader(start) ? 'trace' : REPORT_HEADER.test(start) ? 'report' : 'log';
  return {
    type,
    // The readers of a run's files load a schema library, which a log need not wait for.
    async *entries(options) {
      if (type === 'log') yield* readPieces(options.onPause ? withPauses(whole) : whole, options);
      else if (type === 'trace') yield* (await import('./trace/reader.js')).readTrace(linesOf(whole), options);
      else await (await import('./saved-report.js')).readSavedReport(linesOf(whole), options);
    },
  };
}
