import { LiveCheck, type LiveCheckOptions } from './live-check.js';
import { Tap } from './tap.js';
import { TraceWriter } from './trace/writer.js';

export interface WatchOptions extends LiveCheckOptions {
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
  const check = options.check ? new LiveCheck(options) : undefined;
  const tap = new Tap([trace, check].filter((listener) => listener !== undefined));
  return {
    settings: { tap: tap.name, tap_completions: trace ? 'all' : 'failed' },
    finish() {
      tap.close();
      trace?.close();
      const problems = [tap.problem, trace?.problem].filter((problem) => problem !== undefined);
      for (const problem of problems) options.report(problem);
      return { foundError: check?.finish() ?? false, isIncomplete: problems.length > 0 };
    },
  };
}
