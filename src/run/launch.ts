import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { InputError } from '../base/errors.js';
import { isMissingProgram } from '../setup/missing-program.js';
import { launcher } from './native.js';

const SHELL_SIGNAL_BASE = 128;

export interface Ending {
  /** As a shell would report it. */
  readonly status: number;
  readonly signal: NodeJS.Signals | null;
}

function whyNotStarted(program: string, env: NodeJS.ProcessEnv, { code, message }: NodeJS.ErrnoException): string {
  if (isMissingProgram(program, code, env.PATH)) return 'there is no such program';
  return code === 'EACCES' ? 'it is not a file that you may execute' : message;
}

/** Runs a program to its end. It shares our streams and gets the signals sent to us. */
export async function launch([program = '', ...args]: readonly string[], env: NodeJS.ProcessEnv): Promise<Ending> {
  if (program === '') throw new InputError('the name of the program to run is empty');
  // Node makes a pipe non-blocking on first use, for all who share it. Spawning undoes that, so the use comes first.
  for (const stream of [process.stdout, process.stderr]) void stream.fd;
  launcher().forwardSignalsTo(0);
  try {
    const child = spawn(program, args, { stdio: 'inherit', env });
    launcher().forwardSignalsTo(child.pid ?? 0);
    return await new Promise<Ending>((resolve, reject) => {
      child.on('error', reject).on('exit', (code, signal) => {
        resolve({ status: signal ? SHELL_SIGNAL_BASE + constants.signals[signal] : (code ?? 0), signal });
      });
    });
  } catch (error) {
    const reason = whyNotStarted(program, env, error as NodeJS.ErrnoException);
    throw new InputError(`cannot run ${JSON.stringify(program)}: ${reason}`);
  } finally {
    launcher().forwardSignalsTo(0);
  }
}

/** Ends this process by the signal that ended the program, once all that we printed is out. */
export async function dieOf(signal: NodeJS.Signals): Promise<void> {
  await new Promise((resolve) => process.stderr.write('', resolve));
  launcher().dieOf(constants.signals[signal]);
}
