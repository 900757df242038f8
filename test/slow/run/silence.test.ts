// Correct programs by other people, whose habits come close to races. programs.test.ts has the plainer ones.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { totalsOf } from '../../run/support.js';
import { cliPath, isolated, mustRun, scratchFolder } from '../../support/process.js';
import { clientAndServer, ROUNDS, ucxPerftest } from './client-and-server.js';

describe.each(['in-order', 'hostile'])('with the %s schedule', (schedule) => {
  const runFlags = ['--schedule', schedule];

  async function silently(command: string[]) {
    const run = [process.execPath, cliPath, 'run', '--check', ...runFlags, '--', ...command];
    const { stdout, stderr } = await mustRun(isolated(run));
    const { wqes, errors, warnings } = totalsOf(stderr);
    expect({ errors, warnings }, stderr).toEqual({ errors: 0, warnings: 0 });
    expect(wqes).toBeGreaterThan(ROUNDS);
    return stdout;
  }

  test.each([
    'ibv_rc_pingpong -c -s 16',
    'ibv_ud_pingpong -c',
    'ibv_xsrq_pingpong',
    'ib_send_bw -F -c UD -s 64',
    'ib_read_bw -F -b -q 2',
  ])('%s', async (command) => {
    const { wqes } = await clientAndServer(`${command} -n ${5 * ROUNDS}`, { runFlags });
    expect(wqes).toBeGreaterThanOrEqual(5 * ROUNDS);
  });

  test('qperf', async () => {
    const tests = 'rc_bi_bw rc_rdma_write_poll_lat ver_rc_fetch_add ud_lat';
    const stdout = await silently(['sh', '-c', `qperf & qperf 127.0.0.1 -ws 20 -t 1 ${tests} quit`]);
    expect(stdout.match(/^\w+(?=:$)/gm)).toEqual([...tests.split(' '), 'quit']);
  });

  test.each([
    ['rc_x', 'ucp_put_bw -s 30000'],
    ['dc_x', 'tag_bw -s 300000'],
    ['ud_x', 'tag_bw -s 30000'],
  ])('UCX on %s: %s', async (transport, flags) => {
    await ucxPerftest('ucx_perftest', `-t ${flags}`, { runFlags, env: { UCX_TLS: transport } });
  });

  test.each(['rc_x', 'dc_x', 'ud_x'])('Open MPI over UCX on %s', async (transport) => {
    const program = join(scratchFolder(), 'exchanges');
    await mustRun(['mpicc', '-o', program, join(import.meta.dirname, 'exchanges.c')]);
    const flags = `--allow-run-as-root --oversubscribe -np 2 --mca pml ucx --mca osc ucx -x UCX_TLS=${transport},self`;
    const stdout = await silently(['mpirun', ...flags.split(' '), '--mca', 'btl', 'self', program]);
    expect(stdout.match(/^rank \d: 0 wrong$/gm)).toHaveLength(2);
  });
});
