import { once } from 'node:events';
import { type Command, Option } from 'commander';
import { MAX_CASES } from '../../fuzz/campaign/options.js';
import { Random } from '../../fuzz/cases/random.js';
import { type CaseSelection, encoderCases } from '../../fuzz/encoder/cases.js';
import { C_TABLE_END, C_TABLE_START, cTableRow, vectorLine, vectorOf } from '../../fuzz/encoder/vectors.js';
import { Choices } from '../../fuzz/requests/choices.js';
import { blamingOptions, withRequestOptions } from '../fuzz/options.js';
import { integerOption, printLine } from '../output.js';

interface Options extends CaseSelection {
  readonly seed?: number;
  readonly cases: number;
  readonly format: 'jsonl' | 'c';
}

const HELP = `
They are the requests that \`wqekit fuzz encoder\` sends for the same options.

Examples:
  $ wqekit vectors --op write,read --transport rc > vectors.jsonl
  $ wqekit vectors --cases 200 --format c > vectors.h`;

async function printVectors({ seed = 1, cases, format, ...selection }: Options): Promise<void> {
  const generate = blamingOptions(() => encoderCases(selection));
  if (format === 'c') printLine(C_TABLE_START);
  for (let caseNumber = 0; caseNumber < cases; caseNumber++) {
    const vector = vectorOf(generate(new Choices(new Random(seed, caseNumber))));
    printLine(format === 'c' ? cTableRow(vector) : vectorLine(vector));
    if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain');
  }
  if (format === 'c') printLine(C_TABLE_END);
}

export function register(program: Command): void {
  withRequestOptions(program.command('vectors'))
    .description("print requests with their WQEs, for an encoder's own test suite")
    .option('--cases <number>', 'how many', integerOption(1, MAX_CASES), 1000)
    .addOption(new Option('--format <format>', 'JSON Lines, or a C table').choices(['jsonl', 'c']).default('jsonl'))
    // Every command takes --json, and this one prints JSON Lines by default.
    .addOption(new Option('--json').hideHelp())
    .addHelpText('after', HELP)
    .action(printVectors);
}
