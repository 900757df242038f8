// `wqekit decode` on a large log, against Node doing nothing but splitting the same file into lines.
import { execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const SPLITTER = fileURLToPath(new URL('../peers/split-lines.mjs', import.meta.url));
const GIGABYTE = 1e9;
const SHORT_BYTES = 4e6;
const LINES_PER_FAILURE = 10_000;

const ORDINARY_LINES = [
  (n) =>
    `2026-01-05T10:11:12.${String(n).padStart(6, '0')}Z step ${n}/50000 loss 0.${n % 997} lr 3.0e-04 tokens/s 1${n}`,
  (n) => `gpu03:8812:8890 [${n % 8}] NCCL INFO Channel ${n % 32}/0 : 7[7] -> 8[0] [send] via NET/IB/3/GDRDMA`,
  (n) => `Jan  5 10:11:12 node17 systemd[1]: Started Session ${n} of User deploy.`,
  (n) => `[81234.${String(n).padStart(6, '0')}] mlx5_core 0000:5e:00.0 eth3: Link up`,
  (n) => ` ${n % 20} 0x000000000003ea00 uct_rc_mlx5_iface_progress()  rc_mlx5_iface.c:${n % 900}`,
  (n) => `INFO trace=${createHash('md5').update(String(n)).digest('hex')} served ${n} completion tokens`,
  () => 'RAX: 0000000000000000 RBX: ffff88810a3c5000 RCX: 00007f3a5c400000',
];
const ROWS_PER_PACKET = 8;

/** A driver's debug output: packets of random bytes, eight rows of hex to each line of text. */
function packetLine(n) {
  const [time, row] = [`[81234.${String(n).padStart(6, '0')}]`, (n % (ROWS_PER_PACKET + 1)) - 1];
  if (row < 0) return `${time} eth3: received packet ${n}, 128 bytes`;
  const bytes = createHash('md5').update(String(n)).digest('hex').match(/../g).join(' ');
  return `${time} ${(row * 16).toString(16).padStart(8, '0')}: ${bytes}`;
}

const ordinaryLine = (n) => ORDINARY_LINES[n % ORDINARY_LINES.length](n);

const FAILURE = [
  'mlx5: node17: got completion with error:',
  ...Array(3).fill('00000000 00000000 00000000 00000000'),
  '00000000 00008813 10002c51 01a7e4d2',
];

function writeLog(short, lineOf = ordinaryLine) {
  const folder = mkdtempSync(join(tmpdir(), 'wqekit-bench-'));
  const close = () => rmSync(folder, { recursive: true, force: true });
  process.on('exit', close);
  const lines = Array.from({ length: LINES_PER_FAILURE }, (_, n) => lineOf(n));
  const part = Buffer.from(`${[...lines, ...FAILURE].join('\n')}\n`);
  const parts = Math.ceil((short ? SHORT_BYTES : GIGABYTE) / part.length);
  const file = join(folder, 'job.log');
  const descriptor = openSync(file, 'w');
  for (let index = 0; index < parts; index++) writeSync(descriptor, part);
  closeSync(descriptor);
  return {
    folder,
    file,
    close,
    failures: parts,
    bytes: parts * part.length,
    lines: parts * (lines.length + FAILURE.length),
  };
}

const node = (args) => execFileSync(process.execPath, args, { encoding: 'utf8', maxBuffer: GIGABYTE });

function decode(log, nodeOptions = []) {
  const entries = node([...nodeOptions, CLI, 'decode', '--json', log.file])
    .trimEnd()
    .split('\n').length;
  if (entries !== log.failures) throw new Error(`decode found ${entries} of ${log.failures} failures`);
}

function split(log, way) {
  const lines = Number(node([SPLITTER, way, log.file]));
  if (lines !== log.lines) throw new Error(`${way} counted ${lines} of ${log.lines} lines`);
}

function secondsPerGigabyte(log, label, work) {
  const sample = () => {
    const start = performance.now();
    work();
    return (performance.now() - start) / 1000 / (log.bytes / GIGABYTE);
  };
  return { label, sample };
}

function peakMegabytes(log) {
  const report = join(log.folder, 'peak');
  const atExit = `import { writeFileSync } from 'node:fs';
    process.on('exit', () => writeFileSync(${JSON.stringify(report)}, String(process.resourceUsage().maxRSS)));`;
  decode(log, ['--import', `data:text/javascript,${encodeURIComponent(atExit)}`]);
  return (Number(readFileSync(report, 'utf8')) * 1024) / 1e6;
}

/** The time from writing a failure into a pipe that stays open, as `dmesg -w` does, until it is printed. */
function liveLog() {
  const child = spawn(process.execPath, [CLI, 'decode', '--json'], { stdio: ['pipe', 'pipe', 'inherit'] });
  async function sample() {
    const start = performance.now();
    child.stdin.write(`${FAILURE.join('\n')}\n`);
    await once(child.stdout, 'data', { signal: AbortSignal.timeout(60_000) });
    return performance.now() - start;
  }
  return { ours: { label: 'wqekit decode', sample }, close: () => child.stdin.end() };
}

export const cases = [
  {
    name: 'log-time',
    work: 'decoding a 1 GB log with a failure every 10,000 lines',
    unit: 's per GB',
    target: { atMost: 3 },
    samples: 5,
    setup({ short }) {
      const log = writeLog(short);
      return {
        ours: secondsPerGigabyte(log, 'wqekit decode', () => decode(log)),
        peer: secondsPerGigabyte(log, "Node's split", () => split(log, 'split')),
        others: [secondsPerGigabyte(log, "Node's readline", () => split(log, 'readline'))],
        close: log.close,
      };
    },
  },
  {
    name: 'log-memory',
    work: 'decoding the same log',
    unit: 'MB at the peak',
    target: { atMost: 200 },
    samples: 1,
    setup({ short }) {
      const log = writeLog(short);
      return { ours: { label: 'wqekit decode', sample: () => peakMegabytes(log) }, close: log.close };
    },
  },
  {
    name: 'log-hex',
    work: 'decoding a 1 GB log in which eight lines in nine are hex',
    unit: 's per GB',
    target: { atMost: 10 },
    samples: 3,
    setup({ short }) {
      const log = writeLog(short, packetLine);
      return {
        ours: secondsPerGigabyte(log, 'wqekit decode', () => decode(log)),
        peer: secondsPerGigabyte(log, "Node's split", () => split(log, 'split')),
        close: log.close,
      };
    },
  },
  {
    name: 'log-live',
    work: 'a failure in a live log, until it is printed',
    unit: 'ms',
    target: { atMost: 1000 },
    samples: 7,
    setup: liveLog,
  },
];
