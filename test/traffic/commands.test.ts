import { expect, test } from 'vitest';
import { jsonLines, runCli } from '../support/process.js';

const traffic = (...args: string[]) => runCli(['traffic', '--timeout', '30000', ...args]);

test('traffic names the device, says that it is simulated, and counts', async () => {
  const { status, stdout, stderr } = await traffic('--iterations', '11');
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  expect(stdout).toMatch(/mlx5_soft0 \(simulated\).*11 x send of 1024 bytes on rc.*6 raw, 5 regular.*mismatches +0/s);
});

test('traffic --json prints one line, and takes every option', async () => {
  const options = '--iterations 7 --size 0x100 --op write-imm --path raw --transport uc --depth 2 --port 2';
  const { status, stdout } = await traffic(...`${options} --gid-index 0 --mtu 256 --psn 1 --events --json`.split(' '));
  expect(status).toBe(0);
  expect(jsonLines(stdout)).toMatchObject([
    { device: 'mlx5_soft0', simulated: true, raw: 7, regular: 0, mismatches: 0, size: 256, transport: 'uc' },
  ]);
});

test.each([
  ['--iterations 0', 2, /whole number from 1/],
  ['--op sned', 2, /Allowed choices are send, /],
  ['--op read --transport ud', 2, /ud has no read/],
  ['--device mlx5_99', 3, /no device named "mlx5_99"/],
])('traffic %s exits with %i', async (args, status, message) => {
  const result = await traffic('--json', ...args.split(' '));
  expect(result).toMatchObject({ status, stdout: '', stderr: expect.stringMatching(message) });
});

test('devices lists the software NIC with its ports and GIDs', async () => {
  const [plain, json] = await Promise.all([runCli(['devices']), runCli(['devices', '--json'])]);
  expect(plain.stdout).toMatch(
    /mlx5_soft0 \(simulated\).*port 1: active, infiniband.*port 2: active, ethernet.*GID 1/s,
  );
  expect(jsonLines(json.stdout).find(({ name }) => name === 'mlx5_soft0')).toMatchObject({
    simulated: true,
    rawWqe: true,
    ports: [{ port: 1, linkLayer: 'infiniband' }, { gids: [{ type: 'roce_v1' }, { type: 'roce_v2' }] }],
  });
});
