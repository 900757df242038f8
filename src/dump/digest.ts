/** Chooses what to show a person, and in which order. The terminal and the page share it. */
import { type FailedEntry, isFailed, isFlush, isRoutine, type LogEntry } from './entry.js';
import type { Origin } from './found.js';
import { JobSummary, type Summary } from './summary.js';

/** Entries that are shown as one. */
export interface Fold {
  type: 'flushes' | 'routine' | 'repeats';
  count: number;
  /** The first few, which is enough to show where they are. */
  entries: FailedEntry[];
  /** The error that the repeats repeat. */
  first?: FailedEntry;
}

export type DigestItem =
  | { type: 'entry'; entry: LogEntry }
  | { type: 'repeat'; entry: FailedEntry; first: FailedEntry }
  | { type: 'summary'; summary: Summary }
  | Fold;

/** How many entries may wait for a real error to lead them. Past that, they are shown in the log's order. */
const MAX_HELD = 1000;
const MAX_KEPT_IN_FOLD = 100;
const MAX_DIFFERENT_ERRORS = 10_000;

/** What must be the same for one error to repeat another. */
function codesOf(entry: FailedEntry): string {
  const { status, side } = entry.explanation;
  if (entry.kind === 'efa-cqe') return [entry.kind, status, entry.vendorError].join();
  if (entry.kind !== 'cqe') return [status, entry.syndrome].join();
  const rules = entry.wqe?.findings.map(({ rule }) => rule);
  return [status, side, entry.syndrome, entry.vendorSyndrome, entry.hardwareSyndrome, rules && `WQE ${rules}`].join();
}

function addTo(fold: Fold, entry: FailedEntry): void {
  if (fold.count++ < MAX_KEPT_IN_FOLD) fold.entries.push(entry);
}

/** The fold so far, which then starts again. */
function taken(fold: Fold): Fold[] {
  const copy = { ...fold };
  Object.assign(fold, { count: 0, entries: [] });
  return copy.count > 0 ? [copy] : [];
}

/** Leads with the first real error, shortens and then folds its repeats, and folds the flushes. */
export class Digest {
  readonly #shownRepeats: number;
  #held: DigestItem[] | undefined = [];
  readonly #errors = new Map<string, { seen: number; fold: Fold & { first: FailedEntry } }>();
  readonly #flushes: Fold = { type: 'flushes', count: 0, entries: [] };
  readonly #routine: Fold = { type: 'routine', count: 0, entries: [] };
  readonly #summary = new JobSummary();
  #hasExplained = false;
  #foldedWqe: Origin | undefined;

  constructor(shownRepeats = 5) {
    this.#shownRepeats = shownRepeats;
  }

  add(entry: LogEntry): DigestItem[] {
    if (!isFailed(entry)) return entry.origin === this.#foldedWqe ? [] : this.#hold({ type: 'entry', entry });
    if (!isRoutine(entry)) this.#summary.add(entry);
    if (isRoutine(entry) || isFlush(entry)) {
      addTo(isRoutine(entry) ? this.#routine : this.#flushes, entry);
      return [];
    }
    this.#hasExplained = true;
    const codes = codesOf(entry);
    const known = this.#errors.get(codes);
    if (!known) {
      const fold = { type: 'repeats' as const, count: 0, entries: [], first: entry };
      if (this.#errors.size < MAX_DIFFERENT_ERRORS) this.#errors.set(codes, { seen: 0, fold });
      return [{ type: 'entry', entry }, ...this.#releaseHeld()];
    }
    const wqe = entry.kind === 'cqe' ? entry.wqe : undefined;
    if (known.seen++ < this.#shownRepeats)
      return [wqe ? { type: 'entry', entry } : { type: 'repeat', entry, first: known.fold.first }];
    addTo(known.fold, entry);
    this.#foldedWqe = wqe?.origin;
    return [];
  }

  /** All that is being held back, for a live log that has gone quiet. */
  flush(): DigestItem[] {
    // With no real error in sight, the first flush or event has to say where to look for one.
    const leading = this.#flushes.count > 0 ? this.#flushes : this.#routine;
    const first = this.#hasExplained ? undefined : leading.entries.shift();
    if (first) leading.count--;
    this.#hasExplained ||= first !== undefined && isFlush(first);
    const folds = [...Array.from(this.#errors.values(), ({ fold }) => fold), this.#flushes, this.#routine];
    const held = this.#held?.splice(0) ?? [];
    return [...(first ? [{ type: 'entry' as const, entry: first }] : []), ...held, ...folds.flatMap(taken)];
  }

  end(): DigestItem[] {
    const summary = this.#summary.summarise();
    return [...this.flush(), ...(summary ? [{ type: 'summary' as const, summary }] : [])];
  }

  #hold(item: DigestItem): DigestItem[] {
    if (!this.#held) return [item];
    this.#held.push(item);
    return this.#held.length > MAX_HELD ? this.#releaseHeld() : [];
  }

  #releaseHeld(): DigestItem[] {
    const held = this.#held ?? [];
    this.#held = undefined;
    return held;
  }
}
