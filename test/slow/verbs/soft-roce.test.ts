import { expect, test } from 'vitest';
import { cliPath, runProgram } from '../../support/process.js';

// One boot serves all three. They use only the guest's own dummy interface: it has no network card.
const GUEST_SCRIPT = `
  "$0" --test-reporter=tap test/standard-verbs/suite.mjs rxe0 || exit
  "$0" "$1" devices --json || exit
  "$0" "$1" traffic --device rxe0 --path raw
  echo "raw traffic: status $?"`;

test("the standard-verbs suite passes on the kernel's Soft-RoCE device", async () => {
  const command = ['scripts/rxe-vm.sh', 'sh', '-c', GUEST_SCRIPT, process.execPath, cliPath];
  const { status, stdout, stderr } = await runProgram(command, { timeoutMs: 580_000 });
  expect(status, stdout + stderr).toBe(0);
  expect(Number(/^# pass (\d+)/m.exec(stdout)?.[1])).toBeGreaterThan(80);

  const devices = stdout
    .split('\n')
    .filter((line) => line.startsWith('{"name"'))
    .map((line) => JSON.parse(line));
  expect(devices[0]).toMatchObject({ name: 'rxe0', simulated: false, rawWqe: false });
  expect(devices[1]).toMatchObject({ name: 'mlx5_soft0', simulated: true, rawWqe: true });

  expect(stdout).toContain('raw traffic: status 3');
  expect(stderr).toContain('not supported: raw WQEs need an mlx5 device');
});
