import { spawnSync } from 'node:child_process';
import { fuzz } from 'wqekit/fuzz';
import { Worker } from '../../dist/fuzz/campaign/worker.js';
import { startProgram, startPython } from '../support/peers.mjs';

const SAMPLE_CASES = 2048;
const ROUND_CASES = 16_384;
const WARM_UP_CASES = 8 * ROUND_CASES;
const HANG_TIMEOUT_MS = 60_000;

/** A campaign's worker, asked for slices of its longest rounds as a campaign asks. */
async function fuzzingSide(short) {
  const worker = new Worker({ device: 'mlx5_soft0', confined: false, seed: 1, inherited: [] }, HANG_TIMEOUT_MS);
  let next = 0;
  async function sample() {
    const start = process.hrtime.bigint();
    for (const to = next + SAMPLE_CASES; next < to; ) {
      const slice = await worker.run({ origin: next - (next % ROUND_CASES), from: next, to, wantsKept: false });
      if (slice.tally?.disagreements !== 0 || slice.tally.executed !== slice.next - next)
        throw new Error(`a case went wrong: ${JSON.stringify(slice)}`);
      next = slice.next;
    }
    return Number(process.hrtime.bigint() - start) / SAMPLE_CASES;
  }
  while (!short && next < WARM_UP_CASES) await sample();
  return { label: 'wqekit fuzz', sample, close: () => worker.close() };
}

/** Of this process and its children, in KiB. */
function residentMemory() {
  const listing = spawnSync('ps', ['-o', 'rss=,comm=', '--pid', process.pid, '--ppid', process.pid], {
    encoding: 'utf8',
  });
  const sizes = [...listing.stdout.matchAll(/^ *(\d+) (?!ps$)/gm)].map(([, size]) => Number(size));
  if (sizes.length !== 2) throw new Error(`ps should list the campaign and its worker:\n${listing.stdout}`);
  return sizes[0] + sizes[1];
}

/** The resident memory of a campaign and its worker at the end, over what it was after a tenth of the cases. */
async function growth(cases) {
  const sizes = [];
  const marks = [cases / 10, cases];
  const { report } = await fuzz({
    cases,
    onProgress: (done) => done.cases >= marks[sizes.length] && sizes.push(residentMemory()),
  });
  if (report.executed !== cases || report.disagreements !== 0)
    throw new Error(`the campaign went wrong: ${report.findings}`);
  return sizes[1] / sizes[0];
}

export const cases = [
  {
    name: 'fuzz-rate',
    work: 'drawing, predicting, running, checking and undoing a case, on the stepped device',
    unit: 'ns per case',
    target: { atMost: 4 },
    samples: 101,
    async setup({ short }) {
      const ours = await fuzzingSide(short);
      const c = await startProgram(['bench/peers/reset.cpp']);
      const python = startPython('bench/peers/reset.py');
      return {
        ours,
        peer: c.side('C post, poll and reset', 'reset'),
        others: [python.side('pyverbs post, poll and reset', 'reset')],
        close: () => Promise.all([ours, c, python].map((side) => side.close())),
      };
    },
  },
  {
    name: 'fuzz-memory',
    work: 'resident memory after ten million cases, over that after one million',
    unit: 'times',
    target: { atMost: 1.1 },
    samples: 1,
    setup: ({ short }) => ({ ours: { label: 'wqekit fuzz', sample: () => growth(short ? 5000 : 10_000_000) } }),
  },
];
