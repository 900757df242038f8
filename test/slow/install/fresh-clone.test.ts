import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageRoot } from '../../../src/setup/paths.js';
import { jsonLines, mustRun, runProgram, scratchFolder } from '../../support/process.js';

test('a fresh clone works with no rdma-core and no root', async () => {
  const scratch = scratchFolder();
  chmodSync(scratch, 0o755);
  const home = join(scratch, 'home');
  const cwd = join(home, 'wqekit');
  await mustRun(['git', 'clone', '--no-hardlinks', packageRoot, cwd]);
  const asUser = (...command: string[]) =>
    runProgram([join(import.meta.dirname, 'without-rdma-core.sh'), home, ...command], { cwd, timeoutMs: 590_000 });

  mkdirSync(join(home, 'bin'));
  writeFileSync(join(home, 'bin/apt-get'), '#!/bin/sh\necho no sources >&2\nexit 100\n', { mode: 0o755 });
  const withoutApt = await asUser('env', `PATH=${home}/bin:${process.env.PATH}`, 'npm', 'start');
  expect(withoutApt.status).not.toBe(0);
  expect(withoutApt.stderr).toMatch(/no sources[\s\S]*libibverbs-dev/);

  const started = await asUser('npm', 'start');
  expect(started).toMatchObject({ status: 0, stderr: expect.stringContaining('unpacking a private copy') });
  expect(started.stdout).toContain('mlx5_soft0');

  const wqekit = async (...args: string[]) => {
    const result = await asUser('node', 'dist/cli/launcher.cjs', ...args, '--json');
    expect(result).toMatchObject({ status: 0, stderr: '' });
    return jsonLines(result.stdout).at(-1);
  };
  expect(await wqekit('setup')).toMatchObject({ rdmaCore: 'private', compiled: 0 });
  expect(await wqekit('traffic')).toMatchObject({ raw: 500, regular: 500, mismatches: 0 });
  expect(await wqekit('traffic', '--device', 'efa_soft0', '--path', 'regular')).toMatchObject({ mismatches: 0 });

  // Root enters every folder, so only here can a locked one on PATH be told from a program that may not be run.
  mkdirSync(join(scratch, 'locked'), { mode: 0o700 });
  writeFileSync(join(home, 'bin/plain-file'), '');
  const node = ['env', `PATH=${scratch}/locked:${home}/bin:${process.env.PATH}`, 'node'];
  const complaint = async (...args: string[]) => (await asUser(...node, ...args)).stderr;
  expect(await complaint('dist/cli/launcher.cjs', 'run', 'absent')).toContain('there is no such program');
  expect(await complaint('dist/cli/launcher.cjs', 'run', 'plain-file')).toContain('not a file that you may execute');
  const runAbsentTool = "await (await import('./dist/setup/tool.js')).runTool(['absent'])";
  expect(await complaint('--input-type=module', '-e', runAbsentTool)).toContain('absent was not found');

  // Back on the system that has rdma-core, a build against the private copy is not used.
  const probe = "console.log((await import('./dist/setup/artifacts.js')).findNativeFolder())";
  expect((await mustRun(['node', '--input-type=module', '-e', probe], { cwd })).stdout).toBe('undefined\n');
}, 900_000);
