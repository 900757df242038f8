/** Prints a run's findings on the terminal: each mistake once and in full, and its repeats as a count at the end. */
import { counted } from '../../dump/wording.js';
import type { Entry } from '../../wqe/entry.js';
import { renderEntry } from '../../wqe/render.js';
import { describePlace, type Remark } from '../findings.js';
import { describeMistake, describeStacks, type Outcome } from './outcome.js';
import type { Mistake, Repeats } from './tally.js';

export interface PrinterOptions {
  /** Prints one remark, which may hold users' text, and what goes under it, which may hold colours. */
  readonly print: (remark: string, detail?: string) => void;
  readonly color: boolean;
}

export class Printer {
  readonly #shown = new WeakSet<Entry>();

  constructor(private readonly options: PrinterOptions) {}

  printMistake(mistake: Mistake): void {
    const { print, color } = this.options;
    const { finding } = mistake;
    if (!finding.entry) print(describeMistake(mistake));
    else if (!this.#shown.has(finding.entry)) {
      this.#shown.add(finding.entry);
      print(
        [`${describePlace(finding)}:`, ...describeStacks(mistake)].join('\n'),
        renderEntry(finding.entry, { color }),
      );
    }
  }

  printRemark(remark: Remark): void {
    this.options.print(`${describePlace(remark)}: ${remark.message}${remark.detail ?? ''}`);
  }

  printEnd(outcome: Outcome, remarks: Iterable<Remark & Repeats>): void {
    const { print } = this.options;
    const { wqes, unchecked, processes, errors, warnings, suppressed, shortfall } = outcome;
    for (const mistake of outcome.mistakes) this.#printRepeats(mistake.finding.rule, mistake);
    for (const remark of remarks) this.#printRepeats(remark.message, remark);
    if (processes === 0)
      print('no process used the software NIC. It needs a program that loads libibverbs dynamically');
    if (unchecked > 0) print(`${counted(unchecked, 'EFA entry', 'EFA entries')} not checked: the rules are for mlx5`);
    if (shortfall) print(shortfall);
    const findings = [counted(errors, 'error'), counted(warnings, 'warning')];
    if (suppressed > 0) findings.push(`${suppressed} suppressed`);
    print(`checked ${counted(wqes, 'WQE')} in ${counted(processes, 'process', 'processes')}: ${findings.join(', ')}`);
  }

  #printRepeats(label: string, { count, queues }: Repeats): void {
    const where = queues.size === 0 ? '' : `, on ${counted(queues.size, 'queue pair')}`;
    if (count > 1) this.options.print(`${label}: ${counted(count - 1, 'repeat')} not shown${where}`);
  }
}
