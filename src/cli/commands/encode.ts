import { type Command, Option } from 'commander';
import { toHex } from '../../base/hex.js';
import { blaming } from '../../input/json.js';
import { type EntryFields, encodeEntry } from '../../wqe/encode-entry.js';
import { buildDescription } from '../../wqe/json/description.js';
import { toCArray } from '../../wqe/render.js';
import { bytesOf } from '../../wqe/validate.js';
import { inputName } from '../input.js';
import { readJsonObjects } from '../json-objects.js';
import { printLine, printNote } from '../output.js';

const HELP = `
Each JSON object is a description, with "op" and the builder's options, or an
entry from \`wqekit decode --json\`, which is rebuilt from its fields. Numbers may
be "0x..." strings. docs/reference/wqes.md lists the operations.

Examples:
  $ echo '{"op":"send","qpn":"0x1a4","signaled":true,"inline":"c0ffee"}' | wqekit encode
  $ wqekit encode --format c requests.jsonl
  $ wqekit decode --json dump.txt | jq -c '.qpn = 7' | wqekit encode`;

function encodeObject(value: Record<string, unknown>): Uint8Array {
  if (value.op !== undefined) return bytesOf(buildDescription(value));
  if (value.kind !== undefined) return encodeEntry(value as EntryFields);
  throw new TypeError('give "op" for a description, or "kind" for an entry from `wqekit decode --json`');
}

export function register(program: Command): void {
  program
    .command('encode')
    .description('build WQEs from JSON and print their bytes')
    .argument('[file]', 'JSON objects; - or nothing for standard input')
    .addOption(
      new Option('--format <format>', 'a line of hex for each WQE, or a C array').choices(['hex', 'c']).default('hex'),
    )
    // Every command takes --json, and this one prints hex whether or not it is given.
    .addOption(new Option('--json').hideHelp())
    .addHelpText('after', HELP)
    .action(async (file: string | undefined, { format }: { format: 'hex' | 'c' }) => {
      let count = 0;
      for await (const { value, place } of readJsonObjects(file)) {
        const bytes = blaming(place, () => encodeObject(value));
        printLine(format === 'c' ? toCArray(bytes, `wqe${count}`) : toHex(bytes));
        count++;
      }
      if (count === 0) printNote(`${inputName(file)} holds nothing to encode`);
    });
}
