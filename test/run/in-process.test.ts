import { afterEach, expect, test } from 'vitest';
import { checkSoftwareNic, type NicCheck, openDevice, softwareNic } from '../../src/index.js';

const rulesOf = (check: NicCheck) => check.take().map(({ rule }) => rule);

afterEach(() => softwareNic.setMode('thread'));

test.each([false, true])('a source that changes in flight is found, with direct: %s', async (direct) => {
  using check = checkSoftwareNic();
  using device = openDevice('mlx5_soft0');
  const { client, server } = device.loopback({ direct });
  const write = { op: 'write', data: [client.mr.range(0, 64)], remote: server.mr.range(0), signaled: true } as const;

  client.qp.post([write]);
  await client.cq.next();
  client.mr.bytes[0] = 1;
  expect(check.take()).toEqual([]);

  // Not signalled, so that no completion can exist yet, however long this test takes between its posts.
  client.qp.post([{ ...write, signaled: false }]);
  client.mr.bytes[0] = 2;
  client.qp.post([write]);
  await client.cq.next();
  expect(check.take()).toMatchObject([{ rule: 'source-changed', severity: 'error', qpn: client.qp.number, index: 1 }]);
  expect(check.take()).toEqual([]);
});

test('a check that starts late knows the keys and the peer, and words each finding anew', async () => {
  using device = openDevice('mlx5_soft0');
  const pairs = [device.loopback(), device.loopback()];
  using check = checkSoftwareNic();
  for (const [position, { client, server }] of pairs.entries()) {
    const remote = { ...server.mr.range(0), rkey: 0xbad00 + position };
    client.qp.post([{ op: 'write', data: [client.mr.range(0, 8)], remote }]);
  }
  expect(check.take().map(({ rule, message }) => `${rule} ${/0x\w+/.exec(message)}`)).toEqual([
    'bad-rkey 0xbad00',
    'bad-rkey 0xbad01',
  ]);
});

test('two checks each get the findings, also of a stepped device, until they are closed', () => {
  softwareNic.setMode('stepped');
  const [first, second] = [checkSoftwareNic(), checkSoftwareNic()];
  using device = openDevice('mlx5_soft0');
  const { client, server } = device.loopback();
  const both = { data: [client.mr.range(0, 64)], remote: server.mr.range(0) };
  function race() {
    client.qp.post([
      { op: 'read', ...both },
      { op: 'write', ...both, remote: server.mr.range(64), signaled: true },
    ]);
    softwareNic.step();
    client.cq.poll();
  }
  race();
  expect(rulesOf(first)).toEqual(['source-not-delivered']);
  first.close();
  race();
  expect(rulesOf(second)).toEqual(['source-not-delivered', 'source-not-delivered']);
  second.close();
  expect(() => second.take()).toThrow('the check has been closed');
});
