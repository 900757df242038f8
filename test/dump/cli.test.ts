import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { jsonLines, runCli, scratchFolder } from '../support/process.js';
import { errorCqe, FAILED, hexOf, libmlx5, mlx5eCqe, mlx5eWqe, NOISE, WRITE } from './logs.js';

const text = (lines: string[]) => `${lines.join('\n')}\n`;
const flush = (wqeCounter: number) => mlx5eCqe(errorCqe({ syndrome: 5, vendorSyndrome: 0xf9, qpn: 0x77, wqeCounter }));
const LOG = text([
  ...flush(1),
  ...flush(2),
  ...libmlx5(errorCqe()),
  ...libmlx5(errorCqe({ qpn: 0x99 }), 'node22'),
  ...flush(3),
]);

describe('decode', () => {
  test('leads with the first real error, shortens its repeats and folds the flushes', async () => {
    const { status, stdout, stderr } = await runCli(['decode'], { input: LOG });
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    expect(stdout.match(/^\S.*/gm)?.filter((line) => !/^(CQE|!!|error)/.test(line))).toEqual([
      'Remote access error on the send queue',
      'Remote access error on the send queue, with the codes of line 11',
      '3 flushed requests on QP 0x77 (line 1, line 6, line 21)',
    ]);
    expect(stdout).toMatch(/Look at +the peer, and what this host \(node17\) asked of it/);
  });

  test('explains a flush when there is nothing else', async () => {
    const { stdout } = await runCli(['decode'], { input: text([...flush(1), ...flush(2)]) });
    expect(stdout).toMatch(
      /^Work request flushed on the send queue.*the first error before this one.*\n1 flushed request/s,
    );
  });

  test("--json prints every entry of a gzipped file in the log's order", async () => {
    const file = join(scratchFolder(), 'job.log.gz');
    writeFileSync(file, gzipSync(LOG));
    const { stdout } = await runCli(['decode', '--json', file]);
    expect(jsonLines(stdout).map(({ syndrome }) => syndrome)).toEqual([5, 5, 0x13, 0x13, 5]);
    expect(jsonLines(stdout)[2]).toMatchObject({ ...FAILED, explanation: { verbsStatus: 'IBV_WC_REM_ACCESS_ERR' } });
  });

  test('--json gives the newer kinds only with --all, and the text always does', async () => {
    const input = text(['mlx5_0:1 Got async event : port error', 'ibv_reg_mr failed: Bad address', ...flush(1)]);
    const kinds = async (...flags: string[]) =>
      jsonLines((await runCli(['decode', '--json', ...flags], { input })).stdout).map(({ kind }) => kind);
    expect(await kinds()).toEqual(['cqe']);
    expect(await kinds('--all')).toEqual(['event', 'command', 'cqe']);
    expect((await runCli(['decode'], { input })).stdout).toMatch(/^Asynchronous event: port error.*ibv_reg_mr failed/s);
  });

  test("a log's entries survive encode", async () => {
    const decoded = await runCli(['decode', '--json'], {
      input: text([...mlx5eCqe(errorCqe()), ...mlx5eWqe(WRITE, 423)]),
    });
    expect((await runCli(['encode'], { input: decoded.stdout })).stdout).toBe(text([errorCqe(), WRITE].map(hexOf)));
  });

  test('says so when a log holds nothing, and exits with 0', async () => {
    const result = await runCli(['decode', '--json'], { input: text(NOISE) });
    expect(result).toMatchObject({ status: 0, stdout: '', stderr: expect.stringContaining('holds no mlx5') });
  });

  test.each([
    ['a binary file', [process.execPath], undefined, /binary, not a log/],
    ['a missing file', ['absent.log'], undefined, /cannot read absent.log: there is no such file/],
    ['an endless line', [], 'x'.repeat(5_000_000), /standard input, line 1 is longer than 4 MiB/],
    ['malformed hex', [], `${hexOf(WRITE)}\n${hexOf(WRITE)}g\n`, /standard input, line 2: "g" in/],
  ])('exits with 2 for %s', async (_name, args, input, message) => {
    expect(await runCli(['decode', ...args], { input })).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(message),
    });
  });
});

test('a cut-off dump is reported by line, and fails check but not decode', async () => {
  const input = text(['', ...libmlx5(errorCqe()).slice(0, 3)]);
  const stderr = expect.stringContaining('line 2: the CQE dump is cut off');
  expect(await runCli(['decode', '--json'], { input })).toMatchObject({ status: 0, stdout: '', stderr });
  expect(await runCli(['check'], { input })).toMatchObject({ status: 1, stderr });
});

test('check fails on a failed completion, in hex or in words, and not on a flush', async () => {
  const statusOf = async (lines: string[]) => (await runCli(['check'], { input: text(lines) })).status;
  expect(await statusOf(libmlx5(errorCqe()))).toBe(1);
  expect(await statusOf([' Failed status 12: wr_id 0 syndrom 0x81'])).toBe(1);
  expect(await statusOf(flush(1))).toBe(0);
});

test("page writes the page, replaces its own copy and spares a user's file", async () => {
  const cwd = scratchFolder();
  const { stdout } = await runCli(['page'], { cwd });
  expect(readFileSync(fileURLToPath(stdout.trim()), 'utf8')).toBe((await runCli(['page', '-'])).stdout);
  expect((await runCli(['page', '.'], { cwd })).stdout).toBe(stdout);

  writeFileSync(join(cwd, 'job.log'), LOG);
  expect(await runCli(['page', 'job.log'], { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--force'),
  });
  expect(readFileSync(join(cwd, 'job.log'), 'utf8')).toBe(LOG);
});
