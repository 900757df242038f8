// Options that the commands for fuzzing and for vectors share.

import { constants } from 'node:os';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { InputError } from '../../base/errors.js';
import { canonical } from '../../base/schema.js';
import { MAX_DS } from '../../format/field.js';
import { type Transport, transports } from '../../format/opcodes.js';
import { MAX_SECONDS } from '../../fuzz/campaign/options.js';
import type { CaseSelection, EncoderRequest } from '../../fuzz/encoder/cases.js';
import { inlineModes, MAX_MESSAGE_BYTES, requestFlags } from '../../fuzz/requests/constraints.js';
import { ops } from '../../fuzz/requests/send.js';
import { integerOption } from '../output.js';

/** For findings when no folder is named. It is made only if there is one. */
export const DEFAULT_FOLDER = 'wqekit-fuzz';
const UNIT_SECONDS: Record<string, number> = { '': 1, s: 1, m: 60, h: 3600 };

export function duration(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)([smh]?)$/i.exec(text) ?? [];
  const seconds = Number(amount) * (UNIT_SECONDS[unit.toLowerCase()] as number);
  if (seconds > 0 && seconds <= MAX_SECONDS) return seconds;
  throw new InvalidArgumentError(`It must be a time such as 90, 90s, 10m or 2h, up to ${MAX_SECONDS} seconds.`);
}

/** A commander parser for names with commas between them, in any case. The option may be repeated. */
export function nameList<Name extends string>(
  label: string,
  names: readonly Name[],
): (text: string, earlier?: Name[]) => Name[] {
  return (text, earlier = []) => {
    try {
      return [...earlier, ...text.split(',').map((given) => canonical(names, given, label))];
    } catch {
      throw new InvalidArgumentError(`The ${label} are ${names.join(', ')}.`);
    }
  };
}

/** A signal that Ctrl-C or a scheduler aborts. A second one ends the process, in a way that lets it kill its children. */
export function interruptible(): AbortSignal {
  const interruption = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM'] as const)
    process.on(name, () =>
      interruption.signal.aborted ? process.exit(128 + constants.signals[name]) : interruption.abort(),
    );
  return interruption.signal;
}

/** The options are named as the members of a `CaseSelection`. */
export function withRequestOptions(command: Command): Command {
  const flags = nameList('flags', requestFlags);
  return command
    .option(
      '--op <names>',
      `only these, from ${ops.join(', ')}; or also receive`,
      nameList<EncoderRequest['op']>('operations', [...ops, 'receive']),
    )
    .option(
      '--transport <names>',
      `only these, from ${transports.join(', ')}`,
      nameList<Transport>('transports', transports),
    )
    .option('--min-buffers <number>', 'the fewest pieces in a message (default: 0)', integerOption(0, MAX_DS))
    .option('--max-buffers <number>', 'the most pieces in a message', integerOption(0, MAX_MESSAGE_BYTES))
    .addOption(
      new Option('--inline <mode>', 'inline data mixed with buffers, alone, always or never').choices(inlineModes),
    )
    .option('--max-inline <bytes>', 'the most inline data in a request', integerOption(0, MAX_MESSAGE_BYTES))
    .option('--max-length <bytes>', 'the longest message (default: 2 GiB)', integerOption(1, MAX_MESSAGE_BYTES))
    .option('--max-ds <number>', `the largest WQE, in 16-byte units (default: ${MAX_DS})`, integerOption(1, MAX_DS))
    .option('--no-empty-buffers', 'no buffer of length 0')
    .option(
      '--flags <names>',
      `only these may be set, from ${requestFlags.join(', ')}; or none`,
      (text, earlier?: CaseSelection['flags']) => (text === 'none' ? [] : flags(text, [...(earlier ?? [])])),
    )
    .option('--seed <number>', 'chooses the requests (default: 1)', integerOption(0, Number.MAX_SAFE_INTEGER));
}

/** Options that are each valid may still leave no request to generate, which is the user's mistake. */
export function blamingOptions<Value>(make: () => Value): Value {
  try {
    return make();
  } catch (error) {
    throw error instanceof RangeError ? new InputError(error.message) : error;
  }
}
