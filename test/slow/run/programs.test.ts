// Debian's programs, unmodified, as client and server.
import { expect, test } from 'vitest';
import { clientAndServer, ROUNDS, ucxPerftest } from './client-and-server.js';

test.each([
  'ibv_rc_pingpong',
  'ibv_rc_pingpong -e',
  'ibv_rc_pingpong -i 2 -g 1 -s 200000',
  'ibv_uc_pingpong',
  'ibv_ud_pingpong',
  'ibv_srq_pingpong -q 1',
])('%s', async (command) => {
  const { stdout, wqes } = await clientAndServer(`${command} -c -n ${ROUNDS}`);
  expect(stdout.match(new RegExp(`^${ROUNDS} iters in`, 'gm'))).toHaveLength(2);
  expect(stdout).not.toContain('invalid data');
  expect(wqes).toBe(2 * ROUNDS);
});

test('ibv_srq_pingpong with its 16 queue pairs', async () => {
  const { stdout, wqes } = await clientAndServer(`ibv_srq_pingpong -c -n ${ROUNDS}`);
  expect(stdout).not.toContain('invalid data');
  expect(wqes).toBeGreaterThanOrEqual(2 * ROUNDS);
});

test.each([
  ['ib_send_bw', 1],
  ['ib_write_bw', 1],
  ['ib_read_bw', 1],
  ['ib_atomic_bw', 1],
  ['ib_atomic_bw -A CMP_AND_SWAP', 1],
  ['ib_send_lat', 2],
  ['ib_write_lat', 2],
  ['ib_read_lat', 1],
  ['ib_atomic_lat', 1],
  ['ib_write_bw -b', 2],
  ['ib_send_bw -c UD', 1],
  ['ib_send_bw -c XRC', 1],
  ['ib_write_bw -c DC', 1],
])('%s', async (command, senders) => {
  const { stdout, wqes } = await clientAndServer(`${command} -F -n ${ROUNDS}`);
  expect(stdout).toMatch(new RegExp(`^ \\d+ +${ROUNDS} +\\d`, 'm'));
  expect(wqes).toBe(senders * ROUNDS);
});

test.each([
  'rc_mlx5 -t put_lat',
  'rc_mlx5 -t put_bw -D zcopy -s 100000',
  'rc_mlx5 -t get -D zcopy -s 4096',
  'rc_mlx5 -t get -D bcopy',
  'rc_mlx5 -t am_lat',
  'rc_mlx5 -t am_bw -D bcopy -s 2000',
  'rc_mlx5 -t fadd',
  'rc_mlx5 -t cswap',
  'ud_mlx5 -t am_lat',
  'ud_mlx5 -t am_bw -D bcopy -s 1000',
])('ucx_perftest -x %s, on queues that verbs made', async (flags) => {
  await ucxPerftest('ucx_perftest', `-d mlx5_soft0:1 -x ${flags}`, { env: { UCX_IB_MLX5_DEVX: 'n' } });
});
