import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { fuzzCli } from '../../fuzz/support.js';
import { cliPath, isolated, jsonLines, mustRun, runProgram, scratchFolder } from '../../support/process.js';

test('200,000 cases agree, and reach every rule and pair that can be reached', async () => {
  const { report, status } = await fuzzCli(['--seed', '1', '--cases', '200000', '--jobs', '2'], {
    cwd: scratchFolder(),
    timeoutMs: 400_000,
  });
  expect(report).toMatchObject({ executed: 200_000, disagreements: 0, findings: [] });
  expect(status).toBe(0);
  expect(report.notModelled / report.executed).toBeLessThanOrEqual(0.2);
  expect(report.withError / report.executed).toBeGreaterThanOrEqual(0.5);
  expect(report.rules.filter(({ hits, unreachable }) => hits < 10 && !unreachable)).toEqual([]);
  expect(report.pairs.filter(({ hits }) => hits < 1000)).toEqual([]);
});

test('RoCE agrees too, and reaches the rule that InfiniBand cannot', async () => {
  const { report } = await fuzzCli(['--port', '2', '--cases', '10000'], { cwd: scratchFolder() });
  expect(report).toMatchObject({ linkLayer: 'roce', disagreements: 0 });
  expect(report.rules.find(({ rule }) => rule === 'compact-av-unsupported')?.hits).toBeGreaterThan(100);
});

test('under mpirun each rank takes a shard, and together they are the one campaign', async () => {
  const out = scratchFolder();
  const campaign = ['--seed', '3', '--cases', '4000'];
  const mpirun = ['mpirun', '--allow-run-as-root', '--oversubscribe', '-n', '3'];
  await mustRun(isolated([...mpirun, process.execPath, cliPath, 'fuzz', ...campaign, '--out', out]));
  expect(readdirSync(out).sort()).toEqual(['shard-0-of-3', 'shard-1-of-3', 'shard-2-of-3']);
  expect((await fuzzCli(['merge', out])).report).toEqual((await fuzzCli(campaign)).report);
});

test('a full disk stops the campaign, which resumes once there is room', async () => {
  const disk = scratchFolder();
  const script = `
    mount -t tmpfs -o size=200k none "$0"
    "$@" --out "$0/campaign" --cases 5000; echo "{\\"status\\": $?}"
    mount -o remount,size=20m "$0"
    "$@" --out "$0/campaign"`;
  const unshare = ['unshare', process.getuid?.() === 0 ? '-m' : '-rm'];
  const { stdout, stderr } = await runProgram([
    ...unshare,
    'sh',
    '-c',
    script,
    disk,
    process.execPath,
    cliPath,
    'fuzz',
    '--json',
  ]);
  expect(stderr).toMatch(/the disk is full[\s\S]*cases were run before/);
  expect(jsonLines(stdout)).toEqual([{ status: 3 }, (await fuzzCli(['--cases', '5000'])).report]);
});
