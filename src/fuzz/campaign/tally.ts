// What a campaign counts, and the state that it saves.
import type { Profile } from '../model/profile.js';
import type { Range } from './rounds.js';
import type { Shard } from './shard.js';

export const countNames = [
  'cases',
  'executed',
  'agreed',
  'notModelled',
  'disagreements',
  'crashes',
  'withError',
] as const;
export const tableNames = ['rules', 'pairs', 'gaps', 'answers'] as const;

export interface Counts {
  /** Drawn. Only on a real card are any skipped. */
  cases: number;
  /** `agreed`, `notModelled` and `disagreements` together. */
  executed: number;
  agreed: number;
  notModelled: number;
  disagreements: number;
  /** The disagreements in which the target crashed or hung. */
  crashes: number;
  /** Executed cases in which the validator found an error. */
  withError: number;
}

export type Table = Record<string, number>;

/** What a stretch of cases came to. Tallies add up in any order. */
export interface Tally extends Counts {
  rules: Table;
  /** By `OPCODE transport`. */
  pairs: Table;
  gaps: Table;
  /** What the device said to WQEs that broke one rule only, by `rule transport status vendorSyndrome`. */
  answers: Table;
}

/** What `campaign.json` holds: enough to resume a campaign, or to merge it with another. */
export interface CampaignState {
  readonly seed: number;
  /** Of the whole campaign, all shards together. Absent when only time limits it. */
  readonly cases?: number | undefined;
  readonly shard: Shard;
  readonly port: number;
  readonly gidIndex?: number | undefined;
  /** A digest of the inputs that it started from. Empty for none. */
  readonly corpus: string;
  readonly profile: Profile;
  done: readonly Range[];
  readonly tally: Tally;
}

export function emptyTally(): Tally {
  const counts = { cases: 0, executed: 0, agreed: 0, notModelled: 0, disagreements: 0, crashes: 0, withError: 0 };
  return { ...counts, rules: {}, pairs: {}, gaps: {}, answers: {} };
}

export function addTally(sum: Tally, part: Tally): void {
  for (const name of countNames) sum[name] += part[name];
  for (const name of tableNames) {
    const table = sum[name];
    for (const [key, count] of Object.entries(part[name]))
      table[key] = (Object.hasOwn(table, key) ? (table[key] as number) : 0) + count;
  }
}
