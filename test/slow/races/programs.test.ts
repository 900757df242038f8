// Correct programs by other people, unmodified, under eight hostile seeds.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageRoot } from '../../../src/setup/paths.js';
import { programPath } from '../../run/support.js';
import { cliPath, isolated, mustRun, scratchFolder } from '../../support/process.js';

const SEEDS = 8;
const ROUNDS = 50;

/** They listen on every interface, so each has a namespace. Gives what all the runs printed. */
async function explore(command: string[], { flags = [] as string[], env = {} } = {}) {
  const run = [process.execPath, cliPath, 'run', '--explore', `${SEEDS}`, ...flags, '--', ...command];
  const { stdout, stderr } = await mustRun(isolated(run), { env, timeoutMs: 500_000 });
  // With more words it would say that the device had no chance to take a liberty.
  expect(stderr).toMatch(/^wqekit: all 8 seeds passed, from 1 to 8$/m);
  return stdout;
}

const clientAndServer = (command: string) => ['bash', programPath('client-and-server.sh'), ...command.split(' ')];
const count = (text: string, pattern: string) => text.match(new RegExp(pattern, 'gm'))?.length ?? 0;

test.each(['rc', 'uc', 'ud', 'srq'])('ibv_%s_pingpong -c', async (kind) => {
  // Waiting for events costs less of the processor, and changes no order.
  const stdout = await explore(clientAndServer(`ibv_${kind}_pingpong -c -e -n ${ROUNDS}`));
  expect(count(stdout, `^${ROUNDS} iters in`)).toBe(2 * SEEDS);
  expect(stdout).not.toContain('invalid data');
});

test.each(['ib_write_lat', 'ib_read_bw'])('%s', async (program) => {
  const stdout = await explore(clientAndServer(`${program} -F -n ${ROUNDS}`));
  expect(count(stdout, `^ \\d+ +${ROUNDS} +\\d`)).toBeGreaterThanOrEqual(SEEDS);
});

test.each([
  ['rc_mlx5', 'am_lat', 'n'],
  ['dc_mlx5', 'put_bw -D zcopy -s 4096', 'y'],
])('ucx_perftest -x %s -t %s, with DEVX %s, is also silent under --check', async (transport, kind, devx) => {
  const command = `ucx_perftest -d mlx5_soft0:1 -n ${ROUNDS} -w 10 -f -x ${transport} -t ${kind}`;
  const stdout = await explore(clientAndServer(command), { flags: ['--check'], env: { UCX_IB_MLX5_DEVX: devx } });
  expect(count(stdout, `^(Final:)? +${ROUNDS} +\\d`)).toBe(SEEDS);
  expect(stdout).not.toContain('ERROR');
});

test("Open MPI's allreduce over UCX", async () => {
  const program = join(scratchFolder(), 'allreduce');
  await mustRun(['mpicc', '-o', program, join(packageRoot, 'test/slow/nic/programs/allreduce.c')]);
  const flags = '--allow-run-as-root --oversubscribe -np 2 --mca pml ucx --mca btl self -x UCX_TLS=ib,self';
  expect(count(await explore(['mpirun', ...flags.split(' '), program]), '^rank \\d of 2: 0 wrong$')).toBe(2 * SEEDS);
});

test('wqekit traffic', async () => {
  const stdout = await explore([process.execPath, cliPath, 'traffic', '--op', 'read', '--iterations', '300']);
  expect(count(stdout, '^mismatches +0 ')).toBe(SEEDS);
});
