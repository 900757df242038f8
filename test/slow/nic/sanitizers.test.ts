import { beforeAll, describe, expect, test } from 'vitest';
import { buildNative } from '../../../src/setup/build.js';
import { buildScenarios, scenarios } from '../../nic/scenarios.js';
import { rdmaCore65Env } from '../../support/native.js';
import { runProgram } from '../../support/process.js';

async function expectClean(command: string[], env = {}) {
  const { status, signal, stderr } = await runProgram(command, { env, timeoutMs: 300_000 });
  expect({ status, signal }, stderr).toEqual({ status: 0, signal: null });
  expect(stderr).not.toMatch(/Sanitizer|runtime error/);
}

// The address build has the undefined-behaviour sanitizer too.
describe.each(['address', 'thread'] as const)('under the %s sanitizer', (sanitizer) => {
  let program: string;
  beforeAll(async () => {
    await buildNative({ sanitizer });
    program = await buildScenarios(sanitizer);
  });

  test.each(scenarios)('%s', (name) => expectClean([program, name]));
});

describe('with no sanitizer', () => {
  let program: string;
  beforeAll(async () => {
    program = await buildScenarios();
  });

  test.each(scenarios)('%s on rdma-core 65', (name) => expectClean([program, name], rdmaCore65Env()));

  test('ten thousand rounds of every kind of object leak nothing', () =>
    expectClean([program, 'slow_leaks_nothing_in_10000_rounds']));
});
