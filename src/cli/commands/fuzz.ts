import { availableParallelism } from 'node:os';
import { setFlagsFromString } from 'node:v8';
import { type Command, Option } from 'commander';
import { InputError } from '../../base/errors.js';
import { CampaignFolder } from '../../fuzz/campaign/folder.js';
import { MAX_CASES, MAX_JOBS, targetOf } from '../../fuzz/campaign/options.js';
import { parseShard } from '../../fuzz/campaign/shard.js';
import { type FuzzTransport, fuzzTransports } from '../../fuzz/cases/case.js';
import { ENCODER_FINDING_HEADER, type EncoderFinding, parseEncoderFinding } from '../../fuzz/encoder/finding.js';
import { headlineOf } from '../../fuzz/findings/explain.js';
import { objectIn } from '../../fuzz/findings/schemas.js';
import {
  type DeviceOptions,
  explainFinding,
  type FuzzFinding,
  type FuzzOptions,
  type FuzzReport,
  findingToC,
  findingToTest,
  fuzz,
  mergeCampaigns,
  parseFinding,
  replay,
  shardFromEnvironment,
} from '../../fuzz/index.js';
import { registerEncoderCommands, replayEncoder, showEncoderFinding } from '../fuzz/encoder.js';
import { DEFAULT_FOLDER, duration, interruptible, nameList } from '../fuzz/options.js';
import { printFuzzSummary } from '../fuzz/summary.js';
import { inputName, readText } from '../input.js';
import { ensureNative } from '../native.js';
import { colors, integerOption, printJson, printLine, printNote } from '../output.js';
import { progressBar } from '../progress.js';

interface OutputOptions {
  readonly json?: boolean;
  readonly verbose?: boolean;
}

interface CampaignOptions extends Omit<FuzzOptions, 'shard' | 'seconds' | 'transports'>, OutputOptions {
  readonly shard?: string;
  readonly time?: number;
  readonly transport?: FuzzTransport[];
}

const MAX_FINDING_LENGTH = 1 << 20;
const REPLAY_WORDS = {
  reproduced: 'It happened again.',
  changed: 'It went wrong in another way.',
  agreed: 'It no longer happens: the device did what was predicted.',
  notModelled: 'The case is no longer modelled, so nothing was compared but the guard bytes.',
};

const HELP = `
Each case is a few valid WQEs, mutated by structure. The validator predicts the
completions and the bytes that move; the device runs them; the two are compared.
The same seed gives the same cases, whatever --jobs and --shard are.

Examples:
  $ wqekit fuzz --cases 1000000 --jobs auto
  $ wqekit fuzz encoder -- ./my-encoder          (tests your code, not wqekit)
  $ wqekit fuzz --time 10m --out campaign        (run it again to resume)
  $ mpirun -n 8 wqekit fuzz --cases 80000000 --out campaign
  $ wqekit fuzz merge campaign
  $ wqekit fuzz replay campaign/findings/status-0123456789.json
  $ wqekit fuzz --device mlx5_0 --real-card --out my-card`;

const REPLAY_HELP = `
Examples:
  $ wqekit fuzz replay campaign/findings/status-0123456789.json
  $ wqekit fuzz replay wqekit-fuzz/findings/encoder-wrong-0123456789.json -- ./my-encoder`;

const jobCount = (text: string): number =>
  text === 'auto' ? availableParallelism() : integerOption(1, MAX_JOBS)(text);

function finish(report: FuzzReport, { json, verbose }: OutputOptions): void {
  if (json) printJson(report);
  else printFuzzSummary(report, verbose);
  if (report.disagreements > 0 || report.findings.length > 0) process.exitCode = 1;
}

async function runCampaign({ shard, time, transport, ...options }: CampaignOptions): Promise<void> {
  const part = shard === undefined ? shardFromEnvironment() : parseShard(shard, '--shard');
  targetOf(options);
  await ensureNative();
  // This process only keeps count, yet over a long campaign V8 would grow its young generation by some 30 MiB.
  setFlagsFromString('--semi-space-growth-factor=1');
  const signal = interruptible();
  const progress = progressBar('fuzzing');
  const started = Date.now();
  const { report, folder, resumedAt } = await fuzz({
    ...options,
    shard: part,
    seconds: time,
    transports: transport,
    signal,
    onProgress({ cases, total, rulesHit, findings }) {
      const detail = `${rulesHit} rules, ${findings} findings`;
      if (Number.isFinite(total)) progress.update(cases, total, detail);
      else
        progress.update(
          Math.round((Date.now() - started) / 1000),
          Math.round(time ?? 0),
          `s, ${cases} cases, ${detail}`,
        );
    },
    onFinding(finding, saved) {
      progress.clear();
      const path = saved ?? new CampaignFolder(DEFAULT_FOLDER).saveFinding(finding);
      if (options.json) printJson({ ...finding, path });
      else printLine(`${colors.red(headlineOf(finding))}\n  ${path}`);
    },
  }).finally(progress.clear);
  if (resumedAt > 0) printNote(`${resumedAt} of these cases were run before, as ${folder} records`);
  if (signal.aborted) printNote(folder ? 'interrupted; the same command goes on from here' : 'interrupted');
  finish(report, options);
}

async function readFinding(file: string | undefined): Promise<FuzzFinding | EncoderFinding> {
  const name = inputName(file);
  const value = objectIn(await readText(file, MAX_FINDING_LENGTH), name);
  const isEncoders = (value as { format?: unknown } | null)?.format === ENCODER_FINDING_HEADER.format;
  return isEncoders ? parseEncoderFinding(value, name) : parseFinding(value, name);
}

async function replayFinding(
  file: string | undefined,
  encoder: string[],
  options: DeviceOptions & OutputOptions,
): Promise<void> {
  const finding = await readFinding(file);
  if (finding.format === ENCODER_FINDING_HEADER.format) return replayEncoder(finding, encoder, options);
  if (encoder.length > 0) throw new InputError(`${inputName(file)} is about a device, so it takes no command`);
  targetOf(options);
  await ensureNative();
  const { outcome, surprise } = await replay(finding, options);
  if (surprise) process.exitCode = 1;
  if (options.json) return printJson({ id: finding.id, outcome, ...surprise });
  printLine(`${explainFinding(finding, { color: colors.isColorSupported })}\n\n${colors.bold(REPLAY_WORDS[outcome])}`);
  if (outcome === 'changed')
    printLine(`Now: ${surprise?.kind}, expected ${surprise?.expected}, got ${surprise?.observed}`);
}

async function showFinding(file: string | undefined, { as }: { as: 'text' | 'c' | 'vitest' }): Promise<void> {
  const finding = await readFinding(file);
  if (finding.format === ENCODER_FINDING_HEADER.format) showEncoderFinding(finding, as);
  else if (as === 'text') printLine(explainFinding(finding, { color: colors.isColorSupported }));
  else printLine(as === 'c' ? findingToC(finding) : findingToTest(finding));
}

function withDeviceOptions(command: Command): Command {
  return command
    .option('--device <name>', 'the device (default: mlx5_soft0, the software NIC)')
    .option('--real-card', 'confirm that malformed WQEs may be posted to a real card')
    .option('--port <number>', "the device's port (default: 1)", integerOption(1, 255))
    .option('--gid-index <number>', 'address the port by this GID', integerOption(0, 255))
    .option('--hang-timeout <time>', 'how long the target may give no answer (default: 10s)', duration)
    .option('--json', 'print JSON Lines');
}

export function register(program: Command): void {
  const command = program
    .command('fuzz')
    .description("mutate WQEs, predict each one's fate, run it, and shrink what goes otherwise")
    .enablePositionalOptions()
    .option('--seed <number>', 'chooses the cases (default: 1)', integerOption(0, Number.MAX_SAFE_INTEGER))
    .option('--cases <number>', 'how many, over all shards and runs (default: 100000)', integerOption(0, MAX_CASES))
    .option('--time <time>', 'stop after this long, such as 90s, 10m or 2h', duration)
    .option('--max-findings <number>', 'stop at this many findings', integerOption(1, MAX_CASES))
    .option(
      '--transport <names>',
      `only these, from ${fuzzTransports.join(',')}`,
      nameList('transports', fuzzTransports),
    )
    .option('--out <folder>', 'keep the campaign here, or resume the one that is here')
    .option('--corpus <folder>', 'also mutate the inputs that an earlier campaign kept')
    .option('--jobs <number>', 'processes to use, or "auto" for one on each core (default: 1)', jobCount)
    .option('--shard <I/N>', 'run part I of N (default: from mpirun or Slurm)')
    .option('--verbose', 'list the count of every rule and opcode')
    .addHelpText('after', HELP)
    .action(runCampaign);
  withDeviceOptions(command);
  registerEncoderCommands(command);
  withDeviceOptions(command.command('replay').description('run a finding again; exits 1 if it still goes wrong'))
    .argument('[file]', 'the finding')
    .argument('[encoder...]', 'after --, the program, for a finding of `fuzz encoder`')
    .addHelpText('after', REPLAY_HELP)
    .action(replayFinding);
  command
    .command('show')
    .description('explain a finding field by field, or export it; needs no device')
    .argument('[file]', 'the finding')
    .addOption(new Option('--as <form>', 'what to print').choices(['text', 'c', 'vitest']).default('text'))
    .addHelpText('after', '\nExample:\n  $ wqekit fuzz show finding.json --as vitest > finding.test.ts')
    .action(showFinding);
  command
    .command('merge')
    .description('join the shards of a campaign')
    .argument('<folders...>', "shards' folders, or folders that hold them")
    .option('--out <folder>', 'where to put the result (default: the first folder)')
    .option('--verbose', 'list the count of every rule and opcode')
    .option('--json', 'print the report as JSON')
    .addHelpText('after', '\nExample:\n  $ wqekit fuzz merge host-a/campaign host-b/campaign --out all')
    .action((folders: [string, ...string[]], options: OutputOptions & { out?: string }) =>
      finish(mergeCampaigns(folders, options.out ?? folders[0]), options),
    );
}
