import { type Command, Option } from 'commander';
import { InputError } from '../../base/errors.js';
import { fabricNamed, nicEnvironment, uniqueName } from '../../run/environment.js';
import { type Fault, faultsSetting, parseFaults } from '../../run/faults.js';
import { dieOf, type Ending, launch } from '../../run/launch.js';
import type { CheckOptions, Watch } from '../../run/watch.js';
import { nativeFile } from '../../setup/artifacts.js';
import { addCheckFlags, type CheckFlags, checkOptionsOf, repeated } from '../check-flags.js';
import { addScheduleFlags, checkScheduleFlags, runScheduled, SCHEDULE_HELP, type ScheduleFlags } from '../explore.js';
import { ensureNative } from '../native.js';
import { integerOption, printNote, wantsColor } from '../output.js';

const EXIT_FINDING = 1;
const EXIT_INCOMPLETE = 3;
const MAX_SEED = 2 ** 32 - 1;

const HELP = `
All the processes that the command starts get addresses of their own, and reach
each other. It exits with the command's status, or with 1 if the command passed
and --check found an error, or with 3 if something escaped the checker.

A fault is an action and the WQEs that it picks, counted from 1 in each process:
  fail:at=N,status=NAME   fail the Nth WQE, with a status such as rem_access_err
  delay:every=N,ms=T      hold every Nth WQE back for T milliseconds
  cut:chance=P[,ms=T]     at each WQE, with chance P, lose the link (for T ms)
Any action takes at=, every= and chance=.
${SCHEDULE_HELP}

Examples:
  $ wqekit run -- ibv_devinfo
  $ wqekit run --check -- ./my-rdma-test --size 4096
  $ wqekit run --where --report findings.sarif -- ./my-rdma-test
  $ wqekit run --explore 8 -- ./my-rdma-test
  $ wqekit run --trace run.jsonl -- sh -c './server & ./client; wait'
  $ wqekit run --fault fail:at=100,status=retry_exc_err -- ./my-rdma-test
  $ wqekit run --fabric lab -- ./server     # and in another terminal:
  $ wqekit run --fabric lab -- ./client`;

interface RunOptions extends ScheduleFlags, CheckFlags {
  readonly device?: 'mlx5' | 'efa';
  readonly fabric?: string;
  readonly fault?: readonly string[];
  readonly reorder?: number;
}

interface Job {
  readonly command: readonly string[];
  readonly options: RunOptions;
  readonly faults: readonly Fault[];
  readonly check: CheckOptions | undefined;
}

function print(remark: string, detail?: string): void {
  printNote(remark);
  if (detail !== undefined) process.stderr.write(`${detail}\n\n`);
}

async function watchIfAsked({ command, options: { trace }, faults, check }: Job): Promise<Watch | undefined> {
  if (!check && trace === undefined) return undefined;
  const { Watch } = await import('../../run/watch.js');
  return new Watch({ command, check, trace, faults, print, color: wantsColor(process.stderr) });
}

async function run(command: string[], options: RunOptions): Promise<void> {
  const faults = parseFaults(options.fault ?? []);
  if (options.fabric === '') throw new InputError('--fabric needs a name');
  if (options.reorder !== undefined && options.device !== 'efa') throw new InputError('--reorder needs --device efa');
  if (options.trace === '-') throw new InputError("--trace needs a file: standard output is the command's");
  checkScheduleFlags(options);
  const job = { command, options, faults, check: await checkOptionsOf(options) };
  await ensureNative();
  // A reader that has gone must not end the run while the command still goes on.
  process.stderr.on('error', () => {});
  const { status, signal } = await runScheduled(command, options, (seed, settings) => runOnce(job, seed, settings));
  process.exitCode = status;
  if (signal) await dieOf(signal);
}

async function runOnce(job: Job, seed: number, settings: Readonly<Record<string, string>>): Promise<Ending> {
  const { command, options, faults, check } = job;
  const watch = await watchIfAsked(job);
  const env = nicEnvironment(nativeFile('preload'), {
    cards: options.device && `${options.device}_soft0`,
    fabric: options.fabric === undefined ? process.env.WQEKIT_NIC_FABRIC || uniqueName() : fabricNamed(options.fabric),
    faults: faults.length === 0 ? undefined : faultsSetting(faults, seed),
    reorder: options.reorder?.toString(),
    ...settings,
    ...watch?.settings,
  });
  // Each of a BlueFlame copy's stores would be trapped, where one store rings as well.
  if (check?.where) env.MLX5_SHUT_UP_BF ??= '1';
  const { status, signal } = await launch(command, env).catch((error: unknown) => {
    watch?.abandon();
    throw error;
  });
  const verdict = watch?.finish(status);
  return {
    status: status || (verdict?.hasFailed ? EXIT_FINDING : verdict?.isIncomplete ? EXIT_INCOMPLETE : 0),
    signal,
  };
}

export function register(program: Command): void {
  const command = program
    .command('run')
    .description('run a program with the software NIC in place of a card')
    .argument('<command...>', 'the program and its arguments')
    .addOption(new Option('--device <kind>', 'the kind of card; mlx5 by default').choices(['mlx5', 'efa']))
    .option('--trace <file>', 'record WQEs and CQEs, for `wqekit decode` and `wqekit check`')
    .option('--fabric <name>', 'reach your other runs that give this name')
    .option('--fault <fault>', 'inject a fault; may be repeated', repeated)
    .option('--reorder <seed>', "deliver EFA's SRD messages out of order", integerOption(0, MAX_SEED));
  addScheduleFlags(addCheckFlags(command)).passThroughOptions().addHelpText('after', HELP).action(run);
}
