import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, resolve } from 'node:path';
import { packageRoot } from './paths.js';
import { runTool } from './tool.js';

const MAX_JOBS = 16;

/** One run of the compiler, which is skipped while its output is newer than all that went into it. */
export interface Step {
  readonly output: string;
  /** Flags that only work ahead of the inputs. */
  readonly before?: readonly string[];
  readonly inputs: readonly string[];
  readonly flags: readonly string[];
  /** The source does not mind the standard headers being read before its first line. */
  readonly isOrdinary?: boolean;
  /** Flags that change only how long it takes, and so do not make the output out of date. */
  readonly shortcuts?: readonly string[];
}

export function compilerCommand(): string[] {
  return (process.env.CXX?.trim() || 'c++').split(/\s+/);
}

const recipeFile = (step: Step): string => `${step.output}.recipe`;
const dependencyFile = (step: Step): string => `${step.output}.d`;
const recipeOf = (step: Step): string => JSON.stringify([compilerCommand(), step.before, step.inputs, step.flags]);

/** The headers that the compiler listed, in make's syntax, when it last ran this step. */
function includedFiles(step: Step): string[] {
  if (!existsSync(dependencyFile(step))) return [];
  const words =
    readFileSync(dependencyFile(step), 'utf8')
      .replaceAll('\\\n', ' ')
      .match(/(?:\\.|\S)+/g) ?? [];
  return words.slice(1).map((word) => resolve(packageRoot, word.replace(/\\(.)|\$(\$)/g, '$1$2')));
}

export function isUpToDate(step: Step): boolean {
  try {
    const builtAt = statSync(step.output).mtimeMs;
    const isOlder = (file: string): boolean => statSync(file).mtimeMs <= builtAt;
    return (
      readFileSync(recipeFile(step), 'utf8') === recipeOf(step) &&
      [...step.inputs, ...includedFiles(step)].every(isOlder)
    );
  } catch {
    return false;
  }
}

export async function runStep(step: Step): Promise<void> {
  mkdirSync(dirname(step.output), { recursive: true });
  rmSync(recipeFile(step), { force: true });
  // Renaming leaves a library whole for the processes that have it loaded.
  const partial = `${step.output}.partial`;
  const listing = step.flags.includes('-c') ? ['-MMD', '-MT', 'object', '-MF', dependencyFile(step)] : [];
  const words = [
    ...(step.before ?? []),
    ...step.inputs,
    ...step.flags,
    ...(step.shortcuts ?? []),
    ...listing,
    '-o',
    partial,
  ];
  // From the package's root, a compiler cache sees the same relative paths in every installation.
  await runTool([...compilerCommand(), ...words], { cwd: packageRoot });
  renameSync(partial, step.output);
  writeFileSync(recipeFile(step), recipeOf(step));
}

/** Runs independent steps on every core. After a failure it starts no more, and waits for those under way. */
export async function runSteps(steps: readonly Step[], onDone: (done: number, total: number) => void): Promise<void> {
  const waiting = [...steps];
  let done = 0;
  const work = async (): Promise<void> => {
    for (let step = waiting.shift(); step; step = waiting.shift()) {
      await runStep(step).catch((error: unknown) => {
        waiting.length = 0;
        throw error;
      });
      onDone(++done, steps.length);
    }
  };
  const workers = Array.from({ length: Math.min(availableParallelism(), MAX_JOBS) }, work);
  for (const result of await Promise.allSettled(workers)) if (result.status === 'rejected') throw result.reason;
}
