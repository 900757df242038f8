/** Reads one input into what the page lists. However often a thing repeats, what differs from it stays in reach. */
import { Digest, type DigestItem } from '../dump/digest.js';
import type { EntryOptions } from '../dump/entries.js';
import { isFailed, isFlush, type LogEntry } from '../dump/entry.js';
import type { Problem } from '../dump/found.js';
import { counted } from '../dump/wording.js';
import type { Chunks } from '../input/stream.js';
import { openInput } from '../run/open.js';
import type { LoneFinding } from '../run/saved-report.js';

type Single = Extract<DigestItem, { type: 'entry' }> | { type: 'finding'; finding: LoneFinding };

/** Entries or findings under the same rules as some that are shown. */
export interface Alike {
  readonly type: 'alike';
  /** Empty for entries with no finding. */
  readonly rules: string;
  count: number;
  readonly items: Single[];
}

export type Item = DigestItem | Single | Alike;

export interface Listing {
  readonly items: readonly Item[];
  readonly problems: readonly Problem[];
  /** Why the input, or the rest of it, could not be read. */
  readonly refusal: string | undefined;
  /** What it holds, in a few words. Empty if it holds nothing. */
  readonly tally: string;
}

const SHOWN_ALIKE = 10;
/** More than anyone scrolls through. The rest are still counted. */
const MAX_KEPT = 2000;
const MAX_PROBLEMS = 100;

const NOUNS = {
  failure: ['failed completion'],
  event: ['event'],
  command: ['failed command'],
  flush: ['flush', 'flushes'],
  error: ['error'],
  warning: ['warning'],
  wqe: ['WQE'],
  cqe: ['other CQE'],
  checked: ['WQE checked', 'WQEs checked'],
} as const;
type Noun = keyof typeof NOUNS;

function nounOf(entry: LogEntry): Noun {
  if (entry.kind === 'event' || entry.kind === 'command') return entry.kind;
  if (isFailed(entry)) return isFlush(entry) ? 'flush' : 'failure';
  return entry.kind === 'cqe' ? 'cqe' : 'wqe';
}

/** Undefined for a failure, as the digest folds those by their codes. */
function rulesOf(item: Single): string | undefined {
  if (item.type === 'finding') return item.finding.rule;
  return isFailed(item.entry) ? undefined : [...new Set(item.entry.findings.map(({ rule }) => rule))].join(', ');
}

class Folder {
  readonly items: Item[] = [];
  readonly #byRules = new Map<string, { shown: number; alike: Alike }>();
  readonly #showsSound: boolean;

  constructor(showsSound: boolean) {
    this.#showsSound = showsSound;
  }

  get folds(): Alike[] {
    return Array.from(this.#byRules.values(), ({ alike }) => alike).filter(({ count }) => count > 0);
  }

  add(item: DigestItem | Single): void {
    if (!this.#folds(item) && this.items.length < MAX_KEPT) this.items.push(item);
  }

  #folds(item: DigestItem | Single): boolean {
    if (item.type !== 'entry' && item.type !== 'finding') return false;
    const rules = rulesOf(item);
    if (rules === undefined) return false;
    const known = this.#byRules.get(rules) ?? { shown: 0, alike: { type: 'alike', rules, count: 0, items: [] } };
    this.#byRules.set(rules, known);
    if ((rules !== '' || this.#showsSound) && known.shown++ < SHOWN_ALIKE) return false;
    if (known.alike.count++ < MAX_KEPT) known.alike.items.push(item);
    return true;
  }
}

export async function list(chunks: Chunks, options: EntryOptions): Promise<Listing> {
  const counts = new Map<Noun, number>();
  const count = (noun: Noun, more = 1): unknown => counts.set(noun, (counts.get(noun) ?? 0) + more);
  const problems: Problem[] = [];
  const digest = new Digest(0);
  let folder = new Folder(true);
  let refusal: string | undefined;
  try {
    const input = await openInput(chunks);
    // A trace is mostly sound WQEs, and is opened for the others.
    folder = new Folder(input.type === 'log');
    const entries = input.entries({
      ...options,
      all: true,
      onProblem: (problem) => problems.length < MAX_PROBLEMS && problems.push(problem),
      onSummary: (wqes) => count('checked', wqes),
      onRingFinding: (finding: LoneFinding) => {
        count(finding.severity);
        folder.add({ type: 'finding', finding });
      },
    });
    for await (const entry of entries) {
      count(nounOf(entry));
      if (input.type === 'trace' && !isFailed(entry)) for (const { severity } of entry.findings) count(severity);
      for (const item of digest.add(entry)) folder.add(item);
    }
  } catch (error) {
    refusal = (error as Error).message;
  }
  const last = digest.end();
  for (const item of last) if (item.type === 'entry') folder.add(item);
  const parts = Object.entries(NOUNS).flatMap(([noun, [one, many]]) => {
    const total = counts.get(noun as Noun);
    return total === undefined ? [] : counted(total, one, many);
  });
  const limit = folder.items.length >= MAX_KEPT ? ` (the first ${MAX_KEPT} are listed)` : '';
  return {
    items: [...folder.items, ...last.filter(({ type }) => type !== 'entry'), ...folder.folds],
    problems: problems.filter(({ kind }) => kind !== 'unrecognised' || parts.length === 0),
    refusal,
    tally: parts.join(', ') + limit,
  };
}
