// The vendor errors are those of enum efa_io_comp_status, which libefa passes on unchanged.
import { expect, test } from 'vitest';
import { type Loopback, type OrdinaryRequest, softwareNic } from '../../src/index.js';
import { mustRun } from '../support/process.js';
import { contents, outcome, pair, payload, pollAll, stepByHand } from './pairs.js';

const send = ({ client }: Loopback) => ({ op: 'send', data: [client.mr.range(0, 64)], route: client.route }) as const;
const read = (both: Loopback) => ({ ...send(both), op: 'read', remote: both.client.remote }) as const;
const rerouted = (both: Loopback, change: object) => ({ ...send(both), route: { ...both.client.route, ...change } });
const strangerAh = ({ client }: Loopback) => client.pd.createAh({ gid: 'fe80::1' });

function sendToBadReceive(both: Loopback) {
  both.server.postRecv([both.client.mr]);
  return send(both);
}

function readFromForgetfulPeer(both: Loopback) {
  const { pd, details } = both.server;
  const forgetful = pd.device.createEndpoint();
  forgetful.qp.connect();
  return {
    ...read(both),
    remote: forgetful.mr,
    route: { ...both.client.route, remoteQpn: forgetful.qp.number, qkey: details.qkey },
  };
}

const FAULTS: [string, (both: Loopback) => OrdinaryRequest, number, RegExp][] = [
  ["another domain's address handle", (both) => rerouted(both, { ah: both.server.route?.ah }), 4, /protection domain/],
  ['a bad lkey', (both) => ({ ...send(both), data: [both.server.mr.range(0, 64)] }), 5, /lkey/],
  ['a send longer than a packet', (both) => ({ ...send(both), data: [both.client.mr] }), 6, /maxMessageSize/],
  ['a bad rkey', (both) => ({ ...read(both), remote: { ...both.client.remote, rkey: 1 } }), 7, /rkey/],
  ['a missing queue pair', (both) => rerouted(both, { remoteQpn: 0xfff0 }), 9, /no ready queue pair/],
  ['a wrong qkey', (both) => rerouted(both, { qkey: 1 }), 9, /qkey/],
  ['no receive', send, 10, /no receive posted/],
  ['a receive with a bad lkey', sendToBadReceive, 12, /could not use its receive/],
  ['a GID that nobody has', (both) => rerouted(both, { ah: strangerAh(both) }), 15, /ever answered/],
  ['a read from a peer with no address handle for us', readFromForgetfulPeer, 14, /no address handle/],
];

test.each(FAULTS)('%s fails that request alone', async (_, build, vendorError, message) => {
  stepByHand();
  const both = pair({ operations: ['send', 'read'], rnrRetry: 1, bufferSize: 9000 });
  const { client, server } = both;
  server.mr.bytes.set(payload(64));
  client.qp.post([
    { ...build(both), id: 1 },
    { ...read(both), id: 2 },
  ]);
  softwareNic.step({ exhaustRetries: true });
  await expect(client.cq.next()).rejects.toMatchObject({
    completion: { id: 1, vendorError },
    message: expect.stringMatching(message),
  });
  expect(await client.cq.next()).toMatchObject({ id: 2 });
  expect(contents(client, 0, 64)).toEqual(payload(64));
  expect([client.qp.state, server.qp.state]).toEqual(['rts', 'rts']);
});

// efa_io_defs.h keeps 13 for a peer that "was previously responsive", and has 15 for one that never was.
test('a peer that has answered before fails differently when it is cut off', async () => {
  const env = { WQEKIT_NIC_FABRIC: `efa-silence-${process.pid}` };
  const peer = `import('wqekit').then(({ openDevice }) => {
    const server = openDevice('efa_soft0').createEndpoint();
    server.qp.connect();
    server.postRecv([server.mr]);
    process.on('message', () => {}).send(server.details);
  })`;
  const program = `
    import { spawn } from 'node:child_process';
    import { once } from 'node:events';
    import { openDevice } from 'wqekit';
    const client = openDevice('efa_soft0').createEndpoint({ signalAll: true });
    const child = spawn(process.execPath, ['-e', ${JSON.stringify(peer)}], { stdio: ['ignore', 1, 2, 'ipc'] });
    client.connect((await once(child, 'message'))[0]);
    const send = () => {
      client.qp.postSend([client.mr.range(0, 8)], { route: client.route });
      return client.cq.next({ timeout: 30000 }).catch((error) => error.completion);
    };
    const first = await send();
    child.kill('SIGKILL');
    await once(child, 'exit');
    console.log(first.vendorError, (await send()).vendorError);`;
  const { stdout } = await mustRun([process.execPath, '--input-type=module', '-e', program], { env });
  expect(stdout).toBe('0 13\n');
});

test('a short receive fails on both sides, and nothing is written past it', async () => {
  const both = pair();
  const { client, server } = both;
  client.mr.bytes.fill(1);
  server.postRecv([server.mr.range(0, 63)]);
  client.qp.post([send(both)]);
  expect(await outcome(client.cq)).toMatchObject({ status: 'rem_inv_req_err', vendorError: 11 });
  expect(await outcome(server.cq)).toMatchObject({ status: 'loc_len_err', vendorError: 6 });
  expect(server.mr.bytes[63]).toBe(0);
});

test('by default a send waits for its receive', () => {
  stepByHand();
  const both = pair();
  both.client.qp.post([send(both)]);
  for (let retry = 0; retry < 20; retry++) expect(softwareNic.step()).toBe(0);
  both.server.postRecv();
  softwareNic.step();
  expect(both.client.cq.poll()?.status).toBe('success');
});

test('a full completion queue is an error, and keeps what it holds', () => {
  stepByHand();
  const both = pair({ cqSize: 2, server: { cqSize: 8 } });
  const { client, server } = both;
  for (const id of [1, 2, 3]) {
    server.postRecv();
    client.qp.post([{ ...send(both), id }]);
  }
  softwareNic.step();
  expect(client.qp.device.pollEvent()).toMatchObject({ type: 'cq_err' });
  expect(pollAll(client.cq).map(({ id }) => id)).toEqual([1, 2]);
  expect(client.qp.state).toBe('error');
});
