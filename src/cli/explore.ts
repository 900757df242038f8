/** The schedule's part of `wqekit run`: its flags, the search through seeds, and what is said of a seed that fails. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { InputError } from '../base/errors.js';
import { MAX_U32 } from '../base/values.js';
import { type JournalEntry, Journals } from '../run/journals.js';
import type { Ending } from '../run/launch.js';
import {
  DEFAULT_SEED,
  LIBERTIES,
  LIBERTY_NAMES,
  type Liberty,
  SCHEDULES,
  type Schedule,
  type ScheduleOptions,
  scheduleSettings,
} from '../verbs/schedule.js';
import { integerOption, printNote } from './output.js';

const MAX_LIBERTIES_SHOWN = 12;
const NAME_WIDTH = Math.max(...LIBERTY_NAMES.map((name) => name.length));
const INTERRUPTIONS: readonly (NodeJS.Signals | null)[] = ['SIGINT', 'SIGTERM', 'SIGHUP'];

export interface ScheduleFlags extends ScheduleOptions {
  readonly schedule?: Schedule;
  readonly explore?: number;
}

/** Runs the command once, with these settings of the NIC beside its own. */
export type RunOnce = (seed: number, settings: Readonly<Record<string, string>>) => Promise<Ending>;

export const SCHEDULE_HELP = `
The hostile schedule takes these liberties, all of which a correct card may take:
${LIBERTY_NAMES.map((name) => `  ${name.padEnd(NAME_WIDTH)}  ${LIBERTIES[name]}`).join('\n')}`;

function libertiesOption(text: string, earlier: readonly Liberty[] = []): Liberty[] {
  const names = text.split(',').map((name) => name.trim().toLowerCase()) as Liberty[];
  if (names.every((name) => LIBERTY_NAMES.includes(name))) return [...earlier, ...names];
  throw new InvalidArgumentError(`It must be some of these, between commas: ${LIBERTY_NAMES.join(', ')}.`);
}

export function addScheduleFlags(command: Command): Command {
  const schedule = new Option('--schedule <name>', 'hostile provokes races; in-order by default');
  return command
    .addOption(schedule.choices(SCHEDULES))
    .option(
      '--seed <n>',
      `decides the hostile schedule and faults (default: ${DEFAULT_SEED})`,
      integerOption(0, MAX_U32),
    )
    .option('--explore <n>', 'try n hostile seeds; stop at the first that fails', integerOption(1, MAX_U32))
    .option('--without <liberties>', 'never take these liberties', libertiesOption)
    .option('--only <liberties>', 'take no liberties but these', libertiesOption)
    .option('--byte-order', "also place a message's bytes out of order");
}

export function checkScheduleFlags({
  schedule,
  explore,
  seed = DEFAULT_SEED,
  only,
  without,
  byteOrder,
}: ScheduleFlags): void {
  if (explore !== undefined && schedule === 'in-order') {
    throw new InputError('--explore tries hostile schedules, so it cannot go with --schedule in-order');
  }
  if (seed + (explore ?? 1) - 1 > MAX_U32) throw new InputError(`--explore would go past the last seed, ${MAX_U32}`);
  const choosing = (only && '--only') || (without && '--without') || (byteOrder && '--byte-order');
  if (choosing && explore === undefined && schedule !== 'hostile') {
    throw new InputError(`${choosing} needs --schedule hostile or --explore`);
  }
}

function quoted(word: string): string {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  // A terminal is shown a control character as \xNN, which a shell reads back only inside $'...'.
  if (/[^\P{Cc}\n\t]/u.test(word)) return `$'${word.replace(/['\\]/g, '\\$&')}'`;
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/** What the user typed, with one seed in place of the search. */
function repeatingCommand(command: readonly string[], seed: number): string {
  const typed = process.argv.slice(process.argv.indexOf('run', 2) + 1, -command.length);
  const replaced = /^--(explore|seed|schedule)(=|$)/;
  const takesValue = /^--(explore|seed|schedule)$/;
  const kept = typed.filter(
    (word, at) => word !== '--' && !replaced.test(word) && !takesValue.test(typed[at - 1] ?? ''),
  );
  return ['wqekit', 'run', '--schedule', 'hostile', '--seed', `${seed}`, ...kept, '--', ...command]
    .map(quoted)
    .join(' ');
}

function describeLiberties(entries: readonly JournalEntry[]): string {
  if (entries.length === 0) return 'The device had taken no liberty, so the schedule is not the cause.';
  const namesProcess = entries.some(({ pid }) => pid !== entries[0]?.pid);
  const lines = entries.map(
    ({ liberty, pid, description }) =>
      `  ${liberty.padEnd(NAME_WIDTH)}  ${namesProcess ? `in process ${pid}, ` : ''}${description}`,
  );
  // A line that repeats is shown where it came last.
  const distinct = [...new Set(lines.reverse())].slice(0, MAX_LIBERTIES_SHOWN).reverse();
  return [
    'The liberties that the device took last, oldest first:',
    ...distinct,
    'To find the one that matters, add --only NAME or --without NAME.',
  ].join('\n');
}

function reportFailure(
  command: readonly string[],
  seed: number,
  ending: Ending,
  entries: readonly JournalEntry[],
): void {
  const { status, signal } = ending;
  const how = INTERRUPTIONS.includes(signal)
    ? `was interrupted by ${signal}`
    : `failed with ${signal ?? `status ${status}`}`;
  printNote(`seed ${seed} ${how}. To repeat it:\n  ${repeatingCommand(command, seed)}\n${describeLiberties(entries)}`);
}

/** Runs the command under the schedule or the seeds that the flags ask for, and gives the last run's ending. */
export async function runScheduled(
  command: readonly string[],
  flags: ScheduleFlags,
  runOnce: RunOnce,
): Promise<Ending> {
  const { schedule, explore, seed: first = DEFAULT_SEED, only, without, byteOrder } = flags;
  if (explore === undefined && schedule !== 'hostile') return runOnce(first, schedule ? { schedule } : {});
  const count = explore ?? 1;
  let tookLiberties = false;
  for (let seed = first; seed < first + count; seed++) {
    // A line, since a bar would be torn up by what the command prints.
    if (explore !== undefined) printNote(`seed ${seed} (${seed - first + 1} of ${count})`);
    const settings = scheduleSettings('hostile', { seed, only, without, byteOrder });
    const journals = new Journals();
    let entries: JournalEntry[];
    let ending: Ending;
    try {
      ending = await runOnce(seed, { ...settings, journal: journals.folder });
    } finally {
      entries = journals.collect();
    }
    if (ending.status !== 0) {
      reportFailure(command, seed, ending, entries);
      return ending;
    }
    tookLiberties ||= entries.length > 0;
  }
  if (explore !== undefined) {
    const passed =
      count === 1 ? `seed ${first} passed` : `all ${count} seeds passed, from ${first} to ${first + count - 1}`;
    printNote(tookLiberties ? passed : `${passed}, but the command gave the device no chance to take a liberty`);
  }
  return { status: 0, signal: null };
}
