import { expect, test } from 'vitest';
import { runCli } from '../support/process.js';

const COMMANDS = ['decode', 'check', 'encode', 'rules', 'page', 'traffic', 'devices', 'run', 'fuzz', 'setup'];

test.each(COMMANDS)('%s has help with examples', async (command) => {
  expect(await runCli([command, '--help'])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining(`wqekit ${command}`),
  });
  expect((await runCli(['help', command])).stdout).toMatch(/Examples?:/);
});

test.each([[[]], [['decoed']], [['setup', '--no-such-flag']], [['constructor']]])('%j is bad usage', async (args) => {
  const { status, stdout, stderr } = await runCli(args);
  expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
  expect(stderr).not.toBe('');
});

test('a mistyped word cannot send control characters to the terminal', async () => {
  const { stderr } = await runCli(['\x1b[2Jdecode']);
  expect(stderr).toContain('\\x1b[2Jdecode');
});

test('--version prints the version', async () => {
  expect((await runCli(['--version'])).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
});
