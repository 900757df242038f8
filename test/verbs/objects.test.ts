import { constants } from 'node:os';
import { describe, expect, onTestFinished, test } from 'vitest';
import { listDevices, openDevice, type QueuePairAttributes, softwareNic, VerbsError } from '../../src/index.js';
import { formatGid, parseGid } from '../../src/verbs/path.js';
import { runNode } from '../support/process.js';
import { completions, hex, PATHS, payload, perform, steppedDevice, steppedPair, testDevice } from './support.js';

describe('devices', () => {
  test('the default is the software NIC, with a port of each kind', () => {
    const device = testDevice();
    expect(listDevices()).toContainEqual({ name: 'mlx5_soft0', simulated: true });
    expect(device).toMatchObject({ name: 'mlx5_soft0', simulated: true, provider: 'mlx5' });
    expect(device.query()).toMatchObject({ vendorId: 0x2c9, portCount: 2, atomics: true });
    expect(device.queryPort(1)).toMatchObject({ state: 'active', linkLayer: 'infiniband', activeMtu: 4096 });
    expect(device.queryPort(2).linkLayer).toBe('ethernet');
    expect(device.queryGid(2, 1)).toMatchObject({ index: 1, type: 'roce_v2' });
    expect(() => device.queryPort(3)).toThrow(/port of mlx5_soft0 must be a whole number from 1 to 2/);
  });

  test('a missing one is an error that keeps errno and names the verb', () => {
    const expected = { verb: 'ibv_open_device', errno: constants.errno.ENODEV, code: 'ENODEV' };
    expect(() => openDevice('mlx5_99')).toThrow(VerbsError);
    expect(() => openDevice('mlx5_99')).toThrow(expect.objectContaining(expected));
    expect(() => openDevice('mlx5_99')).toThrow(/no device named "mlx5_99".*mlx5_soft0/);
  });

  test.each([
    ['fe80::1', 'fe80:0000:0000:0000:0000:0000:0000:0001'],
    ['::', '0000:0000:0000:0000:0000:0000:0000:0000'],
    ['FE80:0:0:0:1:2:3:4', 'fe80:0000:0000:0000:0001:0002:0003:0004'],
    ['::ffff:192.0.2.1', '0000:0000:0000:0000:0000:ffff:c000:0201'],
    ['192.0.2.1', '0000:0000:0000:0000:0000:ffff:c000:0201'],
  ])('the GID %s is read', (text, full) => {
    expect(formatGid(parseGid(text))).toBe(full);
  });
});

describe('connecting', () => {
  test('uses a LID on InfiniBand, a GID when asked or on RoCE, and random PSNs', () => {
    const device = testDevice();
    const pathOf = (options: object) => device.loopback(options).client.qp.query().path;
    expect(pathOf({})).toEqual({ port: 1, lid: device.queryPort(1).lid, serviceLevel: 0 });
    expect(pathOf({ gidIndex: 0 })).toMatchObject({ gid: device.queryGid(1, 0)?.gid });
    expect(pathOf({ port: 2 })).toMatchObject({ port: 2, gidIndex: 1, gid: device.queryGid(2, 1)?.gid });
    const psns = Array.from({ length: 4 }, () => device.loopback().client.qp.query().sendPsn);
    expect(new Set(psns).size).toBeGreaterThan(1);
  });

  test.each(['rc', 'uc', 'ud', 'xrc', 'dci'] as const)('%s works from details that went through JSON', (transport) => {
    const targets = { xrc: 'xrc-target', dci: 'dct' } as const;
    const client = steppedDevice().createEndpoint({ transport });
    const server = testDevice().createEndpoint({ transport: targets[transport as 'xrc'] ?? transport });
    client.connect(JSON.parse(JSON.stringify(server.details)));
    server.connect(JSON.parse(JSON.stringify(client.details)));
    server.postRecv();
    expect(perform(client, 'raw', { op: 'send', imm: 9 })).toEqual(['success']);
    expect(server.cq.poll()).toMatchObject({ status: 'success', imm: 9 });
  });

  test.each(['rc', 'xrc', 'dci'] as const)('%s recovers from an error by a reset', (transport) => {
    const { pair, client, server } = steppedPair({ transport });
    const write = { op: 'write', inline: payload(4), remote: server.mr } as const;
    for (let round = 0; round < 3; round++) {
      expect(perform(client, 'regular', { ...write, remote: { address: 8, rkey: 0xbad00 } })).toEqual([
        'rem_access_err',
      ]);
      expect(client.qp.state).toBe('error');
      pair.reset();
      expect(perform(client, 'raw', write)).toEqual(['success']);
    }
  });

  test('a queue pair takes no requests before it is connected', () => {
    const { qp, mr } = testDevice().createEndpoint();
    expect(() => qp.postSend([mr])).toThrow(/not connected/);
    expect(() => qp.postRecv([mr])).toThrow(/reset state/);
  });

  const INIT = { state: 'init', port: 2, pkeyIndex: 0, access: [] } as const;
  const RTR = { state: 'rtr', mtu: 1024, remoteQpn: 1, receivePsn: 0, maxDestRdAtomic: 1, minRnrTimer: 0 } as const;
  test.each<[QueuePairAttributes[], RegExp]>([
    [[{ state: 'rts' }], /from reset to rts: the order is reset, init, rtr, rts/],
    [[{ ...INIT, qkey: 1 }], /from reset to init: not allowed here: qkey$/],
    [[{ ...INIT, port: 3 }], /port is 3, above the device's 2$/],
    [[INIT, { state: 'rtr', mtu: 1024 }], /missing: path, remoteQpn, receivePsn, maxDestRdAtomic, minRnrTimer$/],
    [[INIT, { ...RTR, path: { port: 2, lid: 1 } }], /path.gid is missing, and port 2 needs one$/],
    [
      [INIT, { ...RTR, path: { port: 2, gid: 'fe80::1', gidIndex: 200 } }],
      /path.gidIndex is 200, where port 2 has no GID$/,
    ],
    [[{ ...INIT, retryCount: 8 }], /retryCount must be a whole number from 0 to 7/],
    [[{ stat: 'init' } as QueuePairAttributes], /attribute must be one of state, .*not "stat"$/],
  ])('a refused change of state says why: %j', (changes, message) => {
    const { qp } = testDevice().createEndpoint();
    for (const change of changes.slice(0, -1)) qp.modify(change);
    expect(() => qp.modify(changes.at(-1) ?? {})).toThrow(message);
  });
});

describe('lifetimes', () => {
  test('`using` closes an object and what was made from it, and nothing else', () => {
    const device = testDevice();
    const cq = device.createCq();
    const made = (() => {
      using pd = device.allocPd();
      return [pd, pd.allocMr(8), pd.createQp({ sendCq: cq }), pd.allocWindow(), pd.createAh({ lid: 1 })];
    })();
    expect(made.map(({ closed }) => closed)).toEqual(Array(5).fill(true));
    expect([cq.closed, device.closed]).toEqual([false, false]);
  });

  test('an endpoint closes a region that an older window is bound over', () => {
    const { client } = steppedPair({ operations: ['bindWindow'] });
    const window = client.pd.allocWindow();
    const region = client.pd.allocMr(8, { access: ['bindWindow'] });
    perform(client, 'regular', { op: 'bindWindow', window, region, access: ['remoteRead'] });
    client.close();
    expect([region.closed, window.closed]).toEqual([true, true]);
  });

  test('a region can move to another domain, which then owns it', () => {
    const { device, client, server } = steppedPair();
    const first = device.allocPd();
    const region = first.allocMr(4);
    region.reregister({ pd: server.pd });
    first.close();
    expect(perform(client, 'raw', { op: 'write', inline: payload(4), remote: region })).toEqual(['success']);
    expect(hex(region.bytes)).toBe(hex(payload(4)));
    server.pd.close();
    expect(region.closed).toBe(true);
  });
});

test('queue pairs draw from one shared receive queue in order of arrival', () => {
  const device = steppedDevice();
  const pd = device.allocPd();
  const [srq, cq, mr] = [pd.createSrq(), device.createCq(), pd.allocMr(2)];
  for (const id of [0, 1]) srq.postRecv([mr.range(0, 0), mr.range(id, 1)], { id });
  const numbers = [10, 20].map((value) => {
    const qp = pd.createQp({ sendCq: cq, srq });
    qp.connect(qp.address());
    qp.postSend([], { inline: Uint8Array.of(value) });
    softwareNic.step();
    return qp.number;
  });
  expect(completions(cq).map(({ id, qpn }) => [id, qpn])).toEqual([...numbers.entries()]);
  expect([...mr.bytes]).toEqual([10, 20]);
});

test.each(PATHS)('a %s interleaved key with skips is a remote target', (path) => {
  const { client, server } = steppedPair({ operations: ['write', 'keyInterleaved'] });
  const key = server.pd.createIndirectKey();
  const entries = [
    { ...server.mr.range(0, 2), skip: 1 },
    { ...server.mr.range(8, 1), skip: 2 },
  ];
  const access = ['localWrite', 'remoteWrite'] as const;
  expect(perform(server, path, { op: 'keyInterleaved', key, entries, repeat: 2, access })).toEqual(['success']);
  const inline = Uint8Array.of(1, 2, 3, 4, 5, 6);
  expect(perform(client, path, { op: 'write', inline, remote: key.range(0, 6) })).toEqual(['success']);
  expect([...server.mr.bytes.subarray(0, 12)]).toEqual([1, 2, 0, 4, 5, 0, 0, 0, 3, 0, 0, 6]);
});

describe('raw Ethernet', () => {
  function ethernet() {
    const { client } = steppedPair({ transport: 'eth', port: 2, operations: ['send', 'tso'], maxTsoHeader: 64 });
    softwareNic.captureFrames(true);
    onTestFinished(() => softwareNic.captureFrames(false));
    return client;
  }

  test.each(PATHS)('a %s send puts its buffers or its inline bytes on the wire', (path) => {
    const client = ethernet();
    client.mr.bytes.set(payload(60));
    perform(client, path, { op: 'send', data: [client.mr.range(0, 10), client.mr.range(10, 50)] });
    perform(client, path, { op: 'send', inline: payload(60, 1) });
    expect(softwareNic.takeFrames().map(hex)).toEqual([hex(payload(60)), hex(payload(60, 1))]);
  });

  test('what libmlx5 would mishandle is refused', () => {
    const { qp, mr } = ethernet();
    const tso = (length: number) => ({ op: 'tso', header: new Uint8Array(length), mss: 100, data: [mr] }) as const;
    expect(() => qp.post([tso(13)])).toThrow(/at least 14 bytes/);
    expect(() => qp.post([tso(65)])).toThrow(/raise maxTsoHeader/);
    expect(() => qp.postSend([{ address: 8n, length: 60, lkey: mr.lkey }])).toThrow(/host memory/);
    expect(qp.outstanding).toBe(0);
  });
});

test.each([
  ['a read on UC', { transport: 'uc' }, { op: 'read', data: [], remote: { address: 0, rkey: 0 } }, 'uc has no read'],
  ['a UD send with no route', { transport: 'ud' }, { op: 'send' }, 'route.ah is missing'],
  ['an unknown op', {}, { op: 'sned' }, 'op cannot be "sned"'],
  ['too much inline data', {}, { op: 'send', inline: new Uint8Array(900) }, 'raise maxInline'],
  ['an immediate of 33 bits', {}, { op: 'send', imm: 2 ** 32 }, 'imm must be a whole number from 0 to 0xffffffff,'],
  ['an id of 54 bits', {}, { op: 'send', id: 2 ** 53 }, 'id must be a whole number'],
  ['a 2 GiB buffer', {}, { op: 'send', data: [{ address: 0, length: 2 ** 31, lkey: 0 }] }, "buffer's length"],
  [
    'an address of 65 bits',
    {},
    { op: 'write', remote: { address: 2n ** 64n, rkey: 0 } },
    'from 0 to 0xffffffffffffffff,',
  ],
] as const)('%s is refused', (_, options, request, message) => {
  const { client } = steppedPair(options);
  expect(() => client.qp.post([request as never])).toThrow(message);
  expect(client.qp.outstanding).toBe(0);
});

test('naming only real cards never loads the software NIC', async () => {
  const script = `
    import { readFileSync } from 'node:fs';
    import { listDevices, openDevice } from 'wqekit';
    const isLoaded = () => readFileSync('/proc/self/maps', 'utf8').includes('libwqekit-nic');
    listDevices();
    try { openDevice('mlx5_99'); } catch (error) { console.log(error.code, isLoaded()); }
    openDevice();
    console.log(isLoaded());`;
  expect((await runNode(['--input-type=module', '-e', script])).stdout).toBe('ENODEV false\ntrue\n');
});
