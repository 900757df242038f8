/** The checker's part of `wqekit run`. Each of these flags implies `--check`. */
import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { InputError } from '../base/errors.js';
import type { Severity } from '../format/rules/rule.js';
import type { Suppression } from '../run/report/suppressions.js';
import type { CheckOptions } from '../run/watch.js';
import { readText } from './input.js';
import { integerOption } from './output.js';

export interface CheckFlags {
  readonly check?: boolean;
  readonly where?: boolean;
  readonly stopOnFinding?: boolean;
  readonly failOn?: Severity;
  readonly minWqes?: number;
  readonly suppress?: readonly string[];
  readonly report?: readonly string[];
  readonly trace?: string;
}

export const repeated = (text: string, earlier: readonly string[] = []): string[] => [...earlier, text];

export function addCheckFlags(command: Command): Command {
  const options = [
    new Option('--where', 'give each finding the stack that posted it'),
    new Option('--stop-on-finding', 'stop at the first error, for a debugger or a core file'),
    new Option('--fail-on <severity>', 'what fails the run; error by default').choices(['error', 'warning']),
    new Option('--min-wqes <n>', 'fail if fewer WQEs were checked').argParser(
      integerOption(0, Number.MAX_SAFE_INTEGER),
    ),
    new Option('--suppress <file>', 'pass over the findings that it lists').argParser(repeated),
    new Option('--report <file>', 'write a .jsonl, .xml (JUnit) or .sarif file; may be repeated').argParser(repeated),
  ];
  command.option('--check', 'look for bad WQEs, races and stalls');
  for (const option of options) command.addOption(option.implies({ check: true }));
  return command;
}

async function readSuppressions(file: string): Promise<Suppression[]> {
  if (file === '-') throw new InputError("--suppress needs a file: standard input is the command's");
  const { MAX_SUPPRESSIONS_LENGTH, parseSuppressions } = await import('../run/report/suppressions.js');
  return parseSuppressions(await readText(file, MAX_SUPPRESSIONS_LENGTH), file);
}

export async function checkOptionsOf(flags: CheckFlags): Promise<CheckOptions | undefined> {
  const { where, stopOnFinding = false, failOn = 'error', minWqes = 0, suppress = [], report = [], trace = [] } = flags;
  if (!flags.check) return undefined;
  const files = [suppress, report, trace].flat().map((file) => resolve(file));
  const twice = files.find((file, at) => files.indexOf(file) !== at);
  if (twice) throw new InputError(`${twice} is named twice`);
  const suppressions = (await Promise.all(suppress.map(readSuppressions))).flat();
  const needsStacks = where || stopOnFinding || suppressions.some((suppression) => suppression.function !== undefined);
  return { where: needsStacks, stopOnFinding, failOn, minWqes, suppressions, reports: report };
}
