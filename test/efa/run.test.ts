import { beforeAll, expect, test } from 'vitest';
import { buildProgram } from '../support/native.js';
import { mustRun, runCli } from '../support/process.js';

let program: string;

beforeAll(async () => {
  program = await buildProgram(['test/efa/two-processes.c'], { linkFlags: ['-lefa'] });
});

const run = (flags: string[], env = {}) => runCli(['run', '--device', 'efa', ...flags, '--', program], { env });

test("someone else's program sends and reads between two processes", async () => {
  expect(await run([])).toMatchObject({ status: 0, stdout: '64 messages, 0 out of place\n' });
});

test('--reorder shows that it relies on order', async () => {
  const stdout = expect.stringMatching(/^64 messages, [1-9]\d* out of place\n$/);
  expect(await run(['--reorder', '1'])).toMatchObject({ status: 1, stdout });
});

test('a seed that cannot be read is not taken for no seed', async () => {
  const { status, stderr } = await run([], { WQEKIT_NIC_REORDER: 'yes' });
  expect(status).not.toBe(0);
  expect(stderr).toContain('WQEKIT_NIC_REORDER must be a seed');
});

test('a send to a process that has ended fails, and the queue pair stays ready', async () => {
  const endpoint = "(await import('wqekit')).openDevice('efa_soft0').createEndpoint({ signalAll: true })";
  const env = { WQEKIT_NIC_FABRIC: `efa-test-${process.pid}` };
  const node = async (code: string) =>
    JSON.parse((await mustRun([process.execPath, '--input-type=module', '-e', code], { env })).stdout);
  const gone = await node(`console.log(JSON.stringify(${endpoint}.details))`);
  const outcome = await node(`
    const client = ${endpoint};
    client.connect(${JSON.stringify(gone)});
    client.qp.postSend([client.mr], { route: client.route });
    const { completion } = await client.cq.next({ timeout: 30000 }).catch((error) => error);
    console.log(JSON.stringify({ ...completion, state: client.qp.state }));`);
  expect(outcome).toMatchObject({ status: 'resp_timeout_err', vendorError: 15, state: 'rts' });
});
