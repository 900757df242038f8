import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { packageRoot } from '../../../src/setup/paths.js';
import { cliPath, isolated, mustRun, scratchFolder } from '../../support/process.js';

const DEBIAN_TESTS = '/usr/share/doc/rdma-core/tests';

/** Runs the whole of Debian's suite, unmodified, in one process. */
export async function runSuite(card: 'mlx5' | 'efa', env: Record<string, string> = {}) {
  const cwd = scratchFolder();
  mkdirSync(join(cwd, 'tests'));
  for (const name of readdirSync(DEBIAN_TESTS).filter((file) => /\.py(\.gz)?$/.test(file))) {
    const bytes = readFileSync(join(DEBIAN_TESTS, name));
    writeFileSync(join(cwd, 'tests', name.replace(/\.gz$/, '')), name.endsWith('.gz') ? gunzipSync(bytes) : bytes);
  }
  const python = ['/usr/bin/python3', join(packageRoot, 'test/slow/nic/run-pyverbs.py'), '--dev', `${card}_soft0`];
  const command = isolated([process.execPath, cliPath, 'run', '--device', card, '--', ...python]);
  await mustRun(command, { cwd, env, timeoutMs: 300_000 });
  const outcomes: Record<string, { outcome: string; detail: string }> = JSON.parse(
    readFileSync(join(cwd, 'outcomes.json'), 'utf8'),
  );
  const having = (wanted: string) =>
    Object.entries(outcomes)
      .filter(([, { outcome }]) => outcome === wanted)
      .map(([name, { detail }]) => (detail ? `${name}: ${detail}` : name));
  return { passed: having('passed'), skipped: having('skipped'), failed: having('failed') };
}
