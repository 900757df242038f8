import type { Command } from 'commander';
import { Digest, type DigestItem } from '../../dump/digest.js';
import { explainItem } from '../../dump/explain.js';
import { renderFinding } from '../../wqe/render.js';
import { addEntryOptions, type EntryOptions, readEntries } from '../entries.js';
import { colors, printJson, printLine, printNote } from '../output.js';

const HELP = `
It reads logs as they are pasted (the kernel, libmlx5, DPDK, UCX, NCCL, Open MPI,
perftest), hex from any tool, JSON Lines and binary rings; docs/guide/logs.md has the
list. The first real error comes first, and flushes are folded. With --json,
every entry is printed, in the input's order.

It exits with 0 whatever it finds; \`wqekit check\` fails on errors.

Examples:
  $ dmesg | wqekit decode
  $ wqekit decode job.log.gz
  $ echo '0000000a 0001a402 00000008 00000000 00000200 00001234 00007f00 12340000' | wqekit decode
  $ wqekit decode --transport ud --json wqes.hex
  $ wqekit decode --as ring send-queue.bin`;

async function decode(file: string | undefined, options: EntryOptions): Promise<void> {
  const entries = readEntries(file, options, { onRingFinding: (finding) => printNote(renderFinding(finding)) });
  if (options.json) {
    for await (const entry of entries) printJson(entry);
    return;
  }
  const style = { color: colors.isColorSupported, columns: process.stdout.columns };
  const digest = new Digest();
  let separator = '';
  const print = (items: readonly DigestItem[]): void => {
    for (const item of items) {
      printLine(separator + explainItem(item, style));
      separator = '\n';
    }
  };
  try {
    for await (const entry of entries) print(digest.add(entry));
  } finally {
    print(digest.end());
  }
}

export function register(program: Command): void {
  addEntryOptions(program.command('decode').description('explain an error log, or show WQEs and CQEs field by field'))
    .addHelpText('after', HELP)
    .action(decode);
}
