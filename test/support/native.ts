import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { buildNative } from '../../src/setup/build.js';
import { compilerCommand } from '../../src/setup/compiler.js';
import { packageRoot } from '../../src/setup/paths.js';
import { mustRun } from './process.js';

export { buildProgram } from '../../scripts/build-program.mjs';

async function compilerFile(name: string) {
  return (await mustRun([...compilerCommand(), `-print-file-name=${name}`])).stdout.trim();
}

/** Builds the native parts with a sanitizer, and gives the environment in which a Node process uses that build. */
export async function sanitizerEnv(sanitizer: 'address' | 'thread'): Promise<Record<string, string>> {
  await buildNative({ sanitizer });
  // The runtime must load first, and it finds __cxa_throw only if libstdc++ is there by then.
  const preloads = [sanitizer === 'address' ? 'libasan.so' : 'libtsan.so', 'libstdc++.so'];
  return {
    WQEKIT_SANITIZE: sanitizer,
    LD_PRELOAD: (await Promise.all(preloads.map(compilerFile))).join(':'),
    // Node itself leaks at exit.
    ASAN_OPTIONS: 'detect_leaks=0',
  };
}

/** The path of a file in a package from conda-forge. .ci/run installs each in a folder of its own. */
function fromConda(folder: string, name: string, file: string): string {
  const prefix = resolve(packageRoot, 'build', folder);
  if (existsSync(join(prefix, file))) return join(prefix, file);
  throw new Error(`conda-forge's ${name} is missing. Run: micromamba create -y -p ${prefix} -c conda-forge ${name}`);
}

/** The environment in which the same binaries load conda-forge's rdma-core 65. */
export function rdmaCore65Env(): Record<string, string> {
  const folder = process.env.WQEKIT_TEST_RDMA_CORE_65 ?? 'rdma-core-65';
  return { LD_LIBRARY_PATH: dirname(fromConda(folder, 'rdma-core=65', 'lib/libmlx5.so.1')) };
}

/** The environment in which they load its newest libfabric, and the rdma-core that comes with it. */
export function newestLibfabricEnv(): Record<string, string> {
  return { LD_LIBRARY_PATH: dirname(fromConda('libfabric', 'libfabric', 'lib/libfabric.so.1')) };
}

/** The path of a program of its newest UCX. */
export const newestUcx = (program: string): string => fromConda('ucx', 'ucx', `bin/${program}`);
