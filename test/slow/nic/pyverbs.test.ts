import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { packageRoot } from '../../../src/setup/paths.js';
import { cliPath, isolated, mustRun, scratchFolder } from '../../support/process.js';
import { needEthernet, skips } from './pyverbs-skips.js';

const DEBIAN_TESTS = '/usr/share/doc/rdma-core/tests';

/** Runs the whole of Debian's suite, unmodified, in one process. */
async function runSuite(link: string) {
  const cwd = scratchFolder();
  mkdirSync(join(cwd, 'tests'));
  for (const name of readdirSync(DEBIAN_TESTS).filter((file) => /\.py(\.gz)?$/.test(file))) {
    const bytes = readFileSync(join(DEBIAN_TESTS, name));
    writeFileSync(join(cwd, 'tests', name.replace(/\.gz$/, '')), name.endsWith('.gz') ? gunzipSync(bytes) : bytes);
  }
  const python = ['/usr/bin/python3', join(packageRoot, 'test/slow/nic/run-pyverbs.py'), '--dev', 'mlx5_soft0'];
  const command = isolated([process.execPath, cliPath, 'run', '--', ...python]);
  await mustRun(command, { cwd, env: { WQEKIT_NIC_LINK: link }, timeoutMs: 300_000 });
  const outcomes: Record<string, { outcome: string; detail: string }> = JSON.parse(
    readFileSync(join(cwd, 'outcomes.json'), 'utf8'),
  );
  const having = (wanted: string) =>
    Object.entries(outcomes)
      .filter(([, { outcome }]) => outcome === wanted)
      .map(([name, { detail }]) => (detail ? `${name}: ${detail}` : name));
  return { passed: having('passed'), skipped: having('skipped'), failed: having('failed') };
}

const except = (names: string[], prefixes: string[]) =>
  names.filter((name) => !prefixes.some((prefix) => name.startsWith(prefix)));

const explained = Object.values(skips).flat();

test("Debian's pyverbs suite passes on the InfiniBand port", async () => {
  const { passed, skipped, failed } = await runSuite('infiniband');
  expect(failed).toEqual([]);
  expect(except(skipped, [...explained, ...needEthernet])).toEqual([]);
  expect(passed.length).toBeGreaterThanOrEqual(140);
  const count = (prefix: string) => passed.filter((name) => name.startsWith(prefix)).length;
  const named = [
    'test_mlx5_raw_wqe.',
    'test_shared_pd.',
    'test_device.DMTest.',
    'test_device.SharedDMTest.',
    'test_mr.DeviceMemory',
  ];
  expect(named.map(count)).toEqual([1, 1, 8, 1, 5]);
});

test("Debian's pyverbs suite passes on the Ethernet port, but for a test that ignores the capabilities", async () => {
  const { passed, skipped, failed } = await runSuite('ethernet');
  // It calls ibv_create_wq although max_wq_type_rq is 0, and unlike its other steps does not skip on EOPNOTSUPP.
  expect(failed).toEqual([expect.stringMatching(/^test_rss_traffic\..*Failed to create WQ\. Errno: 95/)]);
  expect(except(skipped, explained)).toEqual([]);
  expect(passed.length).toBeGreaterThanOrEqual(150);
});
