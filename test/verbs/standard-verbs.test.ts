import { expect, test } from 'vitest';
import { runNode } from '../support/process.js';

test.each([
  ['InfiniBand', '1'],
  ['RoCE', '2'],
])('the standard-verbs suite passes on the software NIC over %s, with no differences', async (_, port) => {
  const suite = ['--test-reporter=tap', 'test/standard-verbs/suite.mjs', 'mlx5_soft0', '--port', port];
  const { status, stdout, stderr } = await runNode(suite);
  expect(status, stdout + stderr).toBe(0);
  expect(Number(/^# pass (\d+)/m.exec(stdout)?.[1])).toBeGreaterThan(80);
  expect(stdout).not.toContain('differs on');
});
