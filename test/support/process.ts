import { spawn } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { packageRoot } from '../../src/setup/paths.js';

export const cliPath = join(packageRoot, 'dist/cli/launcher.cjs');

export interface RunOptions {
  input?: string | Uint8Array;
  /** Added to this process's environment. */
  env?: Record<string, string | undefined>;
  cwd?: string;
  timeoutMs?: number;
}

export interface RunResult {
  status: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
}

/** Runs a program to its end. At the timeout it is killed, with all that it started, and the promise rejects. */
export function runProgram([program, ...args]: string[], options: RunOptions = {}): Promise<RunResult> {
  const { input, env, cwd = packageRoot, timeoutMs = 120_000 } = options;
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env }, detached: true });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  // A program may exit without reading its input.
  child.stdin.on('error', () => {}).end(input);
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      reject(new Error(`${[program, ...args].join(' ')} timed out\n${output.stdout}${output.stderr}`));
      process.kill(-(child.pid as number), 'SIGKILL');
    }, timeoutMs);
    child.on('error', reject).on('close', (status, signal) => {
      clearTimeout(timer);
      resolve({ status, signal, ...output });
    });
  });
}

/** Like runProgram, but a failure rejects with what the program printed. */
export async function mustRun(command: string[], options?: RunOptions): Promise<RunResult> {
  const result = await runProgram(command, options);
  if (result.status === 0) return result;
  throw new Error(
    `${command.join(' ')} ended with ${result.signal ?? result.status}\n${result.stdout}${result.stderr}`,
  );
}

export const runNode = (args: string[], options?: RunOptions) => runProgram([process.execPath, ...args], options);

export const runCli = (args: string[], options?: RunOptions) => runNode([cliPath, ...args], options);

/** The command, in a network namespace of its own that has only a loopback interface. */
export function isolated(command: string[]): string[] {
  const unshare = process.getuid?.() === 0 ? ['unshare', '-n'] : ['unshare', '-rn'];
  return [...unshare, 'sh', '-c', 'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"', 'sh', ...command];
}

export function jsonLines(text: string) {
  return text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

/** An environment in which `wqekit` is a command, as it is in a project that has installed it. */
export function envWithCommand(): Record<string, string> {
  const bin = scratchFolder();
  writeFileSync(join(bin, 'wqekit'), '#!/bin/sh\nexec "$NODE" "$WQEKIT_CLI" "$@"\n', { mode: 0o755 });
  return { PATH: `${bin}:${process.env.PATH}`, NODE: process.execPath, WQEKIT_CLI: cliPath };
}

/** An empty folder that is removed when the current test ends. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'wqekit-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
