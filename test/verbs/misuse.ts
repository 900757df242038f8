import { expect, test } from 'vitest';
import { mustRun, runNode } from '../support/process.js';

const PROGRAM = 'test/verbs/programs/misuse.mjs';

/** A test for each misuse. Each has a process of its own, as the failure to look for is a crash. */
export async function testEveryMisuse(environment: () => Record<string, string> = () => ({})) {
  const scenarios = (await mustRun([process.execPath, PROGRAM])).stdout.trim().split('\n');
  test.each(scenarios)('%s', async (scenario) => {
    const result = await runNode(['--expose-gc', PROGRAM, scenario], { env: environment() });
    expect(result).toEqual({ status: 0, signal: null, stdout: 'survived\n', stderr: '' });
  });
}
