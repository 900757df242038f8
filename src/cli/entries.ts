/** What `decode` and `check` share: their options, and turning the input into printed entries. */
import { once } from 'node:events';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { InputError } from '../base/errors.js';
import { type ForcedKind, forcedKinds } from '../dump/found.js';
import type { DumpEntry, Problem } from '../dump/index.js';
import { readPieces } from '../dump/reader.js';
import type { ValidationContext } from '../format/context.js';
import { type Transport, transports } from '../format/opcodes.js';
import { linesOf } from '../input/lines.js';
import { decodeInput, peek } from '../input/stream.js';
import { isTraceHeader } from '../run/trace/format.js';
import type { Finding } from '../wqe/findings.js';
import { inputName, readChunks } from './input.js';
import { printNote } from './output.js';

const MAX_PROBLEMS_SHOWN = 20;

export interface EntryOptions {
  readonly transport?: Transport;
  readonly as?: ForcedKind;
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
    .argument('[file]', 'a log, a trace, hex, JSON Lines or a binary ring; - or nothing for standard input')
    .addOption(
      choiceOption('--transport <transport>', "the queue's transport, for WQEs that do not name theirs", transports),
    )
    .addOption(choiceOption('--as <kind>', 'what the bytes are, where the input does not say', forcedKinds))
    .option('--context <file>', 'JSON that describes the queue, its keys, the device and the peer')
    .option('--sequence', 'take the WQEs as posted one after another on one queue')
    .option('--json', 'print a JSON object for each entry');
}

async function contextOf({ context, transport }: EntryOptions): Promise<ValidationContext> {
  // The schema library is slow to load, so only a run that needs it pays.
  const fromFile = context === undefined ? {} : await (await import('./context-file.js')).readContextFile(context);
  return { ...fromFile, transport: transport ?? fromFile.transport };
}

export interface Listeners {
  /** Findings about a ring as a whole. */
  onRingFinding(finding: Finding): void;
  /** A dump that lacks bytes. It has been reported on standard error already. */
  onCutOff?(): void;
}

/** The entries in the input. What could not be read is reported on standard error, and malformed hex ends in an error. */
export async function* readEntries(
  file: string | undefined,
  options: EntryOptions,
  listeners: Listeners,
): AsyncGenerator<DumpEntry> {
  const name = inputName(file);
  const located = ({ line, message }: Problem): string => `${name}, line ${line}: ${message}`;
  const first: Partial<Record<Problem['kind'], Problem>> = {};
  let cutOffs = 0;
  const onProblem = (problem: Problem): void => {
    first[problem.kind] ??= problem;
    if (problem.kind !== 'cut-off') return;
    if (++cutOffs <= MAX_PROBLEMS_SHOWN) printNote(located(problem));
    listeners.onCutOff?.();
  };

  const { as, sequence } = options;
  const dumpOptions = {
    as,
    sequence,
    context: await contextOf(options),
    onProblem,
    onRingFinding: listeners.onRingFinding,
  };
  let isEmpty = true;
  try {
    const { head, whole } = await peek(decodeInput(readChunks(file)), (seen) => seen.some(({ length }) => length > 0));
    const isTrace = head.some((piece) => typeof piece === 'string' && isTraceHeader(piece.slice(0, 4096)));
    if (isTrace && (as || sequence || options.context || options.transport)) {
      throw new InputError('a trace describes its own queues: leave out --as, --context, --sequence and --transport');
    }
    const entries = isTrace
      ? (await import('../run/trace/reader.js')).readTrace(linesOf(whole), dumpOptions)
      : readPieces(whole, dumpOptions);
    for await (const entry of entries) {
      isEmpty = false;
      await drained();
      yield entry;
    }
  } catch (error) {
    const isUnnamed = error instanceof InputError && !error.message.includes(name);
    throw isUnnamed
      ? new InputError(`${name}${/^(line|byte) /.test(error.message) ? ',' : ':'} ${error.message}`)
      : error;
  }

  if (cutOffs > MAX_PROBLEMS_SHOWN) printNote(`${cutOffs - MAX_PROBLEMS_SHOWN} more dumps are cut off`);
  if (first.malformed) throw new InputError(located(first.malformed));
  if (!isEmpty || cutOffs > 0) return;
  if (first.unrecognised) printNote(located(first.unrecognised));
  printNote(`${name} holds no mlx5 WQE, CQE or error report; docs/guide/logs.md lists the formats`);
}

/** Output to a pipe is buffered without limit, so a slow reader must hold up the input. */
async function drained(): Promise<void> {
  if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain');
}
