import { type Command, Option } from 'commander';
import { EnvironmentError, InputError } from '../../base/errors.js';
import { MAX_I32, MAX_U8, MAX_U24, MAX_U32 } from '../../base/values.js';
import { runTraffic, type TrafficReport } from '../../traffic/index.js';
import { MAX_DEPTH, MAX_SIZE, TRAFFIC_OPS, TRAFFIC_PATHS, TRAFFIC_TRANSPORTS } from '../../traffic/plan.js';
import type { TwoHostReport } from '../../traffic/two-hosts/messages.js';
import { MTUS } from '../../verbs/device-info.js';
import { CompletionError, softwareNic } from '../../verbs/index.js';
import { ensureNative } from '../native.js';
import { colors, integerOption, printJson, printLine } from '../output.js';
import { progressBar } from '../progress.js';
import type { TwoHostFlags } from '../two-hosts.js';

type Flags = Omit<TwoHostFlags, 'wait'> & { readonly wait?: number };

const DEFAULT_WAIT_SECONDS = 600;
const MAX_WAIT_SECONDS = 86_400;

const HELP = `
It connects two queue pairs on one device, and checks every completion and every
payload. On the mixed path, even rounds post a raw WQE and odd rounds the same
request through ordinary verbs. On the direct path, the sandbox writes the rings
itself. It exits with 1 if anything was wrong.

With --listen on one host and --connect on another, the two queue pairs are on
different cards. The listener takes the connector's options, and prints a token
for it unless WQEKIT_TOKEN or --token gives one. An address is HOST, PORT or
HOST:PORT; the default is 127.0.0.1:18600.

Examples:
  $ wqekit traffic
  $ wqekit traffic --op write --size 65536 --iterations 100000 --path raw
  $ wqekit traffic --op read --path direct
  $ wqekit traffic --transport ud --op send-imm --port 2
  $ wqekit traffic --device efa_soft0 --op read --reorder 7
  $ wqekit traffic --device mlx5_0 --gid-index 3 --json
  $ wqekit traffic --device mlx5_0 --listen 192.0.2.1      # and on the other host:
  $ WQEKIT_TOKEN=... wqekit traffic --device mlx5_0 --connect 192.0.2.1 --op write`;

function printSpeed({ messagesPerSecond, bytesPerSecond, latencyMicroseconds }: TwoHostReport): void {
  const megabytes = (bytesPerSecond / 1e6).toFixed(1);
  const latencies = Object.entries(latencyMicroseconds).map(([name, value]) => `${name} ${value.toFixed(1)}`);
  printLine(`rate        ${Math.round(messagesPerSecond)} messages/s, ${megabytes} MB/s`);
  printLine(`latency     ${latencies.join(', ')} (microseconds from post to completion)`);
}

function printReport(report: TrafficReport | TwoHostReport): void {
  const { device, simulated, transport, op, size, iterations, raw, regular, mismatches, seconds } = report;
  const checked = report.payloadsChecked ? 'every completion and payload' : 'every completion';
  const verdict =
    mismatches === 0
      ? colors.green(`0 (${checked} checked)`)
      : colors.red(`${mismatches} (the first in round ${report.firstMismatch})`);
  printLine(`device      ${device}${simulated ? ' (simulated)' : ''}`);
  printLine(`traffic     ${iterations} x ${op} of ${size} bytes on ${transport}, in ${seconds.toFixed(3)} s`);
  const whyNoRaw = transport === 'srd' ? ' (EFA has no call that posts a raw WQE)' : '';
  printLine(`posted      ${raw} raw, ${regular} regular${whyNoRaw}`);
  if ('latencyMicroseconds' in report) printSpeed(report);
  printLine(`mismatches  ${verdict}`);
}

function asCommandError(error: unknown): unknown {
  // The library's way of saying that the options do not go together.
  if (error instanceof RangeError) return new InputError(error.message);
  return error instanceof CompletionError ? new EnvironmentError(error.message) : error;
}

async function runAsAsked({ wait, ...options }: Flags): Promise<TrafficReport | TwoHostReport> {
  if (options.listen === undefined && wait !== undefined) throw new InputError('--wait needs --listen');
  if (options.listen !== undefined || options.connect !== undefined) {
    const { runBetweenHosts } = await import('../two-hosts.js');
    return runBetweenHosts({ ...options, wait: wait ?? DEFAULT_WAIT_SECONDS });
  }
  if (options.token !== undefined) throw new InputError('--token needs --listen or --connect');
  return runTraffic(options);
}

async function traffic({ json, reorder, ...options }: Flags & { json?: boolean; reorder?: number }): Promise<void> {
  if (reorder !== undefined && (!String(options.device).startsWith('efa_soft') || options.transport === 'ud')) {
    throw new InputError('--reorder shuffles SRD on the software EFA card, so it needs --device efa_soft0 and srd');
  }
  await ensureNative();
  if (reorder !== undefined) softwareNic.reorder(reorder);
  const progress = progressBar('traffic');
  const report = await runAsAsked({ ...options, onProgress: progress.update })
    .catch((error: unknown) => Promise.reject(asCommandError(error)))
    .finally(progress.clear);
  if (json) printJson(report);
  else printReport(report);
  if (report.mismatches > 0) process.exitCode = 1;
}

export function register(program: Command): void {
  const oneOf = (flags: string, description: string, choices: readonly string[]): Option =>
    new Option(flags, description).choices(choices);
  program
    .command('traffic')
    .description('post raw WQEs among ordinary requests, and check what arrives')
    .option('--device <name>', 'the device (default: the software NIC, mlx5_soft0)')
    .option('--iterations <n>', 'how many messages (default: 1000)', integerOption(1, Number.MAX_SAFE_INTEGER))
    .option('--size <bytes>', 'bytes in each (default: 1024; atomics move 8)', integerOption(0, MAX_SIZE))
    .addOption(oneOf('--op <op>', 'the operation; send by default', TRAFFIC_OPS))
    .addOption(oneOf('--path <path>', 'how to post; mixed by default, or regular off mlx5', TRAFFIC_PATHS))
    .addOption(oneOf('--transport <name>', 'the kind of queue pair; rc by default, or srd on EFA', TRAFFIC_TRANSPORTS))
    .option('--depth <n>', 'messages in flight together (default: 16)', integerOption(1, MAX_DEPTH))
    .option('--port <n>', "the device's port (default: the first active one)", integerOption(1, MAX_U8))
    .option('--gid-index <n>', 'connect by this GID (default: by LID, or the best GID)', integerOption(0, MAX_U8))
    .option('--mtu <bytes>', `the path MTU: ${MTUS.join(', ')} (default: the port's)`, integerOption(256, 4096))
    .option('--psn <n>', 'the first packet sequence number (default: random)', integerOption(0, MAX_U24))
    .option('--srq', 'receive through a shared receive queue')
    .option('--events', 'sleep on a completion channel, and do not poll')
    .option('--reorder <seed>', 'on efa_soft0, deliver in a shuffled order', integerOption(0, MAX_U32))
    .option('--timeout <ms>', 'how long to wait for a completion (default: 5000)', integerOption(1, MAX_I32))
    .option('--listen [address]', 'be the responder to another host, by default on loopback')
    .addOption(new Option('--connect <address>', 'be the requester to a listener').conflicts('listen'))
    .option('--token <text>', 'the secret of both sides; WQEKIT_TOKEN keeps it out of `ps`')
    .option(
      '--wait <seconds>',
      `how long to listen (default: ${DEFAULT_WAIT_SECONDS})`,
      integerOption(1, MAX_WAIT_SECONDS),
    )
    .option('--json', 'print the report as JSON')
    .addHelpText('after', HELP)
    .action(traffic);
}
