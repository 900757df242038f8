import { describe, expect, test } from 'vitest';
import { rdmaCore65Env, sanitizerEnv } from '../../support/native.js';
import { runNode } from '../../support/process.js';

const PROGRAMS = ['examples/direct.mjs', 'test/direct/workers.mjs', 'test/direct/abandon.mjs'];

describe.each([
  ['under AddressSanitizer', () => sanitizerEnv('address')],
  ['on rdma-core 65', rdmaCore65Env],
])('%s', (_, environment) => {
  test.each(PROGRAMS)('%s passes', { timeout: 600_000 }, async (program) => {
    expect(await runNode(['--expose-gc', program], { env: await environment() })).toMatchObject({
      status: 0,
      stderr: '',
    });
  });
});
