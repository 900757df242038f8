import { expect, test } from 'vitest';
import { totalsOf } from '../../run/support.js';
import { cliPath, isolated, jsonLines, mustRun, runProgram } from '../../support/process.js';

const ROUNDS = 64;
const env = { WQEKIT_TOKEN: 'a token for tests', NODE: process.execPath, CLI: cliPath };

/** A shell's line that runs both sides. `shared` goes to both, and `own` to the connector. */
function bothSides(shared: string, own: string): string {
  const traffic = `"$NODE" "$CLI" traffic --json --timeout 60000 ${shared}`;
  return `{ ${traffic} --listen & ${traffic} --connect 127.0.0.1 --iterations ${ROUNDS} ${own} && wait $!; }`;
}

test.each([
  ['', '--op send-imm --transport uc --size 100000'],
  ['--port 2', '--op send --transport ud'],
  ['--srq --events', '--op write-imm --size 300000'],
  ['', '--op read --path direct --size 70000'],
  ['', '--op fetch-add --transport xrc'],
  ['', '--op write --transport dci --size 70000'],
  ['', '--op masked-compare-swap --path raw'],
  ['', '--op send-inval'],
  ['', '--op bind'],
  ['', '--op key-interleaved'],
])('two processes under --check: %s %s', async (shared, own) => {
  const command = [process.execPath, cliPath, 'run', '--check', 'sh', '-c', bothSides(shared, own)];
  const { stdout, stderr } = await mustRun(isolated(command), { env });
  const reports = jsonLines(stdout);
  expect(reports).toMatchObject(Array(2).fill({ iterations: ROUNDS, mismatches: 0, payloadsChecked: true }));
  const { wqes, ...totals } = totalsOf(stderr);
  expect(totals, stderr).toEqual({ processes: 2, errors: 0, warnings: 0 });
  expect(wqes).toBeGreaterThanOrEqual(ROUNDS);
});

test.each(['--op send --reorder 3', '--op read --size 200000', '--transport ud'])(
  'two processes on EFA: %s',
  async (own) => {
    const { stdout } = await mustRun(isolated(['sh', '-c', bothSides('--device efa_soft0', own)]), { env });
    expect(jsonLines(stdout)).toMatchObject(Array(2).fill({ device: 'efa_soft0', regular: ROUNDS, mismatches: 0 }));
  },
);

test('a connector that finds no listener says so', async () => {
  const command = [process.execPath, cliPath, 'traffic', '--connect', '127.0.0.1', '--timeout', '1000'];
  const { status, stderr } = await runProgram(isolated(command), { env });
  expect(stderr).toContain('cannot connect to 127.0.0.1:18600: nobody listens there');
  expect(status).toBe(3);
});

test("two processes on the kernel's Soft-RoCE device", async () => {
  const ops = ['send', 'read'];
  const script = ops.map((op) => bothSides('--device rxe0 --gid-index 1', `--op ${op}`)).join(' && ');
  const guest = { ...env, RXE_VM_ENV: Object.keys(env).join(' '), RXE_VM_CPUS: '2' };
  const { stdout } = await mustRun(['scripts/rxe-vm.sh', 'sh', '-c', script], { env: guest, timeoutMs: 580_000 });
  const sound = { device: 'rxe0', simulated: false, raw: 0, regular: ROUNDS, mismatches: 0, payloadsChecked: true };
  expect(jsonLines(stdout)).toMatchObject(ops.flatMap((op) => Array(2).fill({ ...sound, op })));
});
