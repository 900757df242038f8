import { expect, test } from 'vitest';
import { needEthernet, skips } from './pyverbs-skips.js';
import { runSuite } from './pyverbs-suite.js';

const except = (names: string[], prefixes: string[]) =>
  names.filter((name) => !prefixes.some((prefix) => name.startsWith(prefix)));

const explained = Object.values(skips).flat();

test("Debian's pyverbs suite passes on the InfiniBand port", async () => {
  const { passed, skipped, failed } = await runSuite('mlx5', { WQEKIT_NIC_LINK: 'infiniband' });
  expect(failed).toEqual([]);
  expect(except(skipped, [...explained, ...needEthernet])).toEqual([]);
  expect(passed.length).toBeGreaterThanOrEqual(160);
  const count = (prefix: string) => passed.filter((name) => name.startsWith(prefix)).length;
  const named = [
    'test_mlx5_devx.',
    'test_mlx5_raw_wqe.',
    'test_shared_pd.',
    'test_device.DMTest.',
    'test_device.SharedDMTest.',
    'test_mr.DeviceMemory',
    'test_rdmacm.',
    'test_odp.',
  ];
  expect(named.map(count)).toEqual([1, 1, 1, 8, 1, 5, 7, 15]);
});

test("Debian's pyverbs suite passes on the Ethernet port, but for a test that ignores the capabilities", async () => {
  const { passed, skipped, failed } = await runSuite('mlx5', { WQEKIT_NIC_LINK: 'ethernet' });
  // It calls ibv_create_wq although max_wq_type_rq is 0, and unlike its other steps does not skip on EOPNOTSUPP.
  expect(failed).toEqual([expect.stringMatching(/^test_rss_traffic\..*Failed to create WQ\. Errno: 95/)]);
  expect(except(skipped, explained)).toEqual([]);
  expect(passed.length).toBeGreaterThanOrEqual(170);
  expect(passed).toContain('test_mlx5_devx.Mlx5DevxRcTrafficTest.test_devx_rc_qp_send_imm_traffic');
});
