import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test, vi } from 'vitest';
import { type FuzzReport, fuzz, mergeCampaigns, shardFromEnvironment } from '../../../src/fuzz/index.js';
import { fixtures, fuzzCli } from '../../fuzz/support.js';
import { cliPath, runCli, scratchFolder } from '../../support/process.js';

const seed = 11;
const cases = 3000;
let whole: FuzzReport;

beforeAll(async () => {
  whole = (await fuzz({ seed, cases })).report;
});

test('a short campaign agrees, and its counts add up', () => {
  expect(whole).toMatchObject({ cases, executed: cases, disagreements: 0, findings: [], simulated: true });
  expect(whole.agreed + whole.notModelled).toBe(cases);
  expect(Object.values(whole.notModelledBy).reduce((sum, count) => sum + count)).toBe(whole.notModelled);
  expect(whole.withError).toBeGreaterThan(cases / 2);
  expect(whole.pairs.filter(({ hits }) => hits === 0)).toEqual([]);
  const badKey = whole.rules.find(({ rule }) => rule === 'bad-lkey');
  expect(new Set(badKey?.answers.map(({ status }) => status))).toContain('loc_prot_err');
});

test('shards and jobs merge into the same campaign, and a missing shard can be made up', async () => {
  const out = scratchFolder();
  const parts = await Promise.all(
    [0, 1].map((index) => fuzz({ seed, cases, out, jobs: 1 + index, shard: { index, count: 3 } })),
  );
  expect(mergeCampaigns([out], out).cases).toBe(parts[0].report.cases + parts[1].report.cases);
  const resumed = await fuzz({ out });
  expect(resumed.resumedAt).toBeGreaterThan(cases / 2);
  expect(resumed.report).toEqual(whole);
  expect(() => mergeCampaigns([out], out)).toThrow(/has run cases that these folders lack/);
  const copy = scratchFolder();
  cpSync(parts[0].folder as string, copy, { recursive: true });
  expect(() => mergeCampaigns([out, copy], scratchFolder())).toThrow(/counted twice/);
});

test('a campaign stopped in the middle of a round goes on as if it had not, and lends its inputs', async () => {
  const out = scratchFolder();
  await fuzz({ seed, cases: 1111, out });
  writeFileSync(join(out, 'corpus.jsonl'), '\n{"combination":1,"transp', { flag: 'a' });
  expect((await fuzz({ cases, out })).report).toEqual(whole);
  expect(JSON.parse(readFileSync(join(out, 'report.json'), 'utf8'))).toEqual(whole);
  await expect(fuzz({ seed: seed + 1, out })).rejects.toThrow(/another campaign: its seed is 11, not 12/);
  const { report } = await fuzz({ seed, cases, corpus: out });
  expect(report.disagreements).toBe(0);
  expect(report.withError).not.toBe(whole.withError);
});

test.each(['SIGINT', 'SIGKILL'] as const)('after %s the folder resumes', async (signal) => {
  const out = scratchFolder();
  const saved = () => JSON.parse(readFileSync(join(out, 'campaign.json'), 'utf8')).tally.cases;
  const child = spawn(process.execPath, [cliPath, 'fuzz', '--time', '50', '--out', out], {
    detached: true,
    stdio: 'ignore',
  });
  await vi.waitFor(() => expect(saved()).toBeGreaterThan(0), { timeout: 40_000 });
  process.kill(-(child.pid as number), signal);
  expect(await once(child, 'exit')).toEqual(signal === 'SIGINT' ? [0, null] : [null, signal]);
  const target = saved() + 100;
  expect((await fuzz({ out, cases: target })).report).toMatchObject({ cases: target, disagreements: 0 });
});

test('killing the worker, again and again, blames no case and changes no count', async () => {
  const isWorker = (pid: string) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('worker-main');
  let progress = 0;
  let kills = 0;
  const onProgress = () => {
    // The second kill comes while the cases of the first are being run again one at a time.
    if (![2, 10].includes(++progress)) return;
    const children = readFileSync(`/proc/${process.pid}/task/${process.pid}/children`, 'utf8').match(/\d+/g) ?? [];
    for (const pid of children.filter(isWorker)) kills += Number(process.kill(Number(pid), 'SIGKILL'));
  };
  expect((await fuzz({ seed, cases, onProgress })).report).toEqual(whole);
  expect(kills).toBe(2);
});

test('a version 1 folder resumes', async () => {
  const out = scratchFolder();
  cpSync(join(fixtures, 'campaign-v1'), out, { recursive: true });
  expect(await fuzz({ out, cases: 100 })).toMatchObject({ resumedAt: 8, report: { seed: 5, cases: 100 } });
});

test('with --real-card the device runs by itself, and some cases are skipped', async () => {
  const { report, status } = await fuzzCli(['--real-card', '--cases', '400']);
  expect([status, report.cases, report.disagreements]).toEqual([0, 400, 0]);
  expect(report.executed).toBeLessThan(report.cases);
  expect(report.agreed).toBeGreaterThan(report.cases / 2);
  expect(report.pairs.map(({ transport }) => transport)).not.toContain('eth');
});

test('it stops by time, says what it reached, and leaves no file', async () => {
  const cwd = scratchFolder();
  const { status, stdout } = await runCli(['fuzz', '--time', '0.3', '--transport', 'rc', '--port', '2'], { cwd });
  expect(status).toBe(0);
  expect(stdout).toMatch(
    /cases run on mlx5_soft0 \(simulated\)[\s\S]*Out of reach: .*bad-tso[\s\S]*says nothing of a real card/,
  );
  expect(existsSync(join(cwd, 'wqekit-fuzz'))).toBe(false);
});

test.each([
  [['--device', 'mlx5_absent'], 2, /confirm with --real-card/],
  [['--device', 'efa_soft0'], 3, /not an mlx5 device/],
  [['--port', '9'], 3, /has no port 9/],
  [['--shard', '3/2'], 2, /--shard must be I\/N/],
  [['--time', 'soon'], 2, /must be a time/],
  [['merge', fixtures], 2, /holds no campaign/],
])('%j is refused', async (args, status, message) => {
  expect(await runCli(['fuzz', ...args])).toMatchObject({ status, stdout: '', stderr: expect.stringMatching(message) });
});

test.each([
  [{}, 0, 1],
  [{ OMPI_COMM_WORLD_RANK: '2', OMPI_COMM_WORLD_SIZE: '4', SLURM_PROCID: '0', SLURM_NTASKS: '9' }, 2, 4],
  [{ PMI_RANK: '1', PMI_SIZE: '3' }, 1, 3],
  [{ SLURM_JOB_ID: '7', SLURM_STEP_ID: '0', SLURM_PROCID: '5', SLURM_NTASKS: '8' }, 5, 8],
  [{ SLURM_JOB_ID: '7', SLURM_PROCID: '0', SLURM_NTASKS: '8' }, 0, 1],
  [
    { SLURM_ARRAY_TASK_ID: '3', SLURM_ARRAY_TASK_MIN: '1', SLURM_ARRAY_TASK_COUNT: '3', PMI_RANK: '1', PMI_SIZE: '2' },
    5,
    6,
  ],
])('%j is shard %i of %i', (env, index, count) => {
  expect(shardFromEnvironment(env)).toEqual({ index, count });
});
