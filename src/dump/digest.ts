import { FLUSH_SYNDROME } from '../causes/causes.js';
import type { DumpCqe, DumpEntry, ReportedCqe } from './entries.js';

export type FailedEntry = (DumpCqe | ReportedCqe) & Required<Pick<DumpCqe, 'explanation'>>;

export interface Flushes {
  count: number;
  /** The first few, which is enough to show where they are. */
  entries: FailedEntry[];
}

/** What to show a person, in the order in which to show it. */
export type DigestItem =
  | { type: 'entry'; entry: DumpEntry }
  | { type: 'repeat'; entry: FailedEntry; first: FailedEntry }
  | ({ type: 'flushes' } & Flushes);

/** How many entries may wait for a real error to lead them. Past that, they are shown in the log's order. */
const MAX_HELD = 1000;
const MAX_KEPT_FLUSHES = 100;

export function isFailed(entry: DumpEntry): entry is FailedEntry {
  return entry.kind === 'cqe' && entry.explanation !== undefined;
}

/** Leads with the first real error, shortens errors that repeat one already explained, and folds the flushes. */
export class Digest {
  #held: DigestItem[] | undefined = [];
  readonly #firstByCodes = new Map<string, FailedEntry>();
  readonly #flushes: Flushes = { count: 0, entries: [] };

  add(entry: DumpEntry): DigestItem[] {
    if (!isFailed(entry)) return this.#hold({ type: 'entry', entry });
    if (entry.syndrome === FLUSH_SYNDROME) {
      if (this.#flushes.count++ < MAX_KEPT_FLUSHES) this.#flushes.entries.push(entry);
      return [];
    }
    const codes = [entry.opcode, entry.syndrome, entry.vendorSyndrome, entry.hardwareSyndrome].join();
    const first = this.#firstByCodes.get(codes);
    if (!first) this.#firstByCodes.set(codes, entry);
    const item: DigestItem = first && !entry.wqe ? { type: 'repeat', entry, first } : { type: 'entry', entry };
    return [item, ...this.#releaseHeld()];
  }

  end(): DigestItem[] {
    const { count, entries } = this.#flushes;
    const [first, ...others] = entries;
    if (!first) return this.#releaseHeld();
    if (this.#firstByCodes.size > 0) return [...this.#releaseHeld(), { type: 'flushes', count, entries }];
    // With no real error in sight, the first flush has to say where to look for one.
    const folded: DigestItem[] = count > 1 ? [{ type: 'flushes', count: count - 1, entries: others }] : [];
    return [{ type: 'entry', entry: first }, ...this.#releaseHeld(), ...folded];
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
