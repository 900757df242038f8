import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { packageRoot } from '../../../src/setup/paths.js';
import { buildProgram } from '../../support/native.js';
import { isolated, runProgram } from '../../support/process.js';

const source = 'test/slow/nic/programs/rdma_cm.cpp';
const scenarios = [...readFileSync(join(packageRoot, source), 'utf8').matchAll(/^SCENARIO\((\w+)\)/gm)];

let program: string;
beforeAll(async () => {
  const options = { withNic: true, compileFlags: ['-O0'], linkFlags: ['-lrdmacm'] };
  program = await buildProgram([source, 'test/nic/programs/harness.cpp'], options);
});

test.each(scenarios.map(([, name]) => name))('beneath librdmacm, the software NIC %s', async (name) => {
  const env = { WQEKIT_NIC_FABRIC: 'rdma-cm', IS_ROOT: process.getuid?.() === 0 ? 'yes' : undefined };
  const { status, signal, stderr } = await runProgram(isolated([program, name]), { env });
  expect({ status, signal }, stderr).toEqual({ status: 0, signal: null });
});
