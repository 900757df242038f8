#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { EnvironmentError, InputError } from '../base/errors.js';
import { printLine, printNote } from './output.js';

const EXIT_USAGE = 2;
const EXIT_ENVIRONMENT = 3;

type Loader = () => Promise<{ register(program: Command): void }>;

// In the order of the help text. Only the command that runs is loaded, which keeps `decode` quick to start.
const commands = new Map<string, Loader>([
  ['decode', () => import('./commands/decode.js')],
  ['check', () => import('./commands/check.js')],
  ['encode', () => import('./commands/encode.js')],
  ['rules', () => import('./commands/rules.js')],
  ['traffic', () => import('./commands/traffic.js')],
  ['page', () => import('./commands/page.js')],
  ['fuzz', () => import('./commands/fuzz.js')],
  ['vectors', () => import('./commands/vectors.js')],
  ['run', () => import('./commands/run.js')],
  ['devices', () => import('./commands/devices.js')],
  ['setup', () => import('./commands/setup.js')],
]);

const HELP = `
Exit status: 0 fine; 1 an error finding, a mismatch or a disagreement;
2 bad usage or unreadable input; 3 the device or the environment.
\`wqekit COMMAND --help\` has examples.`;

async function main(args: readonly string[]): Promise<void> {
  if (args[0] === '--version' || args[0] === '-V') {
    return printLine((await import('../setup/paths.js')).packageVersion());
  }
  const program = new Command('wqekit')
    .description('Build, validate, post and fuzz mlx5 work queue entries, with or without a card.')
    .option('-V, --version', 'print the version')
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: (text) => printNote(text.replace(/^error: /, '').trimEnd()) })
    .addHelpText('after', HELP);
  const named = commands.get(args[0] ?? '');
  for (const load of named ? [named] : commands.values()) (await load()).register(program);
  await program.parseAsync(args, { from: 'user' });
}

function exitStatusFor(error: unknown): number {
  // Commander has printed its own message.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT_USAGE;
  if (error instanceof InputError || error instanceof EnvironmentError) {
    printNote(error.message);
    return error instanceof InputError ? EXIT_USAGE : EXIT_ENVIRONMENT;
  }
  printNote(`unexpected failure: ${error instanceof Error ? error.stack : String(error)}`);
  return EXIT_ENVIRONMENT;
}

const GIVE_VERDICTS = ['check', 'traffic', 'fuzz', 'run', 'setup'];
let isFinished = false;

process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A reader such as `head` has seen enough. A verdict that was not reached must still not read as a pass.
  const isClosed = error.code === 'EPIPE';
  if (isClosed && (isFinished || process.exitCode || !GIVE_VERDICTS.includes(process.argv[2] ?? ''))) process.exit();
  printNote(isClosed ? 'the output was closed before the work was done' : `cannot write the output: ${error.message}`);
  process.exit(EXIT_ENVIRONMENT);
});

main(process.argv.slice(2))
  .catch((error: unknown) => {
    process.exitCode = exitStatusFor(error);
  })
  .finally(() => {
    isFinished = true;
  });
