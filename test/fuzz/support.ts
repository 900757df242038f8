import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { FuzzCase } from '../../src/fuzz/cases/case.js';
import type { FuzzReport } from '../../src/fuzz/index.js';
import type { Profile } from '../../src/fuzz/model/profile.js';
import type { Wqe } from '../../src/wqe/index.js';
import { jsonLines, type RunOptions, runCli } from '../support/process.js';

export const fixtures = join(import.meta.dirname, 'fixtures');
export const savedFindingPath = join(fixtures, 'finding-v1.json');
export const savedFinding = JSON.parse(readFileSync(savedFindingPath, 'utf8'));
export const profile: Profile = savedFinding.profile;

export function caseOf(wqes: Wqe[], settings: Partial<FuzzCase> = {}): FuzzCase {
  const steps = wqes.map(({ bytes }) => ({ bytes, via: 'raw' as const }));
  return {
    transport: wqes[0].transport as 'rc',
    steps,
    receive: 'whole',
    peer: 'ready',
    blocksToRingEnd: 0,
    ...settings,
  };
}

export async function fuzzCli(args: string[], options?: RunOptions) {
  const result = await runCli(['fuzz', ...args, '--json'], options);
  return { ...result, report: jsonLines(result.stdout).at(-1) as FuzzReport };
}
