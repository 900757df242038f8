import type { Command } from 'commander';
import { runWithNic } from '../../run/launch.js';
import { ensureNative } from '../native.js';

const HELP = `
Examples:
  $ wqekit run -- ibv_devinfo
  $ wqekit run -- ./my-rdma-test --size 4096`;

export function register(program: Command): void {
  program
    .command('run')
    .description('run a program with the software NIC in place of a card')
    .argument('<command...>', 'the program and its arguments')
    .passThroughOptions()
    .addHelpText('after', HELP)
    .action(async (command: string[]) => {
      await ensureNative();
      const { status, signal } = await runWithNic(command);
      process.exitCode = status;
      if (signal) process.kill(process.pid, signal);
    });
}
