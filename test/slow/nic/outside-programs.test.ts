// The programs of docs/guide/programs.md that need discovery, rdma_cm or an optional feature. They run unmodified,
// each in a network namespace of its own, and --check must find nothing in them.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { totalsOf } from '../../run/support.js';
import { newestLibfabricEnv } from '../../support/native.js';
import { cliPath, isolated, mustRun, scratchFolder } from '../../support/process.js';
import { AFTER_RPINGS_OWN_RACE, clientAndServer, ROUNDS } from '../run/client-and-server.js';

const PERFTEST_ROW = new RegExp(`^ \\d+ +${ROUNDS} +\\d`, 'm');

describe.each(['infiniband', 'ethernet'])('through rdma_cm, with port 1 on %s', (link) => {
  // With no client of its own, a server's command is run again with the address.
  test.each([
    ['rping -s -a 127.0.0.1 -C 5 -V', /rdma-ping-4: EFGH/, 'rping -c -a 127.0.0.1 -C 5 -V -v'],
    ['rping -s -a ::1 -C 5 -V', /rdma-ping-4: EFGH/, 'rping -c -a ::1 -C 5 -V -v'],
    ['ucmatose -c 3', /(return status 0.*){2}/s, 'ucmatose -c 3 -m -s 127.0.0.1'],
    ['udaddy', /(return status 0.*){2}/s, 'udaddy -s 127.0.0.1'],
    ['rdma_server', /rdma_client: end 0/, 'rdma_client -s 127.0.0.1'],
    [`ib_write_bw -R -F -n ${ROUNDS}`, PERFTEST_ROW, ''],
    [`ib_send_lat -R -F -n ${ROUNDS}`, PERFTEST_ROW, ''],
    ['qperf', /bw += +\d/, 'qperf 127.0.0.1 -cm1 -t 1 rc_bw quit'],
    ['fi_pingpong -p verbs -e msg -c -S 4096', /^4k +10 +=10/m, ''],
  ])('%s', AFTER_RPINGS_OWN_RACE, async (server, printed, CLIENT) => {
    const { stdout, wqes } = await clientAndServer(server, { env: { CLIENT, WQEKIT_NIC_LINK: link } });
    expect(stdout).toMatch(printed);
    expect(wqes).toBeGreaterThan(0);
  });
});

test.each(['ib_write_bw --odp', 'ib_read_bw --odp', 'ib_send_lat -e'])('%s', async (program) => {
  const { stdout, wqes } = await clientAndServer(`${program} -F -n ${ROUNDS}`);
  expect(stdout).toMatch(PERFTEST_ROW);
  expect(wqes).toBeGreaterThanOrEqual(ROUNDS);
});

test.each([
  ['-o -P', /^100 iters in/m],
  ['-O', /^100 iters in/m],
  ['-t', /^Average receive completion clock cycles = [1-9]/m],
])('ibv_rc_pingpong %s', async (flags, printed) => {
  expect((await clientAndServer(`ibv_rc_pingpong -c -n 100 ${flags}`)).stdout).toMatch(printed);
});

// conda-forge ships the library alone, so Debian's fi_pingpong drives it.
test.each(['-e dgram', '-e rdm'])("conda-forge's libfabric on the EFA card, %s", async (flags) => {
  const env = { ...newestLibfabricEnv(), FI_EFA_ENABLE_SHM_TRANSFER: '0' };
  const command = `fi_pingpong -p efa ${flags} -c -S 1024`;
  expect((await clientAndServer(command, { env, runFlags: ['--device', 'efa'] })).stdout).toMatch(/^1k +10 +=10/m);
});

async function compile(compiler: string, source: string, ...libraries: string[]) {
  const program = join(scratchFolder(), 'program');
  await mustRun([compiler, '-o', program, join(import.meta.dirname, 'programs', source), ...libraries]);
  return program;
}

async function checked(command: string[], env = {}) {
  const run = [process.execPath, cliPath, 'run', '--check', '--', ...command];
  const { stdout, stderr } = await mustRun(isolated(run), { env });
  const { wqes, errors, warnings } = totalsOf(stderr);
  expect({ errors, warnings }, stderr).toEqual({ errors: 0, warnings: 0 });
  return { stdout, wqes };
}

test.each([
  ['UCX', '--mca pml ucx --mca btl self -x UCX_TLS=ib,self'],
  [
    'openib',
    '--mca pml ob1 --mca btl openib,self --mca btl_openib_allow_ib 1 --mca btl_openib_if_include mlx5_soft0:1',
  ],
])("Open MPI's allreduce over %s, with 4 ranks", async (_, transport) => {
  const flags = `--allow-run-as-root --oversubscribe -np 4 ${transport}`;
  const { stdout, wqes } = await checked(['mpirun', ...flags.split(' '), await compile('mpicc', 'allreduce.c')]);
  expect(stdout.match(/^rank \d of 4: 0 wrong$/gm)).toHaveLength(4);
  expect(wqes).toBeGreaterThan(20);
});

// UCX's rc_mlx5_common.c swaps the bytes of a result that it finds in a CQE.
test('UCX fetches the right value when it asks for results in its CQEs', async () => {
  const program = await compile('cc', 'fetch-add.c', '-luct', '-lucs');
  const { stdout } = await checked([program], { UCX_RC_MLX5_TX_INLINE_RESP: '32' });
  expect(stdout).toBe('fetched 5, left 6\n');
});

// As libinfinipath, which Debian's libfabric loads, looks at sysfs. Such a constructor runs before the NIC's own.
test("a library's constructor can use the card", async () => {
  const library = await compile('cc', 'early.c', '-shared', '-fPIC', '-libverbs');
  const program = join(scratchFolder(), 'empty');
  await mustRun(['cc', '-o', program, '-Wl,--no-as-needed', library, '-xc', '-'], { input: 'int main() {}' });
  expect((await checked([program])).stdout).toBe('mlx5_soft0 has a queue pair\n');
});
