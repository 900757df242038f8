import { chmodSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { start } from '../../run/support.js';
import { buildProgram } from '../../support/native.js';
import { cliPath, runCli, runProgram, scratchFolder } from '../../support/process.js';

const shell = (script: string, ...args: string[]) => ['sh', '-c', script, 'sh', ...args];

/** Runs the command that a report printed, as a user who pastes it would. */
function paste(report: string) {
  const bin = scratchFolder();
  writeFileSync(join(bin, 'wqekit'), `#!/bin/sh\nexec "${process.execPath}" "${cliPath}" "$@"\n`);
  chmodSync(join(bin, 'wqekit'), 0o755);
  const command = /To repeat it:\n {2}(.*)\n/.exec(report)?.[1] ?? 'there was no command';
  return runProgram(['bash', '-c', command], { env: { PATH: `${bin}:${process.env.PATH}` } });
}

test('it goes from --seed on, and stops at the first failure with its status', async () => {
  const env = { TMPDIR: scratchFolder() };
  const script = 'echo $WQEKIT_NIC_SEED; [ $WQEKIT_NIC_SEED != 7 ] || exit 42';
  const { status, stdout, stderr } = await runCli(['run', '--seed', '5', '--explore', '9', ...shell(script)], { env });
  expect({ status, stdout }).toEqual({ status: 42, stdout: '5\n6\n7\n' });
  expect(stderr).toContain('seed 7 (3 of 9)\nwqekit: seed 7 failed with status 42');
  expect(stderr).toContain('the schedule is not the cause');
  expect(readdirSync(env.TMPDIR).filter((name) => name.startsWith('wqekit'))).toEqual([]);
});

test('the command that it prints repeats a race, and the liberty is told in words', async () => {
  const program = await buildProgram(['examples/races/relaxed-order.c'], {
    compileFlags: ['-O0'],
    linkFlags: ['-lefa'],
  });
  const found = await runCli(['run', '--explore=8', '--without', 'poison', '--', program, 'racy']);
  expect(found.stderr).toMatch(/ wqekit run --schedule hostile --seed \d --without poison -- \S+ racy\n/);
  const words = /^ {2}relaxed-order +the write on QP 0x\w+ landed before an earlier write through a relaxed key$/m;
  expect(found.stderr).toMatch(words);
  expect(await paste(found.stderr)).toMatchObject({ status: 1, stderr: expect.stringMatching(words) });
});

test('that command keeps awkward arguments as they were', async () => {
  const args = ["it's", '$HOME `id`', '', '--seed', '\x1b[31m\\', 'run'];
  const found = await runCli(['run', '--explore', '1', ...shell('printf "[%s]" "$@"; exit 1', ...args)]);
  expect(found.stderr).not.toContain('\x1b');
  expect((await paste(found.stderr)).stdout).toBe(args.map((word) => `[${word}]`).join(''));
});

test('an interrupted seed is reported like one that fails', async () => {
  const run = start([process.execPath, cliPath, 'run', '--explore', '3', ...shell('echo hung; exec sleep 100')]);
  await run.printed(/hung/);
  run.child.kill('SIGINT');
  const { signal, stderr } = await run.ended;
  expect(signal).toBe('SIGINT');
  expect(stderr).toContain('seed 1 was interrupted by SIGINT. To repeat it:');
});

test('seeds that pass with no traffic are not taken for evidence', async () => {
  const { status, stderr } = await runCli(['run', '--explore', '2', 'true']);
  expect(status).toBe(0);
  expect(stderr).toContain('no chance to take a liberty');
});

test.each([
  ['--explore 0', /--explore/],
  ['--explore 2 --seed 4294967295', /past the last seed/],
  ['--explore 2 --schedule in-order', /cannot go with/],
  ['--explore 2 --without poisson', /early-fetch, late-fetch/],
  ['--only poison', /--only needs --schedule hostile or --explore/],
])('%s is refused', async (flags, message) => {
  const { status, stdout, stderr } = await runCli(['run', ...flags.split(' '), 'echo', 'ran']);
  expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
  expect(stderr).toMatch(message);
});
