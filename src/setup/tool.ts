import { execFile } from 'node:child_process';
import { EnvironmentError } from '../base/errors.js';
import { isMissingProgram } from './missing-program.js';

const TIMEOUT_MS = 600_000;
const MAX_OUTPUT_BYTES = 16 << 20;

export class MissingToolError extends EnvironmentError {}

export interface ToolOptions {
  readonly cwd?: string;
  readonly timeoutMs?: number;
}

/** Runs a program to its end with no shell. Rejects with what it printed if it fails. */
export function runTool(command: readonly string[], options: ToolOptions = {}): Promise<void> {
  const [program = '', ...args] = command;
  const timeout = options.timeoutMs ?? TIMEOUT_MS;
  return new Promise((resolve, reject) => {
    const settings = { cwd: options.cwd, timeout, maxBuffer: MAX_OUTPUT_BYTES };
    execFile(program, args, settings, (error, stdout, stderr) => {
      if (!error) resolve();
      else if (isMissingProgram(program, error.code)) reject(new MissingToolError(`${program} was not found`));
      else if (error.killed) reject(new EnvironmentError(`${program} did not finish in ${timeout / 1000} s`));
      else reject(new EnvironmentError(`${program} failed:\n${`${stdout}${stderr}`.trim() || error.message}`));
    }).stdin?.end();
  });
}
