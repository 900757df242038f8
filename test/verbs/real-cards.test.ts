// Cards and hosts that refuse what the software NIC normally allows, as Linux's mlx5 driver and rdma-core describe them.
import { describe, expect, onTestFinished, test } from 'vitest';
import { type Endpoint, openDevice, runTraffic, softwareNic, wqe } from '../../src/index.js';
import { eventType } from '../../src/verbs/async-event.js';
import { addon } from '../../src/verbs/native/addon.js';
import { runCli } from '../support/process.js';
import { payload, statuses } from './support.js';

const names = new Map<string, string>();

/** A card keeps the quirks that were set when it was first opened. */
function cardWith(quirk: string) {
  const name = names.get(quirk) ?? `mlx5_soft${names.size + 1}`;
  names.set(quirk, name);
  softwareNic.configure('quirks', '');
  openDevice().close();
  softwareNic.configure('quirks', quirk);
  softwareNic.setMode('stepped');
  const device = openDevice(name);
  onTestFinished(() => device.close());
  return device;
}

test('an unknown quirk is refused', () => {
  expect(() => softwareNic.configure('quirks', 'no-roce,no-such')).toThrow('invalid argument');
});

describe('a card whose RoCE is off', () => {
  test('has no GIDs, and carries raw Ethernet', async () => {
    const device = cardWith('no-roce');
    expect(() => addon().queryGids(device.handle, 0)).toThrow('EINVAL');
    expect(device.queryGids()).toEqual([]);
    softwareNic.setMode('thread');
    const report = await runTraffic({ device: device.name, transport: 'eth', iterations: 4 });
    expect(report).toMatchObject({ raw: 2, regular: 2, mismatches: 0, payloadsChecked: true });
  });

  test('says why it has no other transport', () => {
    expect(() => cardWith('no-roce').loopback()).toThrow('has RoCE turned off, so it carries only the eth transport');
  });

  test('is listed by `wqekit devices`', async () => {
    const { stdout } = await runCli(['devices', '--json'], { env: { WQEKIT_NIC_QUIRKS: 'no-roce' } });
    expect(JSON.parse(stdout.split('\n')[0])).toMatchObject({ name: 'mlx5_soft0', ports: [{ gidCount: 0, gids: [] }] });
  });
});

describe('a raw memcpy', () => {
  const copyOn = ({ qp, pd, mr }: Endpoint) => {
    const scratch = pd.allocMr(128);
    const status = scratch.range(Number(-scratch.address & 63n), 64);
    mr.bytes.set(payload(8));
    return wqe.memcpy({ qpn: qp.number, signaled: true, source: mr, destination: mr.range(8), length: 8, status });
  };

  test.each(['no-memcpy', 'memcpy-per-qp'])('is refused where the card would fail it: %s', (quirk) => {
    const { client } = cardWith(quirk).loopback();
    expect(() => client.qp.postRaw(copyOn(client))).toThrow('this queue pair cannot copy');
    client.qp.postRaw(copyOn(client), { validate: false });
    expect(statuses(client.cq)).toEqual(['loc_qp_op_err']);
  });

  test('runs on a queue pair that asked for it, also after a reset', () => {
    const pair = cardWith('memcpy-per-qp').loopback({ operations: ['memcpy'] });
    const { qp, cq, mr } = pair.client;
    pair.reset();
    qp.postRaw(copyOn(pair.client));
    expect(statuses(cq)).toEqual(['success']);
    expect(mr.bytes.subarray(8, 16)).toEqual(payload(8));
  });
});

test('a DC target that cannot be queried has a state, and its refusals keep their cause', () => {
  const device = cardWith('dct-queries');
  const pd = device.allocPd();
  const qp = pd.createQp({ transport: 'dct', sendCq: device.createCq(), srq: pd.createSrq() });
  expect(() => addon().queryQp(qp.handle, 1)).toThrow('EINVAL');
  expect(qp.state).toBe('reset');
  expect(() => qp.modify({ state: 'init' })).toThrow(/ibv_modify_qp.*missing: pkeyIndex, port, access/);
  qp.connect();
  expect(qp.query()).toMatchObject({ state: 'rtr', port: 1 });
});

test('a region that was pinned for reading can be made writable', () => {
  const { client, server } = cardWith('read-only-pins').loopback({ server: { bufferAccess: ['remoteRead'] } });
  expect(() => addon().reregisterMr(server.mr.handle, { access: 1 })).toThrow('EACCES');
  server.mr.reregister({ access: ['localWrite', 'remoteWrite'] });
  client.qp.post([{ op: 'write', inline: payload(4), remote: server.mr, signaled: true }]);
  expect(statuses(client.cq)).toEqual(['success']);
  expect(server.mr.bytes.subarray(0, 4)).toEqual(payload(4));
});

test.each([
  ['memlock-zero', 'EPERM'],
  ['memlock-spent', 'ENOMEM'],
])('with %s, whatever pins memory names the limit', (quirk, code) => {
  const device = cardWith(quirk);
  const pd = device.allocPd();
  const attempts = [
    () => pd.allocMr(64),
    () => pd.createSrq(),
    () => device.createCq(),
    () => device.createCq({ direct: true }),
    () => pd.createQp({ transport: 'xrc-target', xrcd: device.openXrcd() }),
  ];
  for (const attempt of attempts) expect(attempt).toThrow(new RegExp(`${code}.*ulimit -l`));
});

test('the event that rdma-core 65 added has a name', () => {
  expect(eventType(20)).toBe('device_speed_change');
});
