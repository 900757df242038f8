import type { Fault } from './faults.js';
import { Judge } from './judge.js';
import { Printer, type PrinterOptions } from './printer.js';
import { Tap } from './tap.js';
import { TraceWriter } from './trace/writer.js';

export interface WatchOptions extends PrinterOptions {
  readonly faults: readonly Fault[];
  readonly check?: boolean;
  /** The file to write. */
  readonly trace?: string;
}

export interface Verdict {
  readonly foundError: boolean;
  /** The check or the trace misses something. The reason has been reported. */
  readonly isIncomplete: boolean;
}

export interface Watch {
  /** For the NIC of each process to be watched. */
  readonly settings: Readonly<Record<string, string>>;
  finish(): Verdict;
}

/** Starts `--check`, `--trace` or both. */
export function startWatching(options: WatchOptions): Watch {
  const trace = options.trace === undefined ? undefined : new TraceWriter(options.trace);
  const printer = new Printer(options);
  const judge = options.check ? new Judge(printer, { faults: options.faults }) : undefined;
  const tap = new Tap([trace, judge].filter((listener) => listener !== undefined));
  return {
    settings: { tap: tap.name, tap_completions: trace ? 'all' : 'failed' },
    finish() {
      tap.close();
      trace?.close();
      const problems = [tap.problem, trace?.problem].filter((problem) => problem !== undefined);
      for (const problem of problems) options.report(problem);
      return { foundError: judge !== undefined && printer.finish(judge.counts), isIncomplete: problems.length > 0 };
    },
  };
}
