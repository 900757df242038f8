// Clusters often limit a job's address space to less than Node reserves for a WebAssembly memory.
import { expect, test } from 'vitest';
import { cliPath, runProgram } from '../support/process.js';

const underLimit = (args: string[], options?) =>
  runProgram(['bash', '-c', 'ulimit -v 6000000 && exec "$@"', 'bash', process.execPath, ...args], options);
const BUILD = `import { wqe } from 'wqekit/wqe'; console.log(wqe.nop({ qpn: 1 }).hex)`;

test('the command works under ulimit -v, with its input and its exit status', async () => {
  const { stdout, status } = await underLimit([cliPath, 'check'], { input: '0000000a 0001a400 00000008 00000000' });
  expect({ stdout, status }).toEqual({ stdout: expect.stringContaining('ds-zero'), status: 1 });
});

test('the library names the limit, and works with the flag that it advises', async () => {
  const { stderr } = await underLimit(['--input-type=module', '-e', BUILD]);
  const [, flag] = /EnvironmentError: .*ulimit -v.*NODE_OPTIONS=(\S+)/.exec(stderr) ?? [];
  expect(await underLimit([flag, '--input-type=module', '-e', BUILD])).toMatchObject({
    stdout: '00000000000001010000000000000000\n',
  });
});
