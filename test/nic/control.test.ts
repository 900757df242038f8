import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test } from 'vitest';
import { EnvironmentError } from '../../src/base/errors.js';
import { openDevice, softwareNic } from '../../src/verbs/index.js';
import type { NicMode } from '../../src/verbs/software-nic.js';
import { runNode, scratchFolder } from '../support/process.js';

afterEach(() => softwareNic.setMode('thread'));

test('work posted while stepped waits, and runs when the thread takes over', async () => {
  using device = openDevice();
  const { client } = device.loopback();
  softwareNic.setMode('stepped');
  expect(softwareNic.mode()).toBe('stepped');
  client.qp.post([{ op: 'write', data: [client.mr], remote: client.remote, signaled: true }]);
  await new Promise((resolve) => setTimeout(resolve, 30));
  expect(client.cq.poll()).toBeUndefined();
  softwareNic.setMode('thread');
  expect((await client.cq.next()).status).toBe('success');
});

test('bad settings are refused and change nothing', () => {
  expect(() => softwareNic.setMode('manual' as NicMode)).toThrow(/"thread" or "stepped"/);
  expect(softwareNic.mode()).toBe('thread');
  expect(() => softwareNic.writePcap('a\0b')).toThrow(TypeError);
  const missing = join(scratchFolder(), 'missing', 'frames.pcap');
  expect(() => softwareNic.writePcap(missing)).toThrow(EnvironmentError);
  expect(() => softwareNic.writePcap(missing)).toThrow(/frames\.pcap.*no such file/);
});

test('a pcap file is valid from the start', () => {
  const path = join(scratchFolder(), 'frames.pcap');
  softwareNic.writePcap(path);
  softwareNic.writePcap();
  expect(readFileSync(path).length).toBe(24);
});

test('a ninth card is refused', async () => {
  const program = `
    import { openDevice } from 'wqekit';
    for (let card = 0; card < 9; card++) {
      openDevice('mlx5_soft' + card).close();
      console.log(card);
    }`;
  const { stdout, stderr } = await runNode(['--input-type=module', '-e', program]);
  expect(stdout.trim().split('\n')).toHaveLength(8);
  expect(stderr).toContain('at most 8 software cards');
});

test('WebAssembly traps still work once the guard has taken over SIGSEGV', async () => {
  // A module with one page of memory, whose function f loads from the address that it is given.
  const module = '0061736d0100000001060160017f017f030201000503010001070501016600000a0901070020002802000b';
  const program = `
    import { openDevice } from 'wqekit';
    openDevice().close();
    const { instance } = await WebAssembly.instantiate(Buffer.from('${module}', 'hex'));
    try { instance.exports.f(1 << 20); } catch (error) { console.log(error.message); }`;
  expect((await runNode(['--input-type=module', '-e', program])).stdout).toContain('memory access out of bounds');
});
