import { findNativeFolder, requireLinux } from '../setup/artifacts.js';
import type { Build } from '../setup/build.js';
import { printNote } from './output.js';
import { progressBar } from './progress.js';

export async function buildWithProgress(force = false): Promise<Build> {
  const { buildNative } = await import('../setup/build.js');
  const progress = progressBar('compiling');
  try {
    return await buildNative({ force, report: printNote, onProgress: progress.update });
  } finally {
    progress.clear();
  }
}

/** Finishes the set-up if the install script did not run, as npm 12 and --ignore-scripts have it. */
export async function ensureNative(): Promise<void> {
  requireLinux();
  if (findNativeFolder()) return;
  printNote('finishing the set-up on first use; this happens once and takes a minute or two');
  await buildWithProgress();
  printNote('set-up finished');
}
