import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Worker } from '../../dist/fuzz/campaign/worker.js';
import { fuzzEncoder } from '../../dist/fuzz/index.js';
import { buildProgram } from '../../scripts/build-program.mjs';
import { startProgram, startPython } from '../support/peers.mjs';

const SAMPLE_CASES = 2048;
const ROUND_CASES = 16_384;
const WARM_UP_CASES = 8 * ROUND_CASES;
const HANG_TIMEOUT_MS = 60_000;
const ENCODER_SAMPLE_CASES = 8192;
const INCLUDE = fileURLToPath(new URL('../../include', import.meta.url));
const POLL_MS = 250;
const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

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

/** A whole campaign for each sample, with the start of the program. It gets only requests that it does not skip. */
async function encoderSide(label, source) {
  const program = await buildProgram([source], { compileFlags: ['-I', INCLUDE] });
  const selection = { op: ['send', 'write', 'read', 'compareSwap', 'fetchAdd'], transport: 'rc' };
  let seed = 0;
  async function sample() {
    const start = process.hrtime.bigint();
    const options = { ...selection, seed: ++seed, cases: ENCODER_SAMPLE_CASES, hangTimeout: HANG_TIMEOUT_MS / 1000 };
    const { report } = await fuzzEncoder([program], options);
    if (report.agreed !== ENCODER_SAMPLE_CASES) throw new Error(`a case went wrong: ${JSON.stringify(report)}`);
    return Number(process.hrtime.bigint() - start) / ENCODER_SAMPLE_CASES;
  }
  return { label, sample };
}

/** Of a campaign's process and its worker, in KiB. */
function residentMemory(pid) {
  const { stdout } = spawnSync('ps', ['-o', 'rss=', '--pid', pid, '--ppid', pid], { encoding: 'utf8' });
  const sizes = stdout.match(/\d+/g)?.map(Number);
  if (sizes?.length !== 2) throw new Error(`ps should list the campaign and its worker:\n${stdout}`);
  return sizes[0] + sizes[1];
}

/** The resident memory of `wqekit fuzz` after so many cases, over what it was after a tenth of them. */
async function growth(cases) {
  const out = mkdtempSync(join(tmpdir(), 'wqekit-bench-'));
  const reportFile = join(out, 'report.json');
  const campaign = spawn(process.execPath, [CLI, 'fuzz', '--time', '1h', '--out', out], { stdio: 'ignore' });
  const ended = once(campaign, 'exit');

  async function memoryAfter(count) {
    for (; campaign.exitCode === null && campaign.signalCode === null; await sleep(POLL_MS)) {
      const report = existsSync(reportFile) && JSON.parse(readFileSync(reportFile, 'utf8'));
      if (report?.disagreements > 0) throw new Error(`the campaign disagreed: ${report.findings}`);
      if (report?.executed >= count) return residentMemory(campaign.pid);
    }
    throw new Error(`the campaign ended before ${count} cases`);
  }

  try {
    const early = await memoryAfter(cases / 10);
    return (await memoryAfter(cases)) / early;
  } finally {
    campaign.kill('SIGINT');
    await ended;
    rmSync(out, { recursive: true });
  }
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
    name: 'fuzz-encoder',
    work: 'drawing a request, having a C program encode it, and judging its answer',
    unit: 'ns per case',
    target: { atMost: 2 },
    samples: 41,
    async setup({ short }) {
      const peer = await fuzzingSide(short);
      return {
        ours: await encoderSide('wqekit fuzz encoder', 'examples/encoders/encoder.c'),
        peer,
        others: [await encoderSide('an encoder that leaves old bytes in its padding', 'test/fuzz/encoder/mlx5dv.c')],
        close: peer.close,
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
