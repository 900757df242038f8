// One addon binary, on Debian's rdma-core 44 and on conda-forge's 65.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { efa } from '../../../src/index.js';
import { card } from '../../efa/pairs.js';
import { rdmaCore65Env, sanitizerEnv } from '../../support/native.js';
import { mustRun, runCli, runProgram } from '../../support/process.js';

test('on 44, RDMA write and the query of a region name the release that brings them', async () => {
  const device = card();
  const pd = device.allocPd();
  expect(efa.queryDevice(device).capabilities).toEqual(['rdma_read', 'rnr_retry', 'cq_with_sgid']);
  expect(() => efa.queryMr(pd.allocMr(64))).toThrow(/efadv_query_mr.*needs rdma-core 50 or later.*has release 44/);
  const tooOld = /RDMA write on EFA needs rdma-core 46 or later.*has release 44/;
  for (const operation of ['write', 'writeImm'] as const) {
    expect(() => pd.createQp({ sendCq: device.createCq(), operations: [operation] })).toThrow(tooOld);
  }
  const { status, stderr } = await runCli(['traffic', '--device', 'efa_soft0', '--op', 'write']);
  expect({ status, stderr }).toEqual({ status: 3, stderr: expect.stringMatching(tooOld) });
});

test('on 65, they work', async () => {
  const script = join(import.meta.dirname, 'newer-library.mjs');
  expect((await mustRun([process.execPath, script], { env: rdmaCore65Env() })).stdout).toBe('all checks passed\n');
});

async function expectQuickTestsToPass(files: string[], env: Record<string, string>) {
  const vitest = [process.execPath, 'node_modules/vitest/vitest.mjs', 'run', '--project=quick', '--reporter=json'];
  const paths = files.map((file) => `test/efa/${file}`);
  const { status, signal, stdout, stderr } = await runProgram([...vitest, ...paths], { env, timeoutMs: 400_000 });
  expect({ signal, hasReport: stdout.startsWith('{') }, stderr).toEqual({ signal: null, hasReport: true });
  const results = JSON.parse(stdout).testResults.flatMap(({ assertionResults }) => assertionResults);
  const failures = results
    .filter((result) => result.status !== 'passed')
    .map(({ fullName, failureMessages }) => `${fullName}: ${failureMessages[0]?.split('\n')[0]}`);
  expect({ status, failures }, stderr).toEqual({ status: 0, failures: [] });
  expect(results.length).toBeGreaterThan(files.length);
}

test('on 65, so does all that works on 44', () =>
  expectQuickTestsToPass(['queries', 'transfers', 'guards', 'faults', 'reorder', 'run'], rdmaCore65Env()));

test('the guards and the faults are clean under AddressSanitizer', async () =>
  expectQuickTestsToPass(['guards', 'faults', 'reorder'], await sanitizerEnv('address')));
