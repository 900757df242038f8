import { expect, test } from 'vitest';
import { runCli } from '../support/process.js';
import { buildCases, buildOwnRing, totalsOf } from './support.js';

// A stalled program has nothing to wait for.
const STALLS = '200';

test('the correct ring writer is silent, and every WQE is counted', async () => {
  expect(await runCli(['run', '--check', await buildOwnRing()])).toMatchObject({
    status: 0,
    stdout: '50000 writes arrived\n',
    stderr: 'wqekit: checked 50000 WQEs in 1 process: 0 errors, 0 warnings\n',
  });
});

test('no WQE is missed while the checker is held up', async () => {
  // The records of these WQEs take more room than the tap has.
  const script = 'kill -STOP $PPID; "$0" & sleep 1; kill -CONT $PPID; wait $!';
  const { status, stderr } = await runCli(['run', '--check', 'sh', '-c', script, await buildOwnRing()]);
  expect([status, totalsOf(stderr).wqes]).toEqual([0, 50_000]);
});

test.concurrent.for([
  [['inline-rounding'], 2, /error inline-past-ds .*align\(4 \+ n, 16\)/],
  [['limit-in-blocks'], 2, /error ds-too-small .*overflowed its 6 bits/],
  [['empty-segment'], 2, /^(?!.*Byte-swapped).*warning zero-byte-count at byte 48 /s],
  [['lkey-byte-order'], 2, /error bad-lkey .*Byte-swapped, it is a known key/],
  [['rkey-byte-order'], 2, /error bad-rkey .*Byte-swapped, it is a known key/],
  [['shared-index'], 0, /warning index-mismatch .*The WQE before it has the same index/],
  [['wide-counter'], 0, /warning undefined-opmod .*spilled into opmod/],
  [['no-wrap'], 2, /error bad-lkey .*past the ring's end/],
  [['wrong-record-word', STALLS], 2, /error doorbell-record: the producer counter 256 is in the .* receive word/],
  [['late-record', STALLS], 2, /error doorbell-record: .* send word holds 0 but the producer counter is 256/],
  [['room-in-wqes'], 2, /error ring-overrun: the producer counter 358 is more than the ring's 256 blocks/],
  [['no-doorbell', STALLS], 2, /error missing-doorbell: the doorbell record holds 256/],
  [['no-consumer-record', '1500'], 2, /error cq-overrun/],
] as const)('the planted bug %j is named', async ([args, status, finding], { expect }) => {
  const result = await runCli(['run', '--check', await buildOwnRing(), ...args]);
  expect(result.stderr).toMatch(finding);
  expect(result.status).toBe(status);
});

test('a finding is shown once, field by field, and its repeats are counted over all processes', async () => {
  const script = 'for run in 1 2 3; do "$0" post-and-exit; done';
  const { status, stderr } = await runCli(['run', '--check', 'sh', '-c', script, await buildCases()]);
  expect(status).toBe(1);
  expect(stderr).toMatch(/^wqekit: cases \(pid \d+\), mlx5_soft0, QP 0x[\da-f]+, index 0:\nWQE SEND on rc/);
  expect(stderr).toMatch(/^!! +16 +00 00 00 65 +byte_count +101$/m);
  expect(stderr.match(/^error local-out-of-bounds/gm)).toHaveLength(1);
  expect(stderr).toContain('local-out-of-bounds: 2 repeats not shown, on 3 queue pairs');
  expect(totalsOf(stderr)).toEqual({ wqes: 3, processes: 3, errors: 3, warnings: 0 });
});

test('a receive counter beyond its ring is an error', async () => {
  const { status, stderr } = await runCli(['run', '--check', await buildCases(), 'overrun-receive-ring']);
  expect(stderr).toContain('error receive-ring-overrun');
  expect(status).toBe(1);
});

test('it says so when nothing used the NIC', async () => {
  const { status, stderr } = await runCli(['run', '--check', 'true']);
  expect(status).toBe(0);
  expect(stderr).toContain('no process used the software NIC');
});

test('a process that cannot reach the checker gets no device', async () => {
  const { status, stderr } = await runCli(['run', '--check', 'env', 'WQEKIT_NIC_TAP=gone', await buildOwnRing()]);
  expect(stderr).toContain('own-ring cannot reach `wqekit run`');
  expect(stderr).toContain('there is no device');
  expect(status).toBe(2);
});
