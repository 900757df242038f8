import { existsSync } from 'node:fs';
import { join } from 'node:path';

/** Debian's name for this architecture's library folders. */
export const multiarch: string = `${process.arch === 'arm64' ? 'aarch64' : 'x86_64'}-linux-gnu`;

const libraryFolders = [`/usr/lib/${multiarch}`, '/usr/lib64', '/usr/lib', '/usr/local/lib', '/usr/local/lib64'];

/** Whether rdma-core can be loaded from the system, which it often can where its headers are missing. */
export function hasSystemLibraries(): boolean {
  return ['libibverbs.so.1', 'libmlx5.so.1'].every((library) =>
    libraryFolders.some((folder) => existsSync(join(folder, library))),
  );
}
