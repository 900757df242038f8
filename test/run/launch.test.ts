import { cpSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { nicEnvironment } from '../../src/run/environment.js';
import { artifactNames, nativeFile } from '../../src/setup/artifacts.js';
import { cliPath, runCli, runProgram, scratchFolder } from '../support/process.js';
import { buildCases, start } from './support.js';

const wqekit = [process.execPath, cliPath];

test('arguments, streams and the exit status pass through', async () => {
  const script = 'cat; printf "%s|" "$@"; echo oops >&2; exit 42';
  const result = await runCli(['run', '--', 'sh', '-c', script, 'sh', '--check', 'a b', '', '--'], { input: 'in:' });
  expect(result).toEqual({ status: 42, signal: null, stdout: 'in:--check|a b||--|', stderr: 'oops\n' });
});

test("the program's pipes still block after --check has printed", async () => {
  const script = '"$0" post-and-exit; sleep 0.2; cat /proc/$$/fdinfo/1 /proc/$$/fdinfo/2';
  const { stdout } = await runCli(['run', '--check', 'sh', '-c', script, await buildCases()]);
  const flags = [...stdout.matchAll(/^flags:\s+(\d+)/gm)].map(([, octal]) => Number.parseInt(octal, 8));
  const NON_BLOCKING = 0o4000;
  expect(flags.map((value) => value & NON_BLOCKING)).toEqual([0, 0]);
});

test.each(['SIGTERM', 'SIGKILL', 'SIGPIPE', 'SIGUSR1'])(
  'a program that dies of %s takes us with it',
  async (signal) => {
    const result = await runCli(['run', 'sh', '-c', `kill -${signal.slice(3)} $$`]);
    expect(result).toEqual({ status: null, signal, stdout: '', stderr: '' });
  },
);

test('signals sent to us reach the program', async () => {
  const names = ['HUP', 'INT', 'QUIT', 'USR1', 'USR2'];
  const traps = names.map((name) => `trap 'echo got ${name}' ${name};`).join(' ');
  const script = `${traps} trap 'exit 9' TERM; echo ready; while :; do sleep 0.02; done`;
  const { child, printed, ended } = start([...wqekit, 'run', 'sh', '-c', script]);
  await printed(/ready/);
  for (const name of names) {
    child.kill(`SIG${name}` as NodeJS.Signals);
    await printed(new RegExp(`got ${name}`));
  }
  child.kill('SIGTERM');
  expect(await ended).toMatchObject({ status: 9, stderr: '' });
});

test("a terminal's Ctrl-C arrives once", async () => {
  // Stopping the launcher holds back any second copy, which could otherwise merge with the first.
  const counter = join(scratchFolder(), 'counter.mjs');
  writeFileSync(
    counter,
    `let count = 0;
     process.on('SIGINT', () => { count++; process.kill(process.ppid, 'SIGCONT'); process.kill(process.ppid, 'SIGTERM'); });
     process.on('SIGTERM', () => setTimeout(() => { console.log('interrupts:', count); process.exit(); }, 100));
     setInterval(() => {}, 1000);
     setTimeout(() => { process.kill(process.ppid, 'SIGSTOP'); console.log('ready'); }, 100);`,
  );
  // The shell stays between, since script(1) stops when its own child does.
  const command = 'trap : INT; "$NODE" "$CLI" run "$NODE" "$COUNTER"; exit';
  const env = { SHELL: '/bin/sh', NODE: process.execPath, CLI: cliPath, COUNTER: counter, NO_COLOR: '1' };
  const { child, printed, ended } = start(['script', '-qec', command, '/dev/null'], env);
  await printed(/ready/);
  child.stdin.write('\x03');
  expect((await ended).stdout).toContain('interrupts: 1');
});

test.each([
  [['no-such-program'], 'cannot run "no-such-program": there is no such program'],
  [['./package.json'], 'cannot run "./package.json": it is not a file that you may execute'],
  [[''], 'the name of the program to run is empty'],
  [['--trace', 'no/such/folder', 'true'], 'cannot write the trace to no/such/folder: no such file or directory'],
  [['--reorder', '1', 'true'], '--reorder needs --device efa'],
])('run %j is a usage error', async (args, message) => {
  expect(await runCli(['run', ...args])).toMatchObject({ status: 2, stdout: '', stderr: `wqekit: ${message}\n` });
});

test('the NIC preloads from a path with spaces, beside what the user preloads', async () => {
  const folder = join(scratchFolder(), 'my packages');
  for (const name of [artifactNames.preload, artifactNames.nic])
    cpSync(join(dirname(nativeFile('nic')), name), join(folder, name));
  const env = nicEnvironment(join(folder, artifactNames.preload), {}, { LD_PRELOAD: 'libm.so.6' });
  const { stdout, stderr } = await runProgram(['cat', '/proc/self/maps'], { env });
  expect(stderr).toBe('');
  for (const name of [join(folder, artifactNames.preload), join(folder, artifactNames.nic), 'libm.so'])
    expect(stdout).toContain(name);
  expect(() => nicEnvironment('/a:b/lib.so', {})).toThrow('cannot preload /a:b/lib.so');
});
