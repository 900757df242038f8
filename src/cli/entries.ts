/** What `decode` and `check` share: their options, and turning the input into printed entries. */

import { once } from 'node:events';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { InputError } from '../base/errors.js';
import { type ForcedKind, forcedKinds } from '../dump/found.js';
import type { LogEntry, Problem } from '../dump/index.js';
import type { ValidationContext } from '../format/context.js';
import { type Transport, transports } from '../format/opcodes.js';
import { openInput } from '../run/open.js';
import type { LoneFinding } from '../run/saved-report.js';
import { renderFinding } from '../wqe/render.js';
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
    .argument(
      '[file]',
      'a log, a trace or report of a run, hex, JSON Lines or a binary ring; - or nothing for standard input',
    )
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
  /** A finding about a ring or a run as a whole. It has been printed on standard error already. */
  onFinding?(finding: LoneFinding): void;
  /** A dump, a message or a trace that lacks its end. It has been printed too. */
  onCutOff?(): void;
  /** The WQEs that a run's report says were checked. */
  onSummary?(wqes: number): void;
  /** Makes the input a live one, and is told when it has gone quiet. */
  onPause?: (() => void) | undefined;
}

/** The entries in the input. What could not be read is reported on standard error, and malformed hex ends in an error. */
export async function* readEntries(
  file: string | undefined,
  options: EntryOptions & { readonly all: boolean },
  listeners: Listeners,
): AsyncGenerator<LogEntry> {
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

  let isEmpty = true;
  const onRingFinding = (finding: LoneFinding): void => {
    isEmpty = false;
    printNote([renderFinding(finding), ...(finding.frames ?? [])].join('\n    '));
    listeners.onFinding?.(finding);
  };
  const onSummary = (wqes: number): void => {
    isEmpty = false;
    printNote(`${name} reports on a run in which ${wqes} WQEs were checked`);
    listeners.onSummary?.(wqes);
  };

  const { as, sequence, all } = options;
  const context = await contextOf(options);
  try {
    const input = await openInput(readChunks(file));
    if (input.type !== 'log' && (as || sequence || options.context || options.transport)) {
      throw new InputError(
        `a ${input.type} describes its own queues: leave out --as, --context, --sequence and --transport`,
      );
    }
    const { onPause } = listeners;
    for await (const entry of input.entries({
      as,
      sequence,
      all,
      context,
      onProblem,
      onRingFinding,
      onSummary,
      onPause,
    })) {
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
  const advice = all
    ? 'docs/reference/logs.md lists the formats'
    : '--all also gives events, commands and EFA completions';
  printNote(`${name} holds no mlx5 WQE, CQE or error report; ${advice}`);
}

/** Output to a pipe is buffered without limit, so a slow reader must hold up the input. */
async function drained(): Promise<void> {
  if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain');
}
