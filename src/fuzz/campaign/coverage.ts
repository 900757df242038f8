import { opcodeName } from '../../format/opcodes.js';
import { ruleTable } from '../../format/rules/index.js';
import { statusName } from '../../format/statuses.js';
import { type FuzzCase, fuzzTransports } from '../cases/case.js';
import { hashWith } from '../cases/random.js';
import type { Outcome } from '../executor.js';
import { emptyTally, type Table, type Tally } from './tally.js';

const BYTE = 0xff;
const SUCCESS = 0;

function count(counts: Map<number, number>, key: number): void {
  counts.set(key, (counts.get(key) ?? 0) + 1);
}

function tableOf(counts: Map<number, number>, nameOf: (key: number) => string | undefined): Table {
  const table: Table = {};
  for (const [key, value] of counts) {
    const name = nameOf(key);
    if (name !== undefined) table[name] = value;
  }
  counts.clear();
  return table;
}

/** Counts outcomes under numbers, and puts names to them only when asked. */
export class CoverageCounter {
  #tally = emptyTally();
  readonly #rules = new Map<number, number>();
  readonly #pairs = new Map<number, number>();
  readonly #answers = new Map<number, number>();

  skipped(): void {
    this.#tally.cases++;
  }

  /** Returns a hash of the combination of rules, layout and outcome at the WQE that decided the case. */
  count(fuzzCase: FuzzCase, { prediction, sends, disagreement }: Outcome): number {
    const tally = this.#tally;
    tally.cases++;
    tally.executed++;
    if (prediction.hasError) tally.withError++;
    if (disagreement) tally.disagreements++;
    else if (prediction.gap) {
      tally.notModelled++;
      tally.gaps[prediction.gap] = (tally.gaps[prediction.gap] ?? 0) + 1;
    } else tally.agreed++;

    const transport = fuzzTransports.indexOf(fuzzCase.transport);
    let combination = 0;
    let id = 0;
    for (const { opcode, rules, layout } of prediction.steps) {
      id++;
      // A WQE that is not signalled has succeeded if a later one completes.
      const completion = sends.find((sent) => sent.id >= id);
      const isOwn = completion?.id === id;
      const answer = isOwn ? (completion.statusCode << 8) | (completion.vendorError & BYTE) : SUCCESS;
      const known = opcodeName(opcode) === undefined ? BYTE : opcode;
      count(this.#pairs, (transport << 8) | known);
      combination = hashWith(hashWith((transport << 8) | known, layout), answer);
      for (const rule of rules) {
        count(this.#rules, rule);
        combination = hashWith(combination, rule);
      }
      if (completion && rules.length === 1)
        count(this.#answers, ((rules[0] as number) << 20) | (transport << 16) | answer);
    }
    return combination;
  }

  take(): Tally {
    const tally = this.#tally;
    this.#tally = emptyTally();
    tally.rules = tableOf(this.#rules, (rule) => ruleTable[rule]?.name);
    tally.pairs = tableOf(
      this.#pairs,
      (key) => opcodeName(key & BYTE) && `${opcodeName(key & BYTE)} ${fuzzTransports[key >> 8]}`,
    );
    tally.answers = tableOf(this.#answers, (key) =>
      [ruleTable[key >> 20]?.name, fuzzTransports[(key >> 16) & 0xf], statusName((key >> 8) & BYTE), key & BYTE].join(
        ' ',
      ),
    );
    return tally;
  }
}
