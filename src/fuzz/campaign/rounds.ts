// A campaign is cut into rounds, and inputs are kept only within one. A round thus depends on nothing but the seed, so
// it is the same whichever job, shard or run runs it.
import type { Shard } from './shard.js';

/** From the first case number up to, but not including, the second. */
export type Range = readonly [from: number, to: number];

export interface Assignment {
  /** Where the round starts. */
  readonly origin: number;
  readonly from: number;
  readonly to: number;
}

// Rounds start small, so that a short campaign splits too, and grow to where kept inputs pay off.
const FIRST_ROUND_CASES = 64;
const LARGEST_ROUND_CASES = 16_384;
const ROUNDS_PER_SIZE = 16;

function* roundsOf({ index, count }: Shard, cases: number): Generator<Range> {
  for (let round = 0, start = 0; start < cases; round++) {
    const size = Math.min(FIRST_ROUND_CASES * 2 ** Math.floor(round / ROUNDS_PER_SIZE), LARGEST_ROUND_CASES);
    if (round % count === index) yield [start, Math.min(start + size, cases)];
    start += size;
  }
}

/** How many of a campaign's first `cases` fall to a shard. */
export function shareOf(shard: Shard, cases: number): number {
  if (shard.count === 1 || !Number.isFinite(cases)) return cases;
  let share = 0;
  for (const [from, to] of roundsOf(shard, cases)) share += to - from;
  return share;
}

/** What a shard has still to run. Within a round, what is done is always its beginning. */
export function* assignments(shard: Shard, cases: number, done: readonly Range[]): Generator<Assignment> {
  let position = 0;
  for (const [origin, to] of roundsOf(shard, cases)) {
    while ((done[position]?.[1] ?? Number.POSITIVE_INFINITY) <= origin) position++;
    const [doneFrom = to, doneTo = origin] = done[position] ?? [];
    const from = doneFrom <= origin ? doneTo : origin;
    if (from < to) yield { origin, from, to };
  }
}

/** Sorted, and with neighbours joined. Undefined if any two overlap. */
export function joinRanges(ranges: readonly Range[]): Range[] | undefined {
  const joined: Range[] = [];
  for (const [from, to] of ranges.toSorted((first, second) => first[0] - second[0])) {
    const last = joined.at(-1);
    if (last && from < last[1]) return undefined;
    if (last?.[1] === from) joined[joined.length - 1] = [last[0], to];
    else joined.push([from, to]);
  }
  return joined;
}
