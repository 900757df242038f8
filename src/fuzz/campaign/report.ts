// The summary of a campaign: its counts, and how often each rule and opcode was reached.
import { ruleTable } from '../../format/rules/index.js';
import { pairs } from '../cases/seeds.js';
import type { Profile } from '../model/profile.js';
import type { Shard } from './shard.js';
import type { CampaignState, Counts, Table } from './tally.js';
import { unreachableRules } from './unreachable.js';

/** What the device did with WQEs that broke one rule and no other. */
export interface RuleAnswer {
  readonly transport: string;
  readonly status: string;
  readonly vendorSyndrome: number;
  readonly count: number;
}

export interface RuleCoverage {
  readonly rule: string;
  /** WQEs that broke it and that the device got to. */
  readonly hits: number;
  /** The sender's status on a reliable transport, by the rule table. */
  readonly predicted: string;
  readonly answers: readonly RuleAnswer[];
  /** Why this campaign cannot reach it. */
  readonly unreachable?: string;
}

/** It names no host, address or GUID, so the owner of a card can pass it on. */
export interface FuzzReport
  extends Readonly<Counts>,
    Pick<Profile, 'device' | 'simulated' | 'firmware' | 'vendorId' | 'partId' | 'linkLayer'> {
  readonly format: 'wqekit-fuzz-report';
  readonly version: 1;
  readonly seed: number;
  readonly shard: Shard;
  readonly rulesHit: number;
  readonly rulesTotal: number;
  /** The ids of the findings. */
  readonly findings: readonly string[];
  readonly notModelledBy: Readonly<Table>;
  readonly rules: readonly RuleCoverage[];
  readonly pairs: readonly { readonly opcode: string; readonly transport: string; readonly hits: number }[];
}

const sorted = (table: Table): [string, number][] =>
  Object.entries(table).sort(([first], [second]) => (first < second ? -1 : 1));

export function reportOf({ seed, shard, profile, tally }: CampaignState, findings: Iterable<string>): FuzzReport {
  const { rules: hits, pairs: pairHits, gaps, answers, ...counts } = tally;
  const { device, simulated, firmware, vendorId, partId, linkLayer } = profile;
  const unreachable = unreachableRules(profile);
  const allAnswers = sorted(answers).map(([key, count]) => ({ words: key.split(' '), count }));
  const rules = ruleTable.map(
    ({ name, completion }): RuleCoverage => ({
      rule: name,
      hits: hits[name] ?? 0,
      predicted: completion,
      answers: allAnswers
        .filter(({ words }) => words[0] === name)
        .map(({ words: [, transport = '', status = '', vendor], count }) => ({
          transport,
          status,
          vendorSyndrome: Number(vendor),
          count,
        })),
      ...(!hits[name] && unreachable[name] && { unreachable: unreachable[name] }),
    }),
  );
  return {
    format: 'wqekit-fuzz-report',
    version: 1,
    ...{ device, simulated, firmware, vendorId, partId, linkLayer, seed, shard },
    ...counts,
    rulesHit: rules.filter((rule) => rule.hits > 0).length,
    rulesTotal: rules.length,
    findings: [...findings].sort(),
    notModelledBy: Object.fromEntries(sorted(gaps)),
    rules,
    pairs: pairs
      .filter(({ transport }) => profile.transports.includes(transport))
      .map(({ opcode, transport }) => ({ opcode, transport, hits: pairHits[`${opcode} ${transport}`] ?? 0 })),
  };
}
