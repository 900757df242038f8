// A run in which something escaped the checker must not look like a clean one.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { totalsOf } from '../../run/support.js';
import { buildProgram } from '../../support/native.js';
import { cliPath, runCli, runProgram, scratchFolder } from '../../support/process.js';

const buildEscapes = () => buildProgram(['test/run/programs/escapes.c']);
const check = async (...args: string[]) => runCli(['run', '--check', await buildEscapes(), ...args]);

test.concurrent.for([
  [48, 3, /ran out of file descriptors, so \d+ processes were not checked. Raise `ulimit -n`/],
  [256, 0, /in 48 processes/],
] as const)('48 processes at once, with %i descriptors', async ([limit, status, message], { expect }) => {
  const command = [process.execPath, cliPath, 'run', '--check', await buildEscapes(), 'crowd'];
  const result = await runProgram(['sh', '-c', `ulimit -n ${limit} && exec "$@"`, 'sh', ...command]);
  expect(result).toMatchObject({ status, stderr: expect.stringMatching(message) });
});

test.concurrent.for(['closefrom', 'close-past-hooks'])(
  'a program is still checked after %s',
  async (way, { expect }) => {
    const { status, stderr } = await check(way, '3');
    expect([status, totalsOf(stderr)]).toEqual([1, { wqes: 4, processes: 1, errors: 1, warnings: 0 }]);
  },
);

test.concurrent('one that has cut itself off and then outruns the checker is said to have escaped', async ({
  expect,
}) => {
  const script = 'kill -STOP $PPID; "$0" close-past-hooks 60000; kill -CONT $PPID';
  const { status, stderr } = await runCli(['run', '--check', 'sh', '-c', script, await buildEscapes()]);
  expect(stderr).toMatch(/escapes \(pid \d+\) closed its connection to the checker, and some of its WQEs were missed/);
  expect(status).toBe(3);
});

test.concurrent('a process that ends just after the command is checked to its end', async ({ expect }) => {
  expect(await check('linger', '100')).toMatchObject({ status: 1, stderr: expect.stringContaining('bad-lkey') });
});

test.concurrent('one that lives on is said to have escaped', async ({ expect }) => {
  const { status, stderr } = await check('linger', '8000');
  expect(stderr).toMatch(/escapes \(pid \d+\) outlived the command, and is not checked any further/);
  expect(status).toBe(3);
});

test("the NIC neither writes to nor closes a file that has taken one of its descriptors' numbers", async () => {
  const cwd = scratchFolder();
  expect(await runCli(['run', '--check', await buildEscapes(), 'reuse-descriptors'], { cwd })).toMatchObject({
    status: 0,
  });
  expect(statSync(join(cwd, 'mine')).size).toBe(0);
});
