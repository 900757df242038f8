import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { EnvironmentError } from '../base/errors.js';
import { compilerCommand } from './compiler.js';
import { withLock } from './lock.js';
import { unpackPrivateCopy } from './private-copy.js';
import { hasSystemLibraries, multiarch } from './system-libraries.js';
import { MissingToolError, runTool } from './tool.js';

export interface RdmaCore {
  /** Where the headers and the libraries come from, in words. */
  readonly description: string;
  readonly includeFolders: readonly string[];
  readonly libraryFolders: readonly string[];
  /** Whether `libraryFolders` are needed at run time too. */
  readonly usesPrivateLibraries: boolean;
}

const INSTALL_ADVICE =
  'Install rdma-core 44 or later with its headers (Debian, Ubuntu: libibverbs-dev; ' +
  'Fedora, RHEL, SUSE: rdma-core-devel; Arch: rdma-core), then run `npx wqekit setup`.';

// mlx5dv_wr_raw_wqe is the reason for this project, so headers without it count as missing.
const PROBE = `#include <infiniband/mlx5dv.h>
int main(int count, char**) { return count > 1 && mlx5dv_is_supported(*ibv_get_device_list(0)) && MLX5DV_WC_RAW_WQE; }
`;

async function systemCopyWorks(buildRoot: string): Promise<boolean> {
  const source = join(buildRoot, 'probe.cpp');
  writeFileSync(source, PROBE);
  try {
    await runTool([...compilerCommand(), source, '-lmlx5', '-libverbs', '-o', join(buildRoot, 'probe')]);
    return true;
  } catch (error) {
    if (!(error instanceof MissingToolError)) return false;
    throw new EnvironmentError(`${error.message}. Install a C++17 compiler (g++, or gcc-c++), or name one in CXX.`);
  }
}

async function locate(buildRoot: string, report: (message: string) => void): Promise<RdmaCore> {
  if (await systemCopyWorks(buildRoot)) {
    return { description: "the system's", includeFolders: [], libraryFolders: [], usesPrivateLibraries: false };
  }
  const copy = join(buildRoot, `rdma-core-${process.arch}`);
  try {
    await unpackPrivateCopy(copy, report);
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    throw new EnvironmentError(
      `rdma-core is missing, and no private copy could be unpacked: ${cause}\n${INSTALL_ADVICE}`,
    );
  }
  const usesPrivateLibraries = !hasSystemLibraries();
  return {
    description: usesPrivateLibraries ? 'a private copy' : "the system's libraries, with a private copy of the headers",
    includeFolders: [join(copy, 'usr', 'include')],
    libraryFolders: [join(copy, 'usr', 'lib', multiarch), join(copy, 'lib', multiarch)].filter(existsSync),
    usesPrivateLibraries,
  };
}

/** The system's rdma-core if it has one, or else a private copy under `buildRoot`. */
export function locateRdmaCore(buildRoot: string, report: (message: string) => void): Promise<RdmaCore> {
  return withLock(join(buildRoot, 'rdma-core.lock'), () => locate(buildRoot, report));
}

export function includeFlags({ includeFolders }: RdmaCore): string[] {
  return includeFolders.flatMap((folder) => ['-isystem', folder]);
}

/** `runtimePath` says how the output should name a library folder when it runs. */
export function libraryFlags(rdmaCore: RdmaCore, runtimePath: (folder: string) => string): string[] {
  const linker = (...words: string[]): string[] => words.flatMap((word) => ['-Xlinker', word]);
  return [
    ...rdmaCore.libraryFolders.flatMap((folder) => [
      `-L${folder}`,
      ...linker('-rpath-link', folder),
      // The older RPATH tag, unlike RUNPATH, also serves libibverbs' own search for libnl.
      ...(rdmaCore.usesPrivateLibraries ? linker('--disable-new-dtags', '-rpath', runtimePath(folder)) : []),
    ]),
    // libmlx5 registers itself when loaded, which is how a private copy finds its provider.
    ...linker('--no-as-needed'),
    '-lmlx5',
    '-libverbs',
  ];
}
