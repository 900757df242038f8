import { expect, test } from 'vitest';
import { FAULT_STATUSES, parseFaults } from '../../src/run/faults.js';
import { cliPath, mustRun } from '../support/process.js';
import { programPath, totalsOf } from './support.js';

async function writes(flags: string[], ...args: number[]) {
  const program = [process.execPath, programPath('writes.mjs'), ...args.map(String)];
  const { stdout, stderr } = await mustRun([process.execPath, cliPath, 'run', ...flags, ...program]);
  const outcomes: { status: string; milliseconds: number }[] = JSON.parse(stdout);
  const failed = outcomes.flatMap(({ status }, place) => (status === 'success' ? [] : [place + 1]));
  return { outcomes, statuses: outcomes.map(({ status }) => status), failed, stderr };
}

test('the Nth WQE fails with any status that a CQE can hold', async () => {
  const names = [...FAULT_STATUSES.keys()];
  const flags = names.flatMap((name, place) => ['--fault', `fail:at=${2 * place + 2},status=${name}`]);
  const { statuses } = await writes(flags, 2 * names.length + 1);
  expect(names).toContain('retry_exc_err');
  expect(statuses).toEqual([...names.flatMap((name) => ['success', name]), 'success']);
});

test('--check tells of an injected failure, and does not take it for a bug', async () => {
  const { failed, stderr } = await writes(['--check', '--fault', 'fail:at=2,every=3,status=IBV_WC_REM_OP_ERR'], 9);
  expect(failed).toEqual([2, 5, 8]);
  expect(stderr).toContain("injected fail:at=2,every=3,status=IBV_WC_REM_OP_ERR, at the process's WQE 2");
  expect(totalsOf(stderr)).toEqual({ wqes: 9, processes: 1, errors: 0, warnings: 0 });
});

test('the seed decides which WQEs a chance picks', async () => {
  const withSeed = (seed: number) =>
    writes(['--seed', `${seed}`, '--fault', 'fail:chance=0.25,status=rem_op_err'], 100);
  const [first, again, other] = await Promise.all([7, 7, 8].map(withSeed));
  expect(again.failed).toEqual(first.failed);
  expect(other.failed).not.toEqual(first.failed);
  expect(first.failed.length).toBeGreaterThan(10);
  expect(first.failed.length).toBeLessThan(40);
});

test('a delay holds a WQE back, and a short cut is retried through', async () => {
  // Seven retries last 134 ms.
  const { outcomes, failed } = await writes(['--fault', 'delay:at=2,ms=120', '--fault', 'cut:at=3,ms=40'], 4, 7);
  expect(failed).toEqual([]);
  expect(outcomes[1].milliseconds).toBeGreaterThanOrEqual(120);
  expect(outcomes[2].milliseconds).toBeGreaterThanOrEqual(40);
});

test('a link that is cut for good uses up the retries', async () => {
  expect((await writes(['--fault', 'cut:at=2'], 3)).statuses).toEqual(['success', 'retry_exc_err', 'retry_exc_err']);
});

test.each([
  ['drop:at=1', 'it must start with one of fail, delay, cut'],
  ['cut', 'say which WQEs'],
  ['cut:at=0', 'at must be a whole number from 1 up'],
  ['cut:at=1,at=2', 'at is given twice'],
  ['cut:at=1,status=rem_op_err', '"status=rem_op_err" is not one of at=, every=, chance=, ms='],
  ['cut:chance=1.5', 'chance must be above 0 and at most 1'],
  ['delay:every=2', 'say how long'],
  ['fail:at=1,status=success', 'status must be one of loc_len_err'],
])('--fault %s is refused', (text, reason) => {
  expect(() => parseFaults([text])).toThrow(`--fault ${text}: ${reason}`);
});
