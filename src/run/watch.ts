/** Joins the tap to all that the flags of `wqekit run` ask for: the checker, its reports and the trace. */
import { counted } from '../dump/wording.js';
import type { Severity } from '../format/rules/rule.js';
import type { Fault } from './faults.js';
import { Judge } from './judge.js';
import { OutputFile } from './output-file.js';
import { reportFormatOf } from './report/formats.js';
import { failsRun, type Outcome } from './report/outcome.js';
import { Printer, type PrinterOptions } from './report/printer.js';
import type { Suppression } from './report/suppressions.js';
import { Tally } from './report/tally.js';
import { Sites } from './stacks/sites.js';
import { Tap } from './tap.js';
import { TraceWriter } from './trace/writer.js';

export interface CheckOptions {
  readonly where: boolean;
  readonly stopOnFinding: boolean;
  readonly failOn: Severity;
  readonly minWqes: number;
  readonly suppressions: readonly Suppression[];
  /** The files to write. */
  readonly reports: readonly string[];
}

export interface WatchOptions extends PrinterOptions {
  readonly command: readonly string[];
  readonly faults: readonly Fault[];
  readonly check?: CheckOptions;
  /** The file to write. */
  readonly trace?: string;
}

export interface Verdict {
  readonly hasFailed: boolean;
  /** The check, a report or the trace misses something. The reason has been printed. */
  readonly isIncomplete: boolean;
}

export class Watch {
  readonly #printer: Printer;
  readonly #tally: Tally;
  readonly #judge: Judge;
  readonly #tap: Tap;
  readonly #trace: OutputFile | undefined;
  readonly #writers: readonly TraceWriter[];
  readonly #reports: { readonly file: OutputFile; readonly format: (outcome: Outcome) => string }[];

  constructor(private readonly options: WatchOptions) {
    const { check, trace, faults } = options;
    const formats = check?.reports.map((path) => ({ path, format: reportFormatOf(path) })) ?? [];
    this.#reports = formats.map(({ path, format }) => ({ file: new OutputFile('report', path), format }));
    this.#trace = trace === undefined ? undefined : new OutputFile('trace', trace);
    this.#printer = new Printer(options);
    const sites = new Sites();
    this.#tally = new Tally({
      sites,
      suppressions: check?.suppressions ?? [],
      onRemark: (remark) => this.#printer.printRemark(remark),
      onMistake: (mistake) => {
        this.#printer.printMistake(mistake);
        if (check?.stopOnFinding && failsRun(mistake, check.failOn)) this.#tap.stop(mistake.finding.process);
      },
    });
    this.#judge = new Judge(this.#tally, { faults });
    const writers = this.#trace ? [new TraceWriter(this.#trace)] : [];
    this.#writers = writers;
    this.#tap = new Tap(check ? [...writers, sites, this.#judge] : writers, check?.stopOnFinding);
  }

  /** For the NIC of each process to be watched. */
  get settings(): Readonly<Record<string, string>> {
    const { check, trace } = this.options;
    return {
      tap: this.#tap.name,
      tap_completions: trace === undefined ? 'failed' : 'all',
      tap_stacks: check?.where ? 'yes' : 'no',
      tap_stops: check?.stopOnFinding ? 'yes' : 'no',
    };
  }

  /** For a command that could not be started. */
  abandon(): void {
    this.#tap.close();
  }

  finish(commandStatus: number): Verdict {
    const { check, print } = this.options;
    this.#tap.close();
    for (const writer of this.#writers) writer.end();
    const outcome = check && this.#outcome(check, commandStatus);
    for (const { file, format } of this.#reports) if (outcome) file.write(format(outcome));
    const files = [this.#trace ?? [], this.#reports.map(({ file }) => file)].flat();
    for (const file of files) file.close();
    const problems = [...this.#tap.problems, ...files.flatMap(({ problem }) => problem ?? [])];
    for (const problem of problems) print(problem);
    if (outcome) this.#printer.printEnd(outcome, this.#tally.remarks.values());
    const hasFailed = outcome?.shortfall || outcome?.mistakes.some((mistake) => failsRun(mistake, outcome.failOn));
    return { hasFailed: Boolean(hasFailed), isIncomplete: problems.length > 0 };
  }

  #outcome({ failOn, minWqes }: CheckOptions, commandStatus: number): Outcome {
    const { counts } = this.#judge;
    const { mistakes, totals } = this.#tally;
    const shortfall = `only ${counted(counts.wqes, 'WQE was', 'WQEs were')} checked, and --min-wqes asks for ${minWqes}`;
    return {
      ...counts,
      errors: totals.error,
      warnings: totals.warning,
      suppressed: totals.suppressed,
      mistakes,
      command: this.options.command,
      commandStatus,
      failOn,
      shortfall: counts.wqes < minWqes ? shortfall : undefined,
      problems: this.#tap.problems,
    };
  }
}
