import { beforeAll, describe, expect, test } from 'vitest';
import { totalsOf } from '../../run/support.js';
import { buildProgram, rdmaCore65Env } from '../../support/native.js';
import { mustRun, runCli } from '../../support/process.js';

const MESSAGES = 160;
const clients = [
  'nvshmem',
  'gpunetio',
  'gpunetio_collapsed',
  'gpunetio_blueflame',
  'ucx_gdaki',
  'mooncake',
  'rocshmem',
  'pyverbs',
];

let program: string;
beforeAll(async () => {
  const sources = ['test/slow/devx/clients.cpp', 'test/nic/programs/harness.cpp'];
  program = await buildProgram(sources, { withNic: true, compileFlags: ['-O0'] });
});

async function expectSilence(flags: string[], client: string, env?: Record<string, string>) {
  const { status, stderr } = await runCli(['run', '--check', ...flags, program, client], { env });
  expect({ status, ...totalsOf(stderr) }, stderr).toMatchObject({ status: 0, wqes: MESSAGES, errors: 0, warnings: 0 });
}

describe.each(clients)('ringing and polling as %s does', (client) => {
  test('works with no checker', () => mustRun([program, client]));

  // Only rdma-core 45 and later have dedicated UARs.
  test('is silent on rdma-core 65', () => expectSilence([], client, rdmaCore65Env()));

  // As under a debugger, where doorbells are found by polling.
  test('is silent with no trap', () => expectSilence([], client, { WQEKIT_NIC_TRAP: 'off' }));

  test('is silent under the hostile schedule', () => expectSilence(['--schedule', 'hostile'], client));
});
