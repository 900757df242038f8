import type { Command } from 'commander';
import { InputError } from '../../base/errors.js';
import { hex } from '../../base/hex.js';
import type { RuleInfo } from '../../format/rules/rule.js';
import { statusNamed } from '../../format/statuses.js';
import { rules } from '../../wqe/rules.js';
import { colors, printJson, printLine } from '../output.js';

const HELP = `
Examples:
  $ wqekit rules
  $ wqekit rules bad-lkey A1
  $ wqekit rules --json`;

const NEEDS: Readonly<Record<RuleInfo['needs'], string>> = {
  bytes: "only the entry's bytes",
  context: 'a context',
  sequence: 'a ring or a sequence',
  run: 'a program under `wqekit run --check`',
};

function select(wanted: string): RuleInfo[] {
  const matches = rules.filter(({ name, id }) => [name, id.toLowerCase()].includes(wanted.toLowerCase()));
  if (matches.length > 0) return matches;
  throw new InputError(`there is no rule ${JSON.stringify(wanted)}; \`wqekit rules\` lists them`);
}

function syndromeOf({ completion }: RuleInfo): number | undefined {
  return statusNamed(completion)?.syndrome;
}

function printInBrief(rule: RuleInfo): void {
  const paint = rule.severity === 'error' ? colors.red : colors.yellow;
  printLine(`${rule.name.padEnd(26)} ${rule.id.padEnd(4)}${paint(rule.severity.padEnd(8))} ${rule.summary}`);
}

function printInFull(rule: RuleInfo): void {
  const syndrome = syndromeOf(rule);
  const code = syndrome === undefined ? '' : `, syndrome ${hex(syndrome)}`;
  const grade = rule.completion === 'unknown' ? '' : ` (${rule.completionEvidence})`;
  printLine(`${colors.bold(rule.name)} (${rule.id}, ${rule.severity}): ${rule.summary}`);
  printLine(`  Needs       ${NEEDS[rule.needs]}`);
  printLine(`  Completion  ${rule.completion}${code}${grade}${rule.remote ? '; on UC and UD a silent drop' : ''}`);
  printLine(`  Evidence    ${rule.evidence}: ${rule.source}`);
}

export function register(program: Command): void {
  program
    .command('rules')
    .description('list the validation rules, with their evidence and expected completions')
    .argument('[rules...]', 'names or ids to show in full')
    .option('--json', 'print a JSON object for each rule')
    .addHelpText('after', HELP)
    .action((wanted: string[], { json }: { json?: boolean }) => {
      for (const rule of wanted.length === 0 ? rules : wanted.flatMap(select)) {
        if (json) printJson({ ...rule, syndrome: syndromeOf(rule) });
        else if (wanted.length === 0) printInBrief(rule);
        else printInFull(rule);
      }
    });
}
