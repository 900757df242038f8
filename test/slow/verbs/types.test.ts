import { expect, test } from 'vitest';
import { runProgram } from '../../support/process.js';

test.each(['test/verbs/programs/strictly-typed.ts', 'examples/encoders/encoder.ts', 'examples/traffic.test.ts'])(
  '%s compiles under the strictest options',
  async (file) => {
    const strict = ['--strict', '--exactOptionalPropertyTypes', '--noUncheckedIndexedAccess', '--skipLibCheck'];
    const flags = ['--ignoreConfig', '--noEmit', '--target', 'es2022', '--module', 'nodenext', ...strict];
    expect(await runProgram(['npx', 'tsc', ...flags, file])).toMatchObject({ status: 0, stdout: '' });
  },
);
