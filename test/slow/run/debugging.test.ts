// --where and --stop-on-finding beside debuggers, sanitizers and UCX.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { buildWhere, frameAt, programPath, reportOf, totalsOf } from '../../run/support.js';
import { buildProgram } from '../../support/native.js';
import { cliPath, isolated, mustRun, runCli, runProgram, scratchFolder } from '../../support/process.js';

const gdb = (...commands: string[]) => ['gdb', '-q', '-batch', ...commands.flatMap((command) => ['-ex', command])];
const inBacktrace = ({ function: name, line }: ReturnType<typeof frameAt>) =>
  new RegExp(`#\\d+ .*${name} \\(.*where\\.c:${line}\n`);
const POST = frameAt('write_with_post_send', 'post_send');

test('gdb stops at the guilty post, and can go on from it', async () => {
  const command = [...gdb('run', 'bt', 'continue'), '--args', await buildWhere(), 'post_send'];
  const { stdout } = await runCli(['run', '--stop-on-finding', '--', ...command]);
  expect(stdout).not.toContain('SIGSEGV');
  expect(stdout).toMatch(/received signal SIGTRAP.*went on/s);
  expect(stdout).toMatch(inBacktrace(POST));
});

test("and at a program's own doorbell", async () => {
  const command = [
    ...gdb('handle SIGSEGV nostop noprint', 'run', 'bt'),
    '--args',
    await buildWhere(),
    'own-ring',
    'word',
  ];
  const { stdout } = await runCli(['run', '--stop-on-finding', '--', ...command]);
  expect(stdout).toMatch(inBacktrace(frameAt('ring', 'word')));
});

test('a core file shows the guilty post', async () => {
  const cwd = scratchFolder();
  const command = [process.execPath, cliPath, 'run', '--stop-on-finding', await buildWhere(), 'post_send'];
  await runProgram(['sh', '-c', 'ulimit -c unlimited && exec "$@"', 'sh', ...command], { cwd });
  const [core] = readdirSync(cwd);
  expect(core, 'kernel.core_pattern must name a file in the working directory').toBeDefined();
  expect((await mustRun([...gdb('bt'), await buildWhere(), join(cwd, core)])).stdout).toMatch(inBacktrace(POST));
});

test.each([
  ['address', ['own-ring', 'word'], frameAt('ring', 'word')],
  ['thread', ['post_send'], POST],
])('--where follows a program that is built with -fsanitize=%s', async (sanitizer, args, frame) => {
  const flags = ['-g', '-O1', `-fsanitize=${sanitizer}`];
  const program = await buildProgram(['test/run/programs/where.c'], { compileFlags: flags, linkFlags: flags });
  const { findings, stderr } = await reportOf(['--where', 'setarch', '-R', program, ...args], {
    env: { ASAN_OPTIONS: 'detect_leaks=0' },
  });
  expect(findings[0].stack[0]).toMatchObject(frame);
  expect(stderr).not.toContain('Sanitizer');
});

test('UCX, which has its own fault handler and writes its own ring, has a stack for its WQEs', async () => {
  const cwd = scratchFolder();
  const perftest = 'ucx_perftest -d mlx5_soft0:1 -x rc_mlx5 -t put_lat -n 100 -w 10 -f'.split(' ');
  const run = [process.execPath, cliPath, 'run', '--where', '--trace', 'run.jsonl'];
  const { stderr } = await mustRun(isolated([...run, 'bash', programPath('client-and-server.sh'), ...perftest]), {
    cwd,
  });
  const { wqes, errors } = totalsOf(stderr);
  const { stdout } = await mustRun(['grep', '-c', '"kind":"wqe".*"site":', 'run.jsonl'], { cwd });
  expect([Number(stdout), errors]).toEqual([wqes, 0]);
  expect(wqes).toBeGreaterThan(200);
});
