// That the benchmarks still run and check their own results. No figure is judged here.
import { expect, test } from 'vitest';
import { jsonLines, mustRun, runNode } from '../../support/process.js';

const bench = (...args: string[]) => mustRun([process.execPath, 'bench/main.mjs', ...args], { timeoutMs: 400_000 });

test('every case runs, and gives a figure for each of its sides', { timeout: 420_000 }, async () => {
  const names = (await bench('--list')).stdout.match(/^\S+/gm);
  const results = jsonLines((await bench('--short', '--json')).stdout);
  expect(results.map(({ name }) => name)).toEqual(names);
  expect(names).toEqual(expect.arrayContaining(['direct-write', 'raw-batch', 'nic-write', 'start-decode']));
  for (const { name, ours, peer, ratio } of results) {
    expect(ours.median, name).toBeGreaterThanOrEqual(ours.p10);
    if (peer) expect(ratio, name).toBeCloseTo(ours.median / peer.median);
    if (peer) expect(Math.min(ours.median, peer.median), name).toBeGreaterThan(0);
  }
});

test('cases are picked by the start of their names, and shown as a table', async () => {
  const { stdout } = await bench('direct-poll', '--short');
  expect(stdout).toMatch(/direct-poll .*\n +wqekit +\d.*at most 1\n +C ibv_next_poll +\d/);
  expect(stdout).not.toContain('direct-write');
  expect(await runNode(['bench/main.mjs', 'nothing'])).toMatchObject({ status: 2 });
});
