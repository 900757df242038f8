/** Sorts a run's findings: those to pass over, the first of each mistake, and its repeats. */
import type { FindingListener, Remark, RunFinding } from '../findings.js';
import type { Sites } from '../stacks/sites.js';
import type { Stack } from '../stacks/stack.js';
import { type Suppression, suppresses } from './suppressions.js';

/** Beyond this many, the queue pairs on which a mistake repeats are not told apart. */
const MAX_QUEUES_COUNTED = 100_000;
/** Beyond this many, further stacks of one mistake count as repeats of its first. */
const MAX_STACKS_PER_FOLD = 16;

export interface Repeats {
  /** Of all occurrences, the first too. */
  count: number;
  readonly queues: Set<string>;
}

/** A finding with its repeats. The same fault from another stack is another mistake. */
export interface Mistake extends Repeats {
  readonly finding: RunFinding;
  readonly stack?: Stack;
  /** The stacks of the calls that made and ended the finding's key. */
  readonly registered?: Stack;
  readonly deregistered?: Stack;
}

export interface TallyOptions {
  readonly sites: Sites;
  readonly suppressions: readonly Suppression[];
  /** These two hear of first occurrences only. */
  onMistake(mistake: Mistake): void;
  onRemark(remark: Remark): void;
}

function count(repeats: Repeats, { process, device, qpn }: RunFinding | Remark): void {
  repeats.count++;
  if (qpn !== undefined && repeats.queues.size < MAX_QUEUES_COUNTED) repeats.queues.add(`${process} ${device} ${qpn}`);
}

export class Tally implements FindingListener {
  readonly mistakes: Mistake[] = [];
  readonly remarks = new Map<string, Remark & Repeats>();
  readonly totals = { error: 0, warning: 0, suppressed: 0 };
  /** By fold, and then by the stack's signature. */
  readonly #folds = new Map<string, Map<string | undefined, Mistake>>();

  constructor(private readonly options: TallyOptions) {}

  onFinding(finding: RunFinding): void {
    const stack = this.options.sites.stackAt(finding.process, finding.site);
    if (this.options.suppressions.some((suppression) => suppresses(suppression, finding, stack))) {
      this.totals.suppressed++;
      return;
    }
    this.totals[finding.severity]++;
    const fold = this.#folds.get(finding.fold) ?? new Map<string | undefined, Mistake>();
    this.#folds.set(finding.fold, fold);
    const [first] = fold.size < MAX_STACKS_PER_FOLD ? [] : fold.values();
    const mistake = fold.get(stack?.signature) ?? first ?? this.#begin(finding, stack);
    if (mistake.count === 0) fold.set(stack?.signature, mistake);
    count(mistake, finding);
  }

  onRemark(remark: Remark): void {
    const known = this.remarks.get(remark.fold) ?? { ...remark, count: 0, queues: new Set() };
    this.remarks.set(remark.fold, known);
    count(known, remark);
    if (known.count === 1) this.options.onRemark(remark);
  }

  #begin(finding: RunFinding, stack: Stack | undefined): Mistake {
    const { sites } = this.options;
    const key = finding.keyHistory;
    const registered = key && sites.stackAt(key.process, key.registered);
    const deregistered = key && sites.stackAt(key.process, key.deregistered);
    const mistake = { finding, stack, registered, deregistered, count: 0, queues: new Set<string>() };
    this.mistakes.push(mistake);
    this.options.onMistake(mistake);
    return mistake;
  }
}
