/** Reading the standard library's headers is half the work of compiling a file, so a large build does it only once. */
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runStep, runSteps, type Step } from './compiler.js';

const HEADERS =
  'algorithm array atomic cstring deque functional list map memory optional set string unordered_map vector';
/** Fewer files than this do not repay the time that precompiling takes. */
const MIN_STEPS = 8;

/** As `runSteps`. Those that are `isOrdinary` must all generate code by the same flags. */
export async function compileAll(
  steps: readonly Step[],
  folder: string,
  onDone: (done: number, total: number) => void,
): Promise<void> {
  const ordinary = steps.filter(({ isOrdinary }) => isOrdinary);
  const [model] = ordinary;
  if (!model || ordinary.length < MIN_STEPS) return runSteps(steps, onDone);
  const header = join(folder, 'standard.h');
  const output = `${header}.gch`;
  mkdirSync(folder, { recursive: true });
  // Writing it again would make every object out of date.
  if (!existsSync(header)) writeFileSync(header, HEADERS.replace(/(\w+) ?/g, '#include <$1>\n'));
  try {
    await runStep({ output, before: ['-x', 'c++-header'], inputs: [header], flags: model.flags });
    // The last flag lets a compiler cache see that the header was used.
    const shortcuts = ['-include', header, '-fpch-preprocess'];
    await runSteps(
      steps.map((step) => (step.isOrdinary ? { ...step, shortcuts } : step)),
      onDone,
    );
  } finally {
    // It is large, and clang refuses one from before an upgrade.
    rmSync(output, { force: true });
  }
}
