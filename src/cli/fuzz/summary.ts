import type { FuzzReport } from '../../fuzz/index.js';
import { colors, printLine } from '../output.js';

const number = (value: number): string => value.toLocaleString('en-US');
const COUNT_COLUMN = 12;
const MOST_NAMES = 10;

function printCounts(report: FuzzReport): void {
  const { cases, executed, agreed, notModelled, disagreements, crashes, withError, notModelledBy } = report;
  const row = (count: number, label: string): string => {
    const share = executed === 0 ? '' : `${((100 * count) / executed).toFixed(1)}%`;
    return `${number(count).padStart(COUNT_COLUMN)} ${share.padStart(6)}  ${label}`;
  };
  const gaps = Object.entries(notModelledBy).map(([gap, count]) => `${gap} ${number(count)}`);
  printLine(row(agreed, 'agreed'));
  printLine(row(notModelled, `not modelled${gaps.length > 0 ? colors.dim(` (${gaps.join(', ')})`) : ''}`));
  const paint = disagreements > 0 ? colors.red : colors.green;
  printLine(
    paint(row(disagreements, `disagreed${crashes > 0 ? `, ${number(crashes)} of them by a crash or a hang` : ''}`)),
  );
  printLine(row(withError, 'of all these carried an error finding'));
  if (cases > executed)
    printLine(`${number(cases - executed)} more were skipped, as they could have reached what is not the fuzzer's.`);
}

function printReach(kind: string, items: readonly { name: string; hits: number }[], total: number): void {
  const reached = items.filter(({ hits }) => hits > 0).sort((first, second) => first.hits - second.hits);
  const rarest = reached[0] ? `; fewest hits: ${number(reached[0].hits)}, for ${reached[0].name}` : '';
  printLine(`${kind}: ${reached.length} of ${total} reached${rarest}.`);
  const missed = items.filter(({ hits }) => hits === 0).map(({ name }) => name);
  if (missed.length > 0) printLine(colors.yellow(`  Not reached: ${missed.join(', ')}`));
}

function printRules({ rules, rulesTotal }: FuzzReport): void {
  const reachable = rules.filter(({ unreachable }) => !unreachable);
  printReach(
    'Rules',
    reachable.map(({ rule, hits }) => ({ name: rule, hits })),
    rulesTotal,
  );
  for (const reason of new Set(rules.flatMap(({ unreachable }) => unreachable ?? []))) {
    const names = rules.filter(({ unreachable }) => unreachable === reason).map(({ rule }) => rule);
    const listed = names.length > MOST_NAMES ? `${names.length} rules` : names.join(', ');
    printLine(colors.dim(`  Out of reach: ${listed} (${reason})`));
  }
}

function printOpcodes({ pairs }: FuzzReport): void {
  printReach(
    'Pairs of opcode and transport',
    pairs.map(({ opcode, transport, hits }) => ({ name: `${opcode} on ${transport}`, hits })),
    pairs.length,
  );
}

function printEveryCount({ rules, pairs }: FuzzReport): void {
  for (const { rule, hits, answers } of rules) {
    const statuses = [...new Set(answers.map(({ status }) => status))].join(', ');
    if (hits > 0)
      printLine(`${number(hits).padStart(COUNT_COLUMN)}  ${rule}${statuses && colors.dim(`  alone: ${statuses}`)}`);
  }
  for (const { opcode, transport, hits } of pairs)
    printLine(`${number(hits).padStart(COUNT_COLUMN)}  ${opcode} on ${transport}`);
}

export function printFuzzSummary(report: FuzzReport, verbose = false): void {
  const { device, simulated, firmware, seed, shard, executed } = report;
  const part = shard.count > 1 ? `, shard ${shard.index}/${shard.count}` : '';
  printLine(
    colors.bold(
      `${number(executed)} cases run on ${device} (${simulated ? 'simulated' : `firmware ${firmware}`}), seed ${seed}${part}`,
    ),
  );
  printCounts(report);
  printRules(report);
  printOpcodes(report);
  if (verbose) printEveryCount(report);
  if (simulated)
    printLine('This compares two models, the validator and the software NIC. It says nothing of a real card.');
}
