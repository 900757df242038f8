/** For a job with many ranks: who failed first, and which host or link the failures have in common. */
import { type FailedEntry, isFlush } from './entry.js';
import { type Origin, placeOf } from './found.js';

export interface Summary {
  readonly title: string;
  readonly lines: readonly [label: string, text: string][];
}

const MAX_LINKS = 20_000;
const MIN_COMMON_SHARE = 2 / 3;

const shapeOf = (time: string): string => time.replace(/[.,]\d+$/, '').replace(/[\d ]/g, '0');
const distinct = <T>(values: readonly (T | undefined)[]): T[] =>
  [...new Set(values)].filter((value) => value !== undefined);

/** Ranks' lines reach a log out of order, so their own times count for more where they can be compared. */
function isEarlier({ time }: Origin, { time: than }: Origin): boolean {
  return time !== undefined && than !== undefined && shapeOf(time) === shapeOf(than) && time < than;
}

export class JobSummary {
  #first: FailedEntry | undefined;
  #isFirstByTime = false;
  /** One for each way in which failures differ in their places. */
  readonly #links = new Map<string, { origin: Origin; isFlush: boolean }>();

  add(entry: FailedEntry): void {
    const { origin } = entry;
    const first = this.#first;
    const isBefore = first !== undefined && isFlush(first) === isFlush(entry) && isEarlier(origin, first.origin);
    if (!first || isBefore || (isFlush(first) && !isFlush(entry)))
      [this.#first, this.#isFirstByTime] = [entry, isBefore];
    const key = [origin.host, origin.rank, origin.device, origin.peer, isFlush(entry)].join();
    if (this.#links.size < MAX_LINKS) this.#links.set(key, { origin, isFlush: isFlush(entry) });
  }

  summarise(): Summary | undefined {
    const all = Array.from(this.#links.values(), ({ origin }) => origin);
    const processes = distinct(all.map(({ host, rank }) => [host, rank].join('') || undefined));
    const reporters = processes.length > 0 ? processes : distinct(all.map(({ device }) => device));
    const first = this.#first;
    if (!first || reporters.length < (all.some(({ peer }) => peer) ? 2 : 3)) return undefined;

    const [hosts, ranks] = [distinct(all.map(({ host }) => host)), distinct(all.map(({ rank }) => rank))];
    const counts = [ranks.length > 1 && `${ranks.length} ranks`, hosts.length > 1 && `${hosts.length} hosts`].filter(
      Boolean,
    );
    // Flushes follow from other failures, so they point at nothing while there are others.
    const errors = [...this.#links.values()].flatMap((link) => (link.isFlush ? [] : link.origin));
    return {
      title: `Failures on ${counts.join(' and ') || `${reporters.length} cards`}`,
      lines: [
        ['First', this.#describeFirst(first)],
        ['In common', describeCommon(errors.length > 1 ? errors : all, all)],
      ],
    };
  }

  #describeFirst({ origin, explanation }: FailedEntry): string {
    const { host, rank, device, time } = origin;
    const who =
      [host, rank === undefined ? undefined : `rank ${rank}`, device].filter(Boolean).join(', ') ||
      'an unnamed process';
    const basis = this.#isFirstByTime
      ? " Other lines come before it, but its time is the earliest, if the hosts' clocks agree."
      : '';
    return `${who} (${[placeOf(origin), time].filter(Boolean).join(', ')}): ${explanation.status}.${basis}`;
  }
}

function describeCommon(failures: readonly Origin[], all: readonly Origin[]): string {
  const hostByAddress = new Map(all.flatMap(({ host, address }) => (host && address ? [[address, host]] : [])));
  const ends = failures.map(({ host, address, peer }) =>
    distinct([host ?? address, hostByAddress.get(peer ?? '') ?? peer]),
  );
  const counts = new Map<string, number>();
  for (const name of ends.flat()) counts.set(name, (counts.get(name) ?? 0) + 1);
  const [[name = '', count = 0] = [], [other, otherCount = 0] = []] = [...counts].sort((one, next) => next[1] - one[1]);
  const cards = distinct(failures.map(({ device }) => device ?? ''));
  const card = cards.length === 1 && cards[0] ? ` All were on a card named ${cards[0]}.` : '';
  const share =
    count === failures.length
      ? 'Every connection that failed'
      : `Of ${failures.length} connections that failed, each of ${count}`;

  if (count < 2 || count < failures.length * MIN_COMMON_SHARE) {
    return `No host is part of most failures, so look at what they share: the network, or the job's settings.${card}`;
  }
  if (otherCount === count) return `${share} is between ${name} and ${other}: look at the link between them.${card}`;
  const isSilent = !all.some(({ host, address }) => host === name || address === name);
  const silence = isSilent
    ? ', which reports nothing under that name: look at it and its link first'
    : ': look at that host and its link first';
  return `${share} has one end at ${name}${silence}.${card}`;
}
