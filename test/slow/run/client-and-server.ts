// Other people's programs as client and server. They listen on every interface, so each pair has a namespace.
import { expect } from 'vitest';
import { programPath, totalsOf } from '../../run/support.js';
import { cliPath, isolated, mustRun } from '../../support/process.js';

// Few, since two programs that poll leave two cores little for the two devices.
export const ROUNDS = 100;

/**
 * Debian's rping frees its channel while its event thread may be about to use it. If that thread is late, rping fails on
 * any device, with this message.
 */
export const AFTER_RPINGS_OWN_RACE = { retry: { count: 2, condition: /rdma_get_cm_event: Bad file descriptor/ } };

interface Options {
  env?: Record<string, string>;
  /** For `wqekit run`, beside `--check`. */
  runFlags?: string[];
}

/** Both sides must pass, and `--check` must find nothing. */
export async function clientAndServer(command: string | string[], { env, runFlags = [] }: Options = {}) {
  const words = typeof command === 'string' ? command.split(' ') : command;
  const run = ['run', '--check', ...runFlags, 'bash', programPath('client-and-server.sh'), ...words];
  const { stdout, stderr } = await mustRun(isolated([process.execPath, cliPath, ...run]), { env });
  const { wqes, ...rest } = totalsOf(stderr);
  expect(rest, stderr).toEqual({ processes: 2, errors: 0, warnings: 0 });
  return { stdout, wqes };
}

export async function ucxPerftest(program: string, flags: string, options?: Options) {
  const { stdout, wqes } = await clientAndServer([program, ...`-n ${ROUNDS} -w 10 -f ${flags}`.split(' ')], options);
  expect(stdout).toMatch(new RegExp(`^(Final:)? +${ROUNDS} +\\d`, 'm'));
  expect(stdout).not.toContain('ERROR');
  expect(wqes).toBeGreaterThanOrEqual(ROUNDS);
}
