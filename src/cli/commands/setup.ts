import type { Command } from 'commander';
import { buildWithProgress } from '../native.js';
import { printJson, printLine } from '../output.js';

interface SetupOptions {
  readonly force?: boolean;
  readonly json?: boolean;
}

const HELP = `
It needs Linux and a C++17 compiler (CXX names one). Without rdma-core it unpacks
a private copy, on Debian and Ubuntu, with no root. It writes only inside the
package, or in your cache folder when the package is read-only.

Examples:
  $ wqekit setup
  $ CXX=clang++ wqekit setup --force`;

async function setup({ force, json }: SetupOptions): Promise<void> {
  const { folder, rdmaCore, compiled } = await buildWithProgress(force);
  if (json) return printJson({ folder, rdmaCore: rdmaCore.usesPrivateLibraries ? 'private' : 'system', compiled });
  printLine(`The addon and the software NIC are ready in ${folder}`);
  printLine(`rdma-core: ${rdmaCore.description}`);
}

export function register(program: Command): void {
  program
    .command('setup')
    .description('compile the addon and the software NIC for this machine')
    .option('--force', 'compile everything again')
    .option('--json', 'print the result as JSON')
    .addHelpText('after', HELP)
    .action(setup);
}
