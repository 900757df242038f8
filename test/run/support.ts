import { type ChildProcess, fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { packageRoot } from '../../src/setup/paths.js';
import { buildProgram } from '../support/native.js';
import { jsonLines, type RunOptions, runCli, scratchFolder } from '../support/process.js';

export const programPath = (name: string) => join(packageRoot, 'test/run/programs', name);
export const buildCases = () => buildProgram(['test/run/programs/cases.c']);
export const buildOwnRing = () => buildProgram(['examples/own-ring.c']);

export const buildWhere = () =>
  buildProgram(['test/run/programs/where.c'], { compileFlags: ['-g', '-fno-optimize-sibling-calls'] });

/** The frame for the line of where.c that ends in this comment. */
export function frameAt(name: string, comment: string) {
  const file = programPath('where.c');
  const line =
    readFileSync(file, 'utf8')
      .split('\n')
      .findIndex((text) => text.endsWith(`/* ${comment} */`)) + 1;
  return { function: name, file, line };
}

/** Runs `wqekit run` with a JSON Lines report. */
export async function reportOf(args: string[], options?: RunOptions) {
  const file = join(scratchFolder(), 'report.jsonl');
  const result = await runCli(['run', '--report', file, ...args], options);
  const lines = jsonLines(readFileSync(file, 'utf8'));
  return { ...result, lines, findings: lines.filter(({ kind }) => kind === 'finding'), summary: lines.at(-1) };
}

/** The figures of the last line of `--check`. */
export function totalsOf(stderr: string) {
  const match =
    /^wqekit: checked (\d+) WQEs? in (\d+) process(?:es)?: (\d+) errors?, (\d+) warnings?(?:, \d+ suppressed)?\n$(?!.)/ms.exec(
      stderr,
    );
  if (!match) throw new Error(`--check did not end with its totals:\n${stderr}`);
  const [wqes, processes, errors, warnings] = match.slice(1).map(Number);
  return { wqes, processes, errors, warnings };
}

/** A program that the test watches while it runs. It and its process group are killed when the test ends. */
export function start([program, ...args]: string[], env: Record<string, string | undefined> = {}) {
  const child = spawn(program, args, { env: { ...process.env, ...env }, detached: true });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].on('data', (text) => {
      output[name] += text;
    });
  }
  let hasEnded = false;
  const ended = once(child, 'close').then(([status, signal]) => {
    hasEnded = true;
    return { status, signal, ...output };
  });
  onTestFinished(() => void (hasEnded || process.kill(-(child.pid as number), 'SIGKILL')));
  async function printed(pattern: RegExp) {
    const text = () => output.stdout + output.stderr;
    await vi.waitFor(() => expect(text()).toMatch(pattern), { timeout: 30_000, interval: 10 });
    return pattern.exec(text()) as RegExpExecArray;
  }
  return { child, ended, printed };
}

/** A process on a fabric, which does what programs/endpoints.mjs offers. */
export class Host {
  readonly child: ChildProcess;

  constructor(fabric: string, env: Record<string, string> = {}) {
    this.child = fork(programPath('endpoints.mjs'), {
      execArgv: [],
      env: { ...process.env, ...env, WQEKIT_NIC_FABRIC: fabric },
    });
    onTestFinished(() => void this.child.kill('SIGKILL'));
  }

  call(name: string, ...args: unknown[]): Promise<ReturnType<typeof JSON.parse>> {
    return new Promise((resolve, reject) => {
      const died = () => reject(new Error(`the process died in ${name}`));
      this.child.once('exit', died).once('message', ({ result }: { result?: unknown }) => {
        this.child.off('exit', died);
        resolve(result);
      });
      this.child.send([name, ...args]);
    });
  }

  async endpoint(options: object = {}) {
    const at = await this.call('create', options);
    const call = (name: string, ...args: unknown[]) => this.call(name, at, ...args);
    return { call, details: await call('details') };
  }

  async kill() {
    this.child.kill('SIGKILL');
    await once(this.child, 'exit');
  }
}

export async function connectedPair(one: Host, other: Host, options: object = {}) {
  const [client, server] = await Promise.all([one.endpoint(options), other.endpoint(options)]);
  await client.call('connect', server.details);
  await server.call('connect', client.details);
  return { client, server };
}
