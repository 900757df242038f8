// Debian's ib_write_bw between two processes under `wqekit run`.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { packageRoot } from '../../dist/setup/paths.js';
import { summarize } from '../support/measure.mjs';
import { startProgram } from '../support/peers.mjs';

const LARGE_BYTES = 64 * 1024;
const SMALL_BYTES = 8;
const NANOSECONDS_PER_MICROSECOND = 1000;
const COPY_SAMPLES = 101;
const TIMEOUT_MS = 300_000;

// ib_write_bw listens on every interface, so it gets a network namespace that has only loopback.
const ISOLATION = [
  process.getuid() === 0 ? '-n' : '-rn',
  'sh',
  '-c',
  'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"',
  'sh',
];
const RUN = [process.execPath, join(packageRoot, 'dist/cli/main.js'), 'run'];
const BOTH_SIDES = ['bash', join(packageRoot, 'test/run/programs/client-and-server.sh')];

/** A sample is the time per write, by the message rate that ib_write_bw itself reports. */
function writes(label, { bytes, count, check = false }) {
  const perftest = ['ib_write_bw', '--CPU-freq', '--noPeak', `--size=${bytes}`, `--iters=${count}`];
  const command = [...ISOLATION, ...RUN, ...(check ? ['--check'] : []), ...BOTH_SIDES, ...perftest];
  async function sample() {
    const { stdout, stderr } = await promisify(execFile)('unshare', command, { timeout: TIMEOUT_MS });
    const allChecked = stderr.includes(`checked ${count} WQEs in 2 processes: 0 errors`);
    const millionsPerSecond = new RegExp(`^ ${bytes} +${count} .*\\s([\\d.]+)$`, 'm').exec(stdout)?.[1];
    if (!millionsPerSecond || allChecked !== check) throw new Error(`ib_write_bw went wrong:\n${stdout}${stderr}`);
    return NANOSECONDS_PER_MICROSECOND / Number(millionsPerSecond);
  }
  return { label, sample };
}

/** After a long wait memcpy starts cold, at half its rate, which would flatter us. */
function warmed({ label, sample }) {
  async function warmSample() {
    const costs = [];
    while (costs.length < COPY_SAMPLES) costs.push(await sample());
    return summarize(costs).median;
  }
  return { label, sample: warmSample };
}

export const cases = [
  {
    name: 'run-write',
    work: 'ib_write_bw at 64 KiB between two processes',
    unit: 'ns per write',
    target: { atMost: 4 },
    samples: 5,
    async setup({ short }) {
      const c = await startProgram(['bench/peers/copy.cpp']);
      const ours = writes('wqekit run', { bytes: LARGE_BYTES, count: short ? 200 : 30_000 });
      return { ours, peer: warmed(c.side('memcpy', 'copy')), close: c.close };
    },
  },
  {
    name: 'run-check',
    work: 'ib_write_bw at 8 bytes between two processes',
    unit: 'ns per write',
    target: { atMost: 3 },
    samples: 5,
    setup({ short }) {
      // Many times what the tap's ring holds, so that the checker's own pace counts.
      const work = { bytes: SMALL_BYTES, count: short ? 200 : 500_000 };
      return { ours: writes('with --check', { ...work, check: true }), peer: writes('without', work) };
    },
  },
];
