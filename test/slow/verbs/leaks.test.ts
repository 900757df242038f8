import { createRequire } from 'node:module';
import { expect, test } from 'vitest';
import { buildProgram } from '../../support/native.js';
import { mustRun } from '../../support/process.js';

const ROUNDS = 10_000;

// The smallest block that malloc gives is 32 bytes, so one lost in each round is over this.
const NOISE_BYTES = 24 * ROUNDS;

test('ten thousand rounds of creating and closing every kind of object leak nothing', async () => {
  const headers: string = createRequire(import.meta.url)('node-api-headers').include_dir;
  const heapAddon = await buildProgram(['test/verbs/programs/heap.c'], {
    compileFlags: ['-fPIC', '-I', headers],
    linkFlags: ['-shared'],
  });
  // The optimising compiler's own allocations would drown what we look for.
  const node = [process.execPath, '--expose-gc', '--no-opt'];
  const { stdout } = await mustRun([...node, 'test/verbs/programs/churn.mjs', heapAddon, `${ROUNDS}`], {
    timeoutMs: 500_000,
  });
  const { before, after } = JSON.parse(stdout);

  for (const count of ['descriptors', 'threads', 'objects', 'sandboxBytes'])
    expect(after[count], count).toBe(before[count]);
  expect(after.mappings - before.mappings, stdout).toBeLessThan(50);
  expect(after.mallocBytes - before.mallocBytes, stdout).toBeLessThan(NOISE_BYTES);
  expect(after.javaScriptBytes - before.javaScriptBytes, stdout).toBeLessThan(NOISE_BYTES);
});
