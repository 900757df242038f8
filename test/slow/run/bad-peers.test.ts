import { expect, test } from 'vitest';
import { uniqueName } from '../../../src/run/environment.js';
import { connectedPair, Host, start } from '../../run/support.js';
import { buildProgram, sanitizerEnv } from '../../support/native.js';
import { mustRun } from '../../support/process.js';

const LINK_SOURCES = [
  'fabric/channel',
  'fabric/ring',
  'fabric/local_socket',
  'core/descriptor',
  'core/guard',
  'core/signals',
];
const ROGUE = {
  lid: 1,
  qpn: 1,
  psn: 0,
  mtu: 4096,
  transport: 'rc',
  buffer: { address: '0x1000', length: 1024, rkey: 1 },
};
const ROGUES_MARK = 0xee;
const NOBODY = '65534';
const SIBLINGS = 199;

/** An endpoint that is connected to the rogue, and the command that starts the rogue on it. */
async function target(env?: Record<string, string>) {
  const program = await buildProgram([
    'test/run/programs/rogue.cpp',
    ...LINK_SOURCES.map((name) => `native/nic/${name}.cpp`),
  ]);
  const fabric = uniqueName();
  // The rogue is node 1, which one process in some thousands gets for itself.
  for (;;) {
    const host = new Host(fabric, env);
    const endpoint = await host.endpoint();
    const { lid, qpn, buffer } = endpoint.details;
    if (lid === ROGUE.lid) {
      await host.kill();
      continue;
    }
    await endpoint.call('connect', ROGUE);
    const rogue = (mode: string) => [program, mode, fabric, ...[lid, qpn, buffer.rkey, buffer.address].map(String)];
    return { fabric, host, endpoint, rogue };
  }
}

test('another user cannot join', async () => {
  expect(process.getuid?.(), 'this test changes user, so it needs root').toBe(0);
  const { endpoint, rogue } = await target();
  expect((await mustRun([...rogue('write'), NOBODY])).stdout).toBe('hung up on\n');
  expect(await endpoint.call('distinctBytes')).toEqual([0]);
  expect((await mustRun(rogue('write'))).stdout).toBe('answered\n');
  expect(await endpoint.call('distinctBytes')).toEqual([ROGUES_MARK, 0]);

  // Nor is another user's listener ever called.
  await start([...rogue('answer'), NOBODY]).printed(/listening/);
  await endpoint.call('post', { op: 'read' });
  expect(await endpoint.call('next')).toBe('retry_exc_err');
});

test('garbage from a peer harms nothing else, under AddressSanitizer', async () => {
  const { fabric, host, endpoint, rogue } = await target(await sanitizerEnv('address'));
  await endpoint.call('addSiblings', SIBLINGS, ROGUE);
  const { client, server } = await connectedPair(new Host(fabric), host);

  await start(rogue('answer')).printed(/listening/);
  await endpoint.call('post', { op: 'read' });
  expect(await endpoint.call('next')).toBe('bad_resp_err');

  await mustRun(rogue('garbage'));
  // The garbage got as far as the responders.
  expect(await host.call('stoppedSiblings')).toBeGreaterThan(SIBLINGS / 2);
  expect(await server.call('distinctBytes')).toEqual([0]);
  await client.call('fill', 7);
  await client.call('post', { op: 'write' });
  expect(await client.call('next')).toBe('success');
  expect(await server.call('distinctBytes')).toEqual([7]);
});
