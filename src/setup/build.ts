import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { EnvironmentError } from '../base/errors.js';
import {
  chosenSanitizer,
  MANIFEST_NAME,
  type Manifest,
  nativeFolderIn,
  requireLinux,
  type Sanitizer,
} from './artifacts.js';
import { isUpToDate, runStep } from './compiler.js';
import { withLock } from './lock.js';
import { writableBuildRoot } from './paths.js';
import { compileAll } from './precompiled.js';
import { locateRdmaCore, type RdmaCore } from './rdma-core.js';
import { nativeTargets } from './targets.js';

export interface BuildOptions {
  /** Defaults to WQEKIT_SANITIZE. */
  readonly sanitizer?: Sanitizer | undefined;
  /** Discard what was built before. */
  readonly force?: boolean | undefined;
  readonly report?: (message: string) => void;
  readonly onProgress?: (done: number, total: number) => void;
}

export interface Build {
  readonly folder: string;
  readonly rdmaCore: RdmaCore;
  /** How many source files were out of date. */
  readonly compiled: number;
}

const ignore = (): void => {};

async function buildInto(folder: string, root: string, options: BuildOptions): Promise<Build> {
  const { report = ignore, onProgress = ignore } = options;
  if (options.force) rmSync(folder, { recursive: true, force: true });
  const rdmaCore = await locateRdmaCore(root, report);
  const targets = nativeTargets(folder, rdmaCore, options.sanitizer);
  const stale = targets.flatMap(({ objects }) => objects).filter((step) => !isUpToDate(step));
  if (stale.length > 0) report(`compiling ${stale.length} C++ ${stale.length === 1 ? 'file' : 'files'}`);
  await compileAll(stale, folder, onProgress);
  for (const { link } of targets) if (!isUpToDate(link)) await runStep(link);

  const manifest: Manifest = { usesPrivateLibraries: rdmaCore.usesPrivateLibraries };
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `${MANIFEST_NAME}.partial`), JSON.stringify(manifest));
  renameSync(join(folder, `${MANIFEST_NAME}.partial`), join(folder, MANIFEST_NAME));
  return { folder, rdmaCore, compiled: stale.length };
}

/** Compiles whatever is out of date in the addon and the software NIC. */
export async function buildNative(options: BuildOptions = {}): Promise<Build> {
  requireLinux();
  const root = writableBuildRoot();
  const sanitizer = options.sanitizer ?? chosenSanitizer();
  const folder = nativeFolderIn(root, sanitizer);
  const onWait = (): void => options.report?.('waiting for another process that is building');
  try {
    return await withLock(`${folder}.lock`, () => buildInto(folder, root, { ...options, sanitizer }), onWait);
  } catch (error) {
    if (!(error instanceof Error && 'syscall' in error)) throw error;
    throw new EnvironmentError(`cannot build in ${root}: ${error.message}`, { cause: error });
  }
}
