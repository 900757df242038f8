import { expect, test } from 'vitest';
import { jsonLines, runCli, runNode } from '../support/process.js';

test('worker threads each drive their own queue, and may end at any moment', async () => {
  expect(await runNode(['test/direct/workers.mjs'])).toMatchObject({ status: 0, stdout: '100 100 100\n' });
});

test('traffic --path direct counts its requests as raw', async () => {
  const { status, stdout } = await runCli(['traffic', '--path', 'direct', '--iterations', '200', '--json']);
  expect([status, jsonLines(stdout).at(-1)]).toMatchObject([
    0,
    { path: 'direct', raw: 200, regular: 0, mismatches: 0 },
  ]);
});

test('queues that are closed from above, collected or left open, with work in their rings, do no harm', async () => {
  expect(await runNode(['--expose-gc', 'test/direct/abandon.mjs'])).toMatchObject({ status: 0, stdout: 'done\n' });
});
