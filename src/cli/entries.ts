/** What `decode` and `check` share: their options, and turning the input into printed entries. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { InputError } from '../errors.js';
import { Checker } from '../wqe/checker.js';
import type { ValidationContext } from '../wqe/context.js';
import { decodeCqe, decodeReceive } from '../wqe/decode.js';
import type { Entry } from '../wqe/entry.js';
import type { Finding } from '../wqe/findings.js';
import { type Transport, transports } from '../wqe/format/opcodes.js';
import { fromHex } from '../wqe/hex.js';
import { validateRing } from '../wqe/ring.js';
import { inputName, readChunks, readLines } from './input.js';
import { blaming } from './json-objects.js';

const kinds = ['wqe', 'cqe', 'receive', 'srq', 'ring'] as const;
const MAX_RING_BYTES = 4 * 1024 * 1024;

export interface EntryOptions {
  readonly transport?: Transport;
  readonly as?: (typeof kinds)[number];
  readonly context?: string;
  readonly sequence?: boolean;
  readonly json?: boolean;
}

function choiceOption(flags: string, description: string, choices: readonly string[]): Option {
  return new Option(flags, description).choices(choices).argParser((text) => {
    if (choices.includes(text.toLowerCase())) return text.toLowerCase();
    throw new InvalidArgumentError(`It must be one of ${choices.join(', ')}.`);
  });
}

export function addEntryOptions(command: Command): Command {
  return command
    .argument('[file]', 'a log, hex, JSON Lines or a binary ring; - or nothing for standard input')
    .addOption(
      choiceOption('--transport <transport>', "the queue's transport, for WQEs that do not name theirs", transports),
    )
    .addOption(choiceOption('--as <kind>', 'what the bytes are', kinds))
    .option('--context <file>', 'JSON that describes the queue, its keys, the device and the peer')
    .option('--sequence', 'take the WQEs as posted one after another on one queue')
    .option('--json', 'print a JSON object for each entry');
}

async function contextOf({ context, transport }: EntryOptions): Promise<ValidationContext> {
  // The schema library is slow to load, so only a run that needs it pays.
  const fromFile = context === undefined ? {} : await (await import('./context-file.js')).readContextFile(context);
  return { ...fromFile, transport: transport ?? fromFile.transport };
}

async function readRing(file: string | undefined): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of readChunks(file)) {
    size += chunk.length;
    if (size > MAX_RING_BYTES) throw new InputError(`${inputName(file)} is over 4 MiB, the size of the largest ring`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** The entries in the input. Findings about a ring as a whole go to `onRingFinding`. */
export async function* readEntries(
  file: string | undefined,
  options: EntryOptions,
  onRingFinding: (finding: Finding) => void,
): AsyncGenerator<Entry> {
  const context = await contextOf(options);
  if (options.as === 'ring') {
    const bytes = await readRing(file);
    const { entries, findings } = blaming(inputName(file), () => validateRing(bytes, context));
    yield* entries;
    findings.forEach(onRingFinding);
    return;
  }
  const checker = new Checker(context, options.sequence);
  for await (const { text, line } of readLines(file)) {
    if (text === '') continue;
    yield blaming(`${inputName(file)}, line ${line}`, () => {
      const row = text.startsWith('{') ? JSON.parse(text) : { hex: text };
      const bytes = fromHex(row.hex);
      const kind = options.as ?? row.kind;
      if (kind === 'cqe') return decodeCqe(bytes);
      if (kind === 'receive' || kind === 'srq') return decodeReceive(bytes, { ...context, srq: kind === 'srq' });
      return checker.decode(bytes, row.transport);
    });
  }
}
