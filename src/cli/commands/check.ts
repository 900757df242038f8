import type { Command } from 'commander';
import { isFailed } from '../../dump/entry.js';
import { placeOf } from '../../dump/found.js';
import { counted, headline as failureHeadline } from '../../dump/wording.js';
import type { Finding } from '../../wqe/findings.js';
import { headline, renderFinding } from '../../wqe/render.js';
import { addEntryOptions, type EntryOptions, readEntries } from '../entries.js';
import { colors, integerOption, printJson, printLine, printNote } from '../output.js';

const HELP = `
It exits with 1 on an error finding, a failure that a log reports, or input that
is cut off; warnings alone pass. So does input with no entries, unless you give
--min-entries.
\`wqekit rules\` lists the rules, and docs/reference/wqes.md describes the context file.

Examples:
  $ wqekit check --transport rc wqes.hex
  $ wqekit check --context queue.json --sequence wqes.jsonl
  $ wqekit check --as ring --context queue.json send-queue.bin`;

async function check(file: string | undefined, options: EntryOptions & { minEntries?: number }): Promise<void> {
  const counts = { entries: 0, error: 0, warning: 0 };
  const count = ({ severity }: Pick<Finding, 'severity'>): void => {
    counts[severity]++;
    if (severity === 'error') process.exitCode = 1;
  };
  const onSummary = (wqes: number): void => {
    counts.entries += wqes;
  };
  // What could not be read has not been shown to be sound.
  const onCutOff = (): void => count({ severity: 'error' });

  for await (const entry of readEntries(file, { ...options, all: true }, { onFinding: count, onCutOff, onSummary })) {
    counts.entries++;
    entry.findings.forEach(count);
    if (options.json) printJson(entry);
    else if (entry.findings.length > 0) {
      const title = 'hex' in entry ? headline(entry) : isFailed(entry) ? failureHeadline(entry) : 'CQE';
      printLine(colors.bold(`Entry ${counts.entries}: ${title} (${placeOf(entry.origin)})`));
      for (const finding of entry.findings) {
        printLine(`  ${(finding.severity === 'error' ? colors.red : colors.yellow)(renderFinding(finding))}`);
      }
    }
  }
  const { minEntries = 0 } = options;
  if (counts.entries < minEntries) {
    printNote(
      `the input holds ${counted(counts.entries, 'entry', 'entries')}, and --min-entries asks for ${minEntries}`,
    );
    process.exitCode = 1;
  }
  if (options.json) return;
  printLine(
    `${counted(counts.entries, 'entry', 'entries')}: ${counted(counts.error, 'error')}, ${counted(counts.warning, 'warning')}`,
  );
}

export function register(program: Command): void {
  addEntryOptions(program.command('check').description('validate WQEs, and fail on an error'))
    .option('--min-entries <n>', 'fail if the input holds fewer entries', integerOption(0, Number.MAX_SAFE_INTEGER))
    .addHelpText('after', HELP)
    .action(check);
}
