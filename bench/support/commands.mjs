// Other people's programs, with or without `wqekit run`.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { packageRoot } from '../../dist/setup/paths.js';

const TIMEOUT_MS = 300_000;
const ISOLATION = [
  process.getuid() === 0 ? '-n' : '-rn',
  'sh',
  '-c',
  'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"',
  'sh',
];

export const WQEKIT_RUN = [process.execPath, join(packageRoot, 'dist/cli/main.js'), 'run'];
/** Runs the rest of a command as a server, and then as its client. */
export const BOTH_SIDES = ['bash', join(packageRoot, 'test/run/programs/client-and-server.sh')];

/**
 * Runs a command, and gives the number that the pattern's group finds in its output. These programs listen on every
 * interface, so each gets a network namespace that has only loopback.
 */
export async function figureFrom(command, pattern) {
  const { stdout, stderr } = await promisify(execFile)('unshare', [...ISOLATION, ...command], { timeout: TIMEOUT_MS });
  const figure = pattern.exec(stdout + stderr)?.[1];
  if (figure === undefined) throw new Error(`${command.join(' ')} went wrong:\n${stdout}${stderr}`);
  return Number(figure);
}
