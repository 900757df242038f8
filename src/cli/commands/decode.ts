import type { Command } from 'commander';
import { renderEntry, renderFinding } from '../../wqe/render.js';
import { addEntryOptions, type EntryOptions, readEntries } from '../entries.js';
import { colors, printJson, printLine, printNote } from '../output.js';

const HELP = `
It exits with 0 whatever it finds; \`wqekit check\` fails on errors.

Examples:
  $ echo '0000000a 0001a402 00000008 00000000 00000200 00001234 00007f00 12340000' | wqekit decode
  $ wqekit decode --transport ud --json wqes.hex
  $ wqekit decode --as ring send-queue.bin`;

export function register(program: Command): void {
  addEntryOptions(program.command('decode').description('show WQEs and CQEs field by field'))
    .addHelpText('after', HELP)
    .action(async (file: string | undefined, options: EntryOptions) => {
      let separator = '';
      for await (const entry of readEntries(file, options, (finding) => printNote(renderFinding(finding)))) {
        if (options.json) printJson(entry);
        else printLine(separator + renderEntry(entry, { color: colors.isColorSupported }));
        separator = '\n';
      }
    });
}
