import { mkdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { EnvironmentError } from '../base/errors.js';

const HEARTBEAT_MS = 1000;
const ABANDONED_AFTER_MS = 15_000;
const POLL_MS = 200;
const MAX_WAIT_MS = 1_200_000;

function tryToTake(lock: string): boolean {
  const heldSince = statSync(lock, { throwIfNoEntry: false })?.mtimeMs;
  if (heldSince && Date.now() - heldSince > ABANDONED_AFTER_MS) rmSync(lock, { recursive: true, force: true });
  try {
    mkdirSync(lock);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
}

/**
 * Runs `work` while no other process holds `lock`, as when every rank of a job starts at once.
 * The holder keeps touching the lock: a process id would mean nothing on a shared file system.
 */
export async function withLock<T>(lock: string, work: () => Promise<T>, onWait?: () => void): Promise<T> {
  mkdirSync(dirname(lock), { recursive: true });
  for (let waited = 0; !tryToTake(lock); waited += POLL_MS) {
    if (waited === 0) onWait?.();
    if (waited > MAX_WAIT_MS) throw new EnvironmentError(`another process still holds ${lock}`);
    await sleep(POLL_MS);
  }
  const heartbeat = setInterval(() => {
    mkdirSync(lock, { recursive: true });
    utimesSync(lock, new Date(), new Date());
  }, HEARTBEAT_MS);
  try {
    return await work();
  } finally {
    clearInterval(heartbeat);
    rmSync(lock, { recursive: true, force: true });
  }
}
