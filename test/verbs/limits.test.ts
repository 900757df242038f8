import { expect, test } from 'vitest';
import { runProgram } from '../support/process.js';

test.each([100, 101, 102, 103])(
  'with %i descriptors, opening devices ends in an error that names the limit',
  async (limit) => {
    const script = `
    import { openDevice } from 'wqekit';
    const kept = [];
    try { for (;;) kept.push(openDevice()); } catch (error) { console.log(error.message); }`;
    const command = [
      'bash',
      '-c',
      `ulimit -n ${limit} && exec "$@"`,
      'bash',
      process.execPath,
      '--input-type=module',
      '-e',
      script,
    ];
    expect(await runProgram(command)).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/too many open files/i),
    });
  },
);
