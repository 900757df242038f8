// What `wqekit run` and its checks cost, mostly by Debian's ib_write_bw between two processes.
import { buildProgram } from '../../scripts/build-program.mjs';
import { BOTH_SIDES, figureFrom, WQEKIT_RUN } from '../support/commands.mjs';
import { summarize } from '../support/measure.mjs';
import { startProgram } from '../support/peers.mjs';

const LARGE_BYTES = 64 * 1024;
const SMALL_BYTES = 8;
const NANOSECONDS_PER_MICROSECOND = 1000;
const KIB_PER_MIB = 1024;
const COPY_SAMPLES = 101;

/** Matches a line, provided that the run went on to check all its WQEs and found nothing. */
const allChecked = (line, count) => `${line}[^]*checked ${count} WQEs in .*: 0 errors, 0 warnings`;

/** A sample is the time per write, by the message rate that ib_write_bw itself reports. Each write has a doorbell. */
function writes(label, { bytes, count }, ...flags) {
  const perftest = ['ib_write_bw', '--CPU-freq', '--noPeak', `--size=${bytes}`, `--iters=${count}`];
  const line = `^ ${bytes} +${count} .*\\s([\\d.]+)$`;
  const rate = new RegExp(flags.length > 0 ? allChecked(line, count) : line, 'm');
  const command = [...WQEKIT_RUN, ...flags, ...BOTH_SIDES, ...perftest];
  return { label, sample: async () => NANOSECONDS_PER_MICROSECOND / (await figureFrom(command, rate)) };
}

const withAndWithoutCheck = (work) => ({
  ours: writes('with --check', work, '--check'),
  peer: writes('without', work),
});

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
    shortSamples: 1,
    // Many times what the tap's ring holds, so that the checker's own pace counts.
    setup: ({ short }) => withAndWithoutCheck({ bytes: SMALL_BYTES, count: short ? 200 : 500_000 }),
  },
  {
    name: 'run-check-large',
    work: 'ib_write_bw at 64 KiB between two processes',
    unit: 'ns per write',
    target: { atMost: 4 },
    samples: 5,
    shortSamples: 1,
    setup: ({ short }) => withAndWithoutCheck({ bytes: LARGE_BYTES, count: short ? 200 : 30_000 }),
  },
  {
    name: 'run-check-memory',
    work: 'peak memory of a program that sends to itself under --check, and of wqekit run',
    unit: 'MiB',
    target: { atMost: 1.1 },
    samples: 1,
    async setup({ short }) {
      const command = [...WQEKIT_RUN, '--check', await buildProgram(['bench/peers/flow.c'])];
      const side = (count) => ({
        label: `${count.toLocaleString('en-US')} WQEs`,
        sample: async () =>
          (await figureFrom([...command, `${count}`], new RegExp(allChecked('(\\d+) KiB', count)))) / KIB_PER_MIB,
      });
      return { ours: side(short ? 10_000 : 10_000_000), peer: side(short ? 1000 : 1_000_000) };
    },
  },
  {
    name: 'run-where',
    work: 'what --where adds to --check in ib_write_bw at 8 bytes',
    unit: 'µs per doorbell',
    target: { atMost: 10 },
    samples: 5,
    shortSamples: 1,
    setup({ short }) {
      const work = { bytes: SMALL_BYTES, count: short ? 200 : 100_000 };
      const [where, check] = [writes('', work, '--where'), writes('', work, '--check')];
      const sample = async () => ((await where.sample()) - (await check.sample())) / NANOSECONDS_PER_MICROSECOND;
      return { ours: { label: 'wqekit', sample } };
    },
  },
];
