import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { EnvironmentError } from '../base/errors.js';
import { buildRoots } from './paths.js';
import { hasSystemLibraries } from './system-libraries.js';

export const artifactNames = {
  addon: 'addon.node',
  nic: 'libwqekit-nic.so',
  preload: 'libwqekit-preload.so',
  nicControl: 'nic.node',
} as const;

export type Artifact = keyof typeof artifactNames;
export type Sanitizer = 'address' | 'thread';

/** Written last, so a folder that has one holds a whole build. */
export interface Manifest {
  readonly usesPrivateLibraries: boolean;
}

export const MANIFEST_NAME = 'manifest.json';

export function chosenSanitizer(): Sanitizer | undefined {
  const name = process.env.WQEKIT_SANITIZE;
  if (!name) return undefined;
  if (name === 'address' || name === 'thread') return name;
  throw new EnvironmentError(`WQEKIT_SANITIZE must be "address" or "thread", not ${JSON.stringify(name)}`);
}

export function nativeFolderIn(buildRoot: string, sanitizer: Sanitizer | undefined): string {
  return join(buildRoot, sanitizer ? `${process.arch}-${sanitizer}` : process.arch);
}

export function requireLinux(): void {
  if (process.platform === 'linux') return;
  throw new EnvironmentError(
    `devices need Linux and rdma-core, and this is ${process.platform}. Encoding, decoding and checking work here.`,
  );
}

function holdsUsableBuild(folder: string): boolean {
  try {
    const manifest = JSON.parse(readFileSync(join(folder, MANIFEST_NAME), 'utf8')) as Manifest;
    // Real cards need the system's libraries, so they win even when installed after our build.
    return !(manifest.usesPrivateLibraries && hasSystemLibraries());
  } catch {
    return false;
  }
}

export function findNativeFolder(): string | undefined {
  const sanitizer = chosenSanitizer();
  return buildRoots()
    .map((root) => nativeFolderIn(root, sanitizer))
    .find(holdsUsableBuild);
}

/** The path of a compiled part. */
export function nativeFile(artifact: Artifact): string {
  requireLinux();
  const folder = findNativeFolder();
  if (folder) return join(folder, artifactNames[artifact]);
  throw new EnvironmentError('the native parts of wqekit are not built for this machine. Run `npx wqekit setup`.');
}
