import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { uniqueName } from '../../../src/run/environment.js';
import { faultsSetting, parseFaults } from '../../../src/run/faults.js';
import { buildCases, connectedPair, Host } from '../../run/support.js';
import { runCli } from '../../support/process.js';

// All retries together take about 2 ms.
const IMPATIENT = { ackTimeout: 8, retryCount: 1 };
const socketsOf = (fabric: string) => readFileSync('/proc/net/unix', 'utf8').split(`@wqekit/${fabric}/`).length - 1;

function twoHosts() {
  const fabric = uniqueName();
  return { fabric, near: new Host(fabric), far: new Host(fabric) };
}

test('messages far larger than the link holds arrive whole, and errors come back', async () => {
  const { near, far } = twoHosts();
  const { client, server } = await connectedPair(near, far, { bufferSize: 3_000_001 });
  expect(client.details.lid).not.toBe(server.details.lid);
  for (const [value, op] of ['write', 'send', 'read'].entries()) {
    const [from, to] = op === 'read' ? [server, client] : [client, server];
    await from.call('fill', value + 1);
    if (op === 'send') await server.call('receive', 3_000_001);
    await client.call('post', { op });
    expect(await client.call('next')).toBe('success');
    expect(await to.call('distinctBytes')).toEqual([value + 1]);
  }
  await client.call('post', { op: 'write', rkey: 0xbad }, { op: 'write' });
  expect([await client.call('next'), await client.call('next')]).toEqual(['rem_access_err', 'wr_flush_err']);

  const short = await connectedPair(near, far);
  await short.server.call('receive', 10);
  await short.client.call('post', { op: 'send' });
  expect([await short.client.call('next'), await short.server.call('next')]).toEqual([
    'rem_inv_req_err',
    'loc_len_err',
  ]);
});

test('a receiver that is not ready holds up what follows, or uses up the retries', async () => {
  const { near, far } = twoHosts();
  const { client, server } = await connectedPair(near, far);
  await client.call('fill', 7);
  await client.call('post', { op: 'send' }, { op: 'write' });
  await sleep(50);
  expect(await client.call('poll')).toBeUndefined();
  expect(await server.call('distinctBytes')).toEqual([0]);
  await server.call('receive', 1024);
  expect([await client.call('next'), await client.call('next')]).toEqual(['success', 'success']);

  const limited = await connectedPair(near, far, { rnrRetry: 2 });
  await limited.client.call('post', { op: 'send' });
  expect(await limited.client.call('next')).toBe('rnr_retry_exc_err');
});

test('a stopped peer is waited for, a killed one is not, and neither leaves a socket', async () => {
  const { fabric, near, far } = twoHosts();
  const { client } = await connectedPair(near, far, { ...IMPATIENT, bufferSize: 2_000_000 });
  const idle = await connectedPair(near, far, IMPATIENT);
  const stop = async () => {
    far.child.kill('SIGSTOP');
    await expect.poll(() => readFileSync(`/proc/${far.child.pid}/stat`, 'utf8'), { timeout: 30_000 }).toContain(') T ');
  };
  await stop();
  await client.call('post', { op: 'write' });
  await sleep(200);
  far.child.kill('SIGCONT');
  expect(await client.call('next')).toBe('success');

  await stop();
  await client.call('post', { op: 'write' }, { op: 'read' });
  await far.kill();
  expect([await client.call('next'), await client.call('next')]).toEqual(['retry_exc_err', 'wr_flush_err']);
  await idle.client.call('post', { op: 'write' });
  expect(await idle.client.call('next')).toBe('retry_exc_err');

  expect(socketsOf(fabric)).toBeGreaterThan(0);
  await near.kill();
  expect(socketsOf(fabric)).toBe(0);
});

test('processes on different fabrics do not reach each other', async () => {
  const { client, server } = await connectedPair(new Host(uniqueName()), new Host(uniqueName()), IMPATIENT);
  await client.call('fill', 7);
  await client.call('post', { op: 'write' });
  expect(await client.call('next')).toBe('retry_exc_err');
  expect(await server.call('distinctBytes')).toEqual([0]);
});

test('a process whose link is cut is out of reach both ways', async () => {
  const fabric = uniqueName();
  const cutOff = new Host(fabric, { WQEKIT_NIC_FAULTS: faultsSetting(parseFaults(['cut:at=2']), 1) });
  const { client, server } = await connectedPair(cutOff, new Host(fabric), IMPATIENT);
  const inbound = await connectedPair(new Host(fabric), cutOff, IMPATIENT);
  const statuses = [];
  for (const sender of [client, server, inbound.client, client, inbound.client]) {
    await sender.call('post', { op: 'write' });
    statuses.push(await sender.call('next'));
  }
  expect(statuses).toEqual(['success', 'success', 'success', 'retry_exc_err', 'retry_exc_err']);
});

test('each run has a fabric of its own, unless it names one', async () => {
  const runs = [[], [], ['--fabric', 'a b/c'], ['--fabric', 'a b/c'], ['--fabric', 'other']];
  const results = await Promise.all(runs.map((flags) => runCli(['run', ...flags, 'printenv', 'WQEKIT_NIC_FABRIC'])));
  const names = results.map(({ stdout }) => stdout);
  expect(names[2]).toBe(names[3]);
  expect(new Set(names).size).toBe(4);
});

test("a dead peer's forked child does not make it look alive", async () => {
  const result = await runCli(['run', await buildCases(), 'outlive-peer']);
  expect(result).toMatchObject({ status: 0, stdout: 'transport retry counter exceeded\n' });
});

test('a raw Ethernet frame reaches the flow of another process', async () => {
  const result = await runCli(['run', await buildCases(), 'send-frame']);
  expect(result).toMatchObject({ status: 0, stdout: '100 bytes came, right\n' });
});
