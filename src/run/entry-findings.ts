/** What a run knows about the findings in a WQE's bytes, beyond what the validator was told. */
import { lastReport } from '../sandbox/report.js';
import type { Entry } from '../wqe/entry.js';
import { type Finding, reportedFinding } from '../wqe/findings.js';
import type { KeyHistory, RunFinding } from './findings.js';
import type { TappedEntry } from './tap-listener.js';
import type { WatchedQueue } from './watched-queue.js';

/** The validator cannot know whether the program waited for a completion in between. The NIC's watcher does. */
const WATCHERS_RULES: ReadonlySet<string> = new Set(['missing-umr-fence', 'missing-memcpy-fence']);
const KEY_RULES: Readonly<Record<string, 'lkey' | 'rkey'>> = {
  'bad-lkey': 'lkey',
  'local-out-of-bounds': 'lkey',
  'local-not-writable': 'lkey',
  'bad-rkey': 'rkey',
  'remote-out-of-bounds': 'rkey',
  'remote-access-denied': 'rkey',
};
const KEY_FAULTS: Readonly<Record<string, 'lkey' | 'rkey'>> = { lkeyUnknown: 'lkey', rkeyUnknown: 'rkey' };

interface EntryFinding extends Finding {
  readonly keyHistory?: KeyHistory;
}

function historyOf(queue: WatchedQueue, side: 'lkey' | 'rkey', key: number): KeyHistory | undefined {
  return (side === 'lkey' ? queue : queue.peer)?.histories.find(key);
}

/** Tells the sandbox's last findings from others without wording them, which takes far longer. */
export function lastFindingsKind(queue: WatchedQueue): string {
  let kind = '';
  for (const { fault, slip, found } of lastReport().faults()) {
    const side = KEY_FAULTS[fault.name];
    kind += `${fault.name}.${slip}.${side && historyOf(queue, side, Number(found))?.isDeregistered} `;
  }
  return kind;
}

function keyOf(entry: Entry, { field }: Finding, side: 'lkey' | 'rkey'): number | undefined {
  const [, type, position = 0] = /^(\w+)(?:\[(\d+)\])?/.exec(field) ?? [];
  const segment: object = entry.segments.filter((candidate) => candidate.type === type)[Number(position)] ?? {};
  return (segment as { lkey?: number; rkey?: number })[side];
}

function explainKey(finding: Finding, entry: Entry, queue: WatchedQueue): EntryFinding {
  const side = KEY_RULES[finding.rule];
  const key = side && keyOf(entry, finding, side);
  const keyHistory = side && key !== undefined ? historyOf(queue, side, key) : undefined;
  if (!keyHistory?.isDeregistered) return { ...finding, keyHistory };
  const { field, offset } = finding;
  return { ...reportedFinding(`deregistered-${side}`, { key }), field, offset, keyHistory };
}

export function explainWqe(entry: Entry, queue: WatchedQueue): EntryFinding[] {
  const kept = entry.findings.filter(({ rule }) => !(queue.owner.watched && WATCHERS_RULES.has(rule)));
  return kept.map((finding) => explainKey(finding, entry, queue));
}

/**
 * A receive is shown when it is first seen, and again if a message finds its key unusable. Only then does the key's state
 * matter: it may be configured after the post, and receives that are never used often outlive their keys.
 */
export function explainReceive(entry: Entry, queue: WatchedQueue, isTaken: boolean): EntryFinding[] {
  const isOfKeyState = ({ rule, keyHistory }: EntryFinding): boolean =>
    keyHistory !== undefined && (keyHistory.isDeregistered || rule === 'bad-lkey');
  return explainWqe(entry, queue).filter((finding) => isOfKeyState(finding) === isTaken);
}

export interface Judged<Decoded extends Entry> {
  readonly entry: Decoded;
  readonly findings: readonly RunFinding[];
}

/** Gives an entry its explained findings, and gives those their place. */
export function judged<Decoded extends Entry>(
  { queue, counter, site }: TappedEntry,
  decoded: Decoded,
  explained: readonly EntryFinding[],
): Judged<Decoded> {
  const entry = { ...decoded, findings: explained.map(({ keyHistory: _, ...finding }) => finding) };
  const kind = `${entry.kind} ${explained.map(({ rule, slip = '' }) => `${rule}/${slip}`).join(' ')}`;
  const where = { ...queue.place, index: counter, site: site || undefined, entry };
  return {
    entry,
    findings: explained.map((finding, position) => ({ ...finding, ...where, fold: `${kind} ${position}` })),
  };
}
