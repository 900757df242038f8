import { expect, test } from 'vitest';
import { mustRun } from '../../support/process.js';

test('the libFuzzer targets build, pass the inputs that once crashed them, and run', async () => {
  const { stderr } = await mustRun([process.execPath, 'scripts/fuzz/libfuzzer.mjs', 'all', '2'], {
    timeoutMs: 550_000,
  });
  expect(stderr).toContain('bad-pointer-again');
  // A harness that no longer got past the NIC's first checks would cover a few hundred edges.
  const coverage = [...stderr.matchAll(/DONE +cov: (\d+)/g)].map(([, edges]) => Number(edges));
  expect(coverage).toHaveLength(3);
  expect(Math.min(...coverage)).toBeGreaterThan(1500);
});
