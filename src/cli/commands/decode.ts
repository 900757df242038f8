import type { Command } from 'commander';
import { Digest, type DigestItem } from '../../dump/digest.js';
import { explainItem } from '../../dump/explain.js';
import { addEntryOptions, type EntryOptions, readEntries } from '../entries.js';
import { isPipe } from '../input.js';
import { colors, printJson, printLine } from '../output.js';

const HELP = `
It reads the log of any program as it is pasted, and finds failed completions,
asynchronous events, and failed verbs and firmware commands. It also reads hex
from any tool, JSON Lines and binary rings; docs/reference/logs.md has the list.
The first real error comes first, and repeats and flushes are folded. With
--json, every WQE and CQE is printed, in the input's order.

It exits with 0 whatever it finds; \`wqekit check\` fails on errors.

Examples:
  $ dmesg -w | wqekit decode
  $ wqekit decode --json --all job.log
  $ wqekit decode job.log.gz
  $ echo '0000000a 0001a402 00000008 00000000 00000200 00001234 00007f00 12340000' | wqekit decode
  $ wqekit decode --transport ud --json wqes.hex
  $ wqekit decode --as ring send-queue.bin`;

async function decode(file: string | undefined, options: EntryOptions & { all?: boolean }): Promise<void> {
  const style = { color: colors.isColorSupported, columns: process.stdout.columns };
  const digest = new Digest();
  let separator = '';
  const print = (items: readonly DigestItem[]): void => {
    for (const item of items) {
      printLine(separator + explainItem(item, style));
      separator = '\n';
    }
  };
  const onPause = isPipe(file) ? (): void => print(digest.flush()) : undefined;
  try {
    for await (const entry of readEntries(file, { ...options, all: options.all ?? !options.json }, { onPause })) {
      if (options.json) printJson(entry);
      else print(digest.add(entry));
    }
  } finally {
    print(digest.end());
  }
}

export function register(program: Command): void {
  addEntryOptions(program.command('decode').description('explain an error log, or show WQEs and CQEs field by field'))
    .option('--all', 'with --json, also print events, failed commands and EFA completions')
    .addHelpText('after', HELP)
    .action(decode);
}
