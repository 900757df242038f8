import { expect, test } from 'vitest';
import { efa, listDevices } from '../../src/index.js';
import { capabilityNames } from '../../src/verbs/providers/efa/queries.js';
import { card, contents, pair, payload } from './pairs.js';

test('the card is listed, and libefa claims it', () => {
  expect(listDevices()).toContainEqual({ name: 'efa_soft0', simulated: true });
  const device = card();
  expect(device).toMatchObject({ provider: 'efa', simulated: true });
  expect(device.queryPort()).toMatchObject({ state: 'active', linkLayer: 'unspecified', maxMessageSize: 8928 });
  expect(efa.queryDevice(device)).toEqual({
    maxSendWr: 4096,
    maxRecvWr: 32768,
    maxSendSge: 2,
    maxRecvSge: 3,
    maxInline: 32,
    maxRdmaSize: 2 ** 30,
    capabilities: expect.arrayContaining(['rdma_read', 'rnr_retry', 'cq_with_sgid']),
  });
});

test('a capability that has no name yet is still shown', () => {
  expect(capabilityNames(0x8000_0009)).toEqual(['rdma_read', 'rdma_write', 'unknown_31']);
});

test('address handles share a number when they share a domain and a GID', () => {
  const device = card();
  const [pd, otherPd] = [device.allocPd(), device.allocPd()];
  const handles = [
    pd.createAh({ gid: 'fe80::1' }),
    pd.createAh({ gid: 'fe80::1' }),
    pd.createAh({ gid: 'fe80::2' }),
    otherPd.createAh({ gid: 'fe80::1' }),
  ];
  const [first, twin, ...others] = handles.map((ah) => efa.queryAh(ah).number);
  expect(twin).toBe(first);
  expect(new Set([first, ...others]).size).toBe(3);
  expect(() => pd.createAh({ lid: 1 })).toThrow(/path.gid is missing/);
});

test("another vendor's objects are refused", () => {
  const mlx5 = card('mlx5_soft0');
  const pd = mlx5.allocPd();
  expect(() => efa.queryDevice(mlx5)).toThrow(/not an EFA device/);
  expect(() => efa.queryAh(pd.createAh({ lid: 1 }))).toThrow(/not an EFA device/);
  expect(() => mlx5.createCq({ sourceGid: true })).toThrow(/sourceGid needs an EFA device/);
  expect(() => pd.createQp({ transport: 'srd', sendCq: mlx5.createCq() })).toThrow(/srd needs an EFA device/);
  const efaPd = card().allocPd();
  expect(() => efaPd.createQp({ sendCq: mlx5.createCq() })).toThrow(/another device/);
  expect(() => efa.queryAh(efaPd as never)).toThrow(/expected an open address handle/);
});

test("the sender's GID is reported only while the receiver has no address handle for it", async () => {
  const sender = card('efa_soft0').createEndpoint({ signalAll: true, sourceGid: true });
  const receiver = card('efa_soft1').createEndpoint({ sourceGid: true });
  const { gid } = sender.details;
  expect(gid).not.toBe(receiver.details.gid);
  sender.connect(receiver.details);
  receiver.qp.connect();

  let round = 0;
  async function deliver() {
    sender.mr.bytes.set(payload(1024, ++round));
    receiver.postRecv();
    sender.qp.postSend([sender.mr], { route: sender.route });
    expect(await sender.cq.next()).not.toHaveProperty('sourceGid');
    const completion = await receiver.cq.next();
    expect(contents(receiver)).toEqual(payload(1024, round));
    return completion;
  }
  const unknown = { sourceGid: gid, sourceLid: 0xffff, sourceQpn: sender.qp.number };
  expect(await deliver()).toMatchObject(unknown);

  receiver.qp.device.allocPd().createAh({ gid });
  receiver.pd.createAh({ gid: receiver.details.gid });
  expect(await deliver(), "neither another domain's handle nor another GID's counts").toMatchObject(unknown);

  const ah = receiver.pd.createAh({ gid });
  const known = await deliver();
  expect(known.sourceLid).toBe(efa.queryAh(ah).number);
  expect(known).not.toHaveProperty('sourceGid');

  ah.close();
  expect(await deliver()).toMatchObject(unknown);
});

test('a queue that did not ask for GIDs gets none', async () => {
  const { client, server } = pair();
  server.route?.ah?.close();
  server.postRecv();
  client.qp.postSend([client.mr], { route: client.route });
  const completion = await server.cq.next();
  expect(completion.sourceLid).toBe(0xffff);
  expect(completion).not.toHaveProperty('sourceGid');
});
