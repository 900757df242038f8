import { existsSync } from 'node:fs';
import { join } from 'node:path';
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

/** The environment in which the same binaries load conda-forge's rdma-core 65. .ci/run installs it. */
export function rdmaCore65Env(): Record<string, string> {
  const prefix = process.env.WQEKIT_TEST_RDMA_CORE_65 ?? join(packageRoot, 'build/rdma-core-65');
  if (existsSync(join(prefix, 'lib/libmlx5.so.1'))) return { LD_LIBRARY_PATH: join(prefix, 'lib') };
  throw new Error(`rdma-core 65 is missing. Run: micromamba create -y -p ${prefix} -c conda-forge rdma-core=65`);
}

/** The path of a program of conda-forge's newest UCX. .ci/run installs it. */
export function newestUcx(program: string): string {
  const prefix = join(packageRoot, 'build/ucx');
  if (existsSync(join(prefix, 'bin', program))) return join(prefix, 'bin', program);
  throw new Error(`conda-forge's UCX is missing. Run: micromamba create -y -p ${prefix} -c conda-forge ucx`);
}
