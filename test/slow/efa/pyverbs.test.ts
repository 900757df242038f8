import { expect, test } from 'vitest';
import { runSuite } from '../nic/pyverbs-suite.js';

test("Debian's pyverbs suite passes on the EFA card, and skips none of its EFA tests", async () => {
  const { passed, skipped, failed } = await runSuite('efa');
  expect(failed).toEqual([]);
  expect(skipped.filter((name) => name.startsWith('test_efa'))).toEqual([]);
  const count = (prefix: string) => passed.filter((name) => name.startsWith(prefix)).length;
  expect(passed.length).toBeGreaterThanOrEqual(60);
  expect(['test_efadv.', 'test_efa_srd.'].map(count)).toEqual([5, 11]);
});
