import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { EnvironmentError } from '../base/errors.js';

const ABANDONED_AFTER_MS = 15_000;
/** Five looks a second, for twenty minutes. */
const PATIENTLY = { retries: 6000, minTimeout: 200, maxTimeout: 200 };

/** Runs `work` while no other process holds `path`, as when every rank of a job starts at once. */
export async function withLock<T>(path: string, work: () => Promise<T>, onWait?: () => void): Promise<T> {
  // Loaded only for a build, because it installs signal handlers.
  const { lock } = await import('proper-lockfile');
  mkdirSync(dirname(path), { recursive: true });
  const options = { lockfilePath: path, realpath: false, stale: ABANDONED_AFTER_MS };
  const release = await lock(path, options)
    .catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ELOCKED') throw error;
      onWait?.();
      return lock(path, { ...options, retries: PATIENTLY });
    })
    .catch((error: NodeJS.ErrnoException) => {
      throw error.code === 'ELOCKED' ? new EnvironmentError(`another process still holds ${path}`) : error;
    });
  try {
    return await work();
  } finally {
    await release();
  }
}
