import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { InputError } from '../errors.js';
import { nativeFile } from '../setup/artifacts.js';

const FORWARDED_SIGNALS = ['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGUSR1', 'SIGUSR2'] as const;
const SHELL_SIGNAL_BASE = 128;

export interface Ending {
  /** As a shell would report it. */
  readonly status: number;
  readonly signal: NodeJS.Signals | null;
}

/** Runs a program with the NIC preloaded. It shares our streams and gets the signals sent to us. */
export function runWithNic([program = '', ...args]: readonly string[]): Promise<Ending> {
  const preloads = [process.env.LD_PRELOAD, nativeFile('preload')].filter(Boolean).join(':');
  const child = spawn(program, args, { stdio: 'inherit', env: { ...process.env, LD_PRELOAD: preloads } });
  const forward = (signal: NodeJS.Signals): boolean => child.kill(signal);
  for (const signal of FORWARDED_SIGNALS) process.on(signal, forward);
  return new Promise<Ending>((resolve, reject) => {
    child.on('error', (error) => reject(new InputError(`cannot run ${program}: ${error.message}`)));
    child.on('exit', (code, signal) => {
      resolve({ status: signal ? SHELL_SIGNAL_BASE + constants.signals[signal] : (code ?? 0), signal });
    });
  }).finally(() => {
    for (const signal of FORWARDED_SIGNALS) process.off(signal, forward);
  });
}
