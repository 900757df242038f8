/** Prints a run's findings on the terminal: each mistake once and in full, and its repeats as a count at the end. */
import { counted } from '../dump/wording.js';
import type { Entry } from '../wqe/entry.js';
import { renderEntry, renderFinding } from '../wqe/render.js';
import { describePlace, type FindingListener, type Remark, type RunCounts, type RunFinding } from './findings.js';

export interface PrinterOptions {
  /** Prints one remark, and what goes under it. */
  readonly report: (remark: string, detail?: string) => void;
  readonly color: boolean;
}

/** Beyond this many, the queue pairs on which a mistake repeats are not told apart. */
const MAX_QUEUES_COUNTED = 100_000;

interface Fold {
  readonly label: string;
  readonly queues: Set<string>;
  count: number;
}

export class Printer implements FindingListener {
  readonly #folds = new Map<string, Fold>();
  readonly #shown = new WeakSet<Entry>();
  readonly #totals = { error: 0, warning: 0 };

  constructor(private readonly options: PrinterOptions) {}

  onFinding(finding: RunFinding): void {
    const { report, color } = this.options;
    const { entry } = finding;
    this.#totals[finding.severity]++;
    if (!this.#isFirst(finding, finding.rule)) return;
    if (!entry) report(`${describePlace(finding)}: ${renderFinding(finding)}`);
    else if (!this.#shown.has(entry)) {
      this.#shown.add(entry);
      report(`${describePlace(finding)}:`, renderEntry(entry, { color }));
    }
  }

  onRemark(remark: Remark): void {
    const { message, detail = '' } = remark;
    if (this.#isFirst(remark, message)) this.options.report(`${describePlace(remark)}: ${message}${detail}`);
  }

  /** Prints the repeats and the totals, and says whether any finding was an error. */
  finish({ wqes, unchecked, processes }: RunCounts): boolean {
    const { report } = this.options;
    for (const { label, count, queues } of this.#folds.values()) {
      const where = queues.size === 0 ? '' : `, on ${counted(queues.size, 'queue pair')}`;
      if (count > 1) report(`${label}: ${counted(count - 1, 'repeat')} not shown${where}`);
    }
    if (processes === 0)
      report('no process used the software NIC. It needs a program that loads libibverbs dynamically');
    if (unchecked > 0) report(`${counted(unchecked, 'EFA entry', 'EFA entries')} not checked: the rules are for mlx5`);
    const findings = `${counted(this.#totals.error, 'error')}, ${counted(this.#totals.warning, 'warning')}`;
    report(`checked ${counted(wqes, 'WQE')} in ${counted(processes, 'process', 'processes')}: ${findings}`);
    return this.#totals.error > 0;
  }

  #isFirst({ fold: key, process, device, qpn }: RunFinding | Remark, label: string): boolean {
    const fold = this.#folds.get(key) ?? { label, queues: new Set(), count: 0 };
    this.#folds.set(key, fold);
    if (qpn !== undefined && fold.queues.size < MAX_QUEUES_COUNTED) fold.queues.add(`${process} ${device} ${qpn}`);
    return ++fold.count === 1;
  }
}
