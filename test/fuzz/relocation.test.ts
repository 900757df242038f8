import { expect, test } from 'vitest';
import { Keys, CLIENT_QPN as qpn, within } from '../../src/fuzz/cases/testbed.js';
import { Executor } from '../../src/fuzz/executor.js';
import { Target } from '../../src/fuzz/target/target.js';
import { wqe } from '../../src/wqe/index.js';
import { caseOf } from './support.js';

test("a made-up key stays wrong when it happens to be another pair's", () => {
  const target = new Target({ device: 'mlx5_soft0', confined: false, transports: ['rc', 'uc'] });
  const otherPair = target.pairFor(caseOf([wqe.nop({ qpn, transport: 'uc' })]));
  const data = [{ ...within(Keys.listKey, 0, 8), lkey: otherPair.relocation.key(Keys.listKey.key) }];
  const { sends, disagreement } = new Executor(target).run(caseOf([wqe.send({ qpn, signaled: true, data })]));
  expect(sends).toMatchObject([{ status: 'loc_prot_err' }]);
  expect(disagreement).toBeUndefined();
});
