// That the benchmarks still run and check their own results. No figure is judged here.
import { expect, test } from 'vitest';
import { measure } from '../../../bench/support/measure.mjs';
import { jsonLines, mustRun, runNode } from '../../support/process.js';

const bench = (...args: string[]) => mustRun([process.execPath, 'bench/main.mjs', ...args], { timeoutMs: 400_000 });

test('every case runs, and gives a figure for each of its sides', { timeout: 420_000 }, async () => {
  const names = (await bench('--list')).stdout.match(/^\S+/gm);
  const results = jsonLines((await bench('--short', '--json')).stdout);
  expect(results.map(({ name }) => name)).toEqual(names);
  expect(names).toEqual(expect.arrayContaining(['direct-write', 'raw-batch', 'nic-write', 'start-decode']));
  for (const { name, ours, peer } of results) {
    expect(ours.median, name).toBeTypeOf('number');
    if (peer) expect(Math.min(ours.median, peer.median), name).toBeGreaterThan(0);
  }
});

test('a case of known costs gets their medians and ratio, without its warm-up, and is judged by its target', async () => {
  const side = (label: string, costs: number[]) => ({ label, sample: () => costs.shift() });
  const run = (atMost: number) => {
    const setup = () => ({ ours: side('ours', [999, 50, 10, 30, 20, 40]), peer: side('peer', [999, 2, 6, 4, 10, 8]) });
    return measure({ name: 'known', target: { atMost }, samples: 5, setup }, { short: false });
  };
  expect(await run(5)).toMatchObject({
    ours: { median: 30, p10: 10, p90: 50 },
    peer: { median: 6 },
    ratio: 5,
    met: true,
  });
  expect(await run(4.9)).toMatchObject({ met: false });
});

test('cases are picked by the start of their names, and shown as a table', async () => {
  const { stdout } = await bench('direct-poll', '--short');
  expect(stdout).toMatch(/direct-poll .*\n +wqekit +\d.*at most 1\n +C ibv_next_poll +\d/);
  expect(stdout).not.toContain('direct-write');
  expect(await runNode(['bench/main.mjs', 'nothing'])).toMatchObject({ status: 2 });
});
