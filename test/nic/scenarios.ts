import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Sanitizer } from '../../src/setup/artifacts.js';
import { packageRoot } from '../../src/setup/paths.js';
import { buildProgram } from '../support/native.js';

const folder = 'test/nic/programs';
const sources = readdirSync(join(packageRoot, folder), { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.cpp'))
  .sort()
  .map((name) => join(folder, name));

/** The scenarios that check themselves. Those named `measure_` or `slow_` have tests of their own. */
export const scenarios = sources
  .flatMap((source) => [...readFileSync(join(packageRoot, source), 'utf8').matchAll(/^SCENARIO\((\w+)\)/gm)])
  .map(([, name]) => name)
  .filter((name) => !/^(measure|slow)_/.test(name));

/** The program that runs the scenario named by its argument. */
export function buildScenarios(sanitizer?: Sanitizer): Promise<string> {
  return buildProgram(sources, { withNic: true, sanitizer, compileFlags: ['-O0'] });
}
