import { describe, expect, test } from 'vitest';
import { sanitizerEnv } from '../../support/native.js';
import { runNode } from '../../support/process.js';

/** A walk must end well, and must have got far enough for that to mean something. */
async function expectSoundWalk(mode: string, seed: number, calls: number, env?: Record<string, string>) {
  const args = ['--mode', mode, '--seed', `${seed}`, '--calls', `${calls}`];
  const { stdout, ...end } = await runNode(['--expose-gc', 'test/verbs/walk/main.mjs', ...args], {
    env,
    timeoutMs: 500_000,
  });
  expect(end).toEqual({ status: 0, signal: null, stderr: '' });
  const outcomes = JSON.parse(stdout);
  for (const outcome of [
    'posted',
    'not posted',
    'success',
    'wr_flush_err',
    're-entered',
    'ValidationError',
    'QueueFullError',
  ]) {
    expect(outcomes[outcome], outcome).toBeGreaterThan(calls / 1000);
  }
}

describe.each([
  { mode: 'stepped', seed: 1 },
  { mode: 'thread', seed: 2 },
])('a random walk over the public API, in $mode mode', ({ mode, seed }) => {
  test('neither crashes, traps nor posts half of a batch', () => expectSoundWalk(mode, seed, 300_000));

  test('is clean under AddressSanitizer', async () =>
    expectSoundWalk(mode, seed + 2, 100_000, await sanitizerEnv('address')));
});
