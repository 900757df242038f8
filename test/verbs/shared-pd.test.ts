import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { Worker } from 'node:worker_threads';
import { expect, onTestFinished, test } from 'vitest';
import { type Device, importDevice, openDevice } from '../../src/index.js';
import { hex, PATHS, payload, perform, steppedDevice, testDevice } from './support.js';

function importOf(device: Device): Device {
  const imported = importDevice(device.export());
  onTestFinished(() => imported.close());
  return imported;
}

test.each(PATHS)('a queue pair on an imported domain does %s writes from and to the imported region', (path) => {
  const original = steppedDevice();
  const pd = original.allocPd();
  const mr = pd.allocMr(128);
  const device = importOf(original);
  const importedPd = device.importPd(pd.export());
  const importedMr = importedPd.importMr({ ...mr.export(), bytes: undefined });
  expect(importedMr).toMatchObject({ imported: true, lkey: mr.lkey, rkey: mr.rkey, length: 128, address: mr.address });

  const near = device.createEndpoint({ pd: importedPd });
  const far = original.createEndpoint();
  near.connect(far.details);
  far.connect(near.details);

  mr.bytes.set(payload(64, 1));
  expect(perform(near, path, { op: 'write', data: [importedMr.range(0, 64)], remote: near.remote })).toEqual([
    'success',
  ]);
  expect(hex(far.mr.bytes.subarray(0, 64))).toBe(hex(payload(64, 1)));

  far.mr.bytes.set(payload(64, 2));
  expect(perform(far, path, { op: 'write', data: [far.mr.range(0, 64)], remote: importedMr.range(64) })).toEqual([
    'success',
  ]);
  expect(hex(mr.bytes.subarray(64))).toBe(hex(payload(64, 2)));
});

test('unimporting leaves the originals working', () => {
  const original = steppedDevice();
  const { client, server } = original.loopback();
  const dm = original.allocDm(64);
  const device = importOf(original);
  const pd = device.importPd(server.pd.export());
  const importedDm = device.importDm(dm.export());
  importedDm.write(8, payload(8));
  expect(importedDm.length).toBe(64);
  for (const imported of [pd.importMr(server.mr.export()), importedDm, pd, device]) imported.close();

  const source = client.pd.registerDm(dm).range(8, 8);
  expect(perform(client, 'raw', { op: 'write', data: [source], remote: server.mr })).toEqual(['success']);
  expect(hex(server.mr.bytes.subarray(0, 8))).toBe(hex(payload(8)));
});

test('a worker thread imports a domain, a region and device memory', async () => {
  const device = testDevice();
  const pd = device.allocPd();
  const [mr, dm] = [pd.allocMr(64), device.allocDm(64)];
  mr.bytes.set(payload(32, 1));
  dm.write(32, payload(32, 2));
  const workerData = { device: device.export(), pd: pd.export(), mr: mr.export(), dm: dm.export() };
  const worker = new Worker(new URL('programs/importing-worker.mjs', import.meta.url), { workerData });
  expect(await once(worker, 'exit')).toEqual([0]);

  const both = hex(payload(32, 1)) + hex(payload(32, 2));
  expect([hex(mr.bytes), hex(dm.read())]).toEqual([both, both]);
});

test('stale handles say so', () => {
  const original = testDevice();
  const kept = original.allocPd();
  const [pd, mr, dm] = [original.allocPd(), kept.allocMr(8), original.allocDm(8)];
  const exported = { pd: pd.export(), mr: mr.export(), dm: dm.export() };
  const device = importOf(original);
  for (const resource of [pd, mr, dm]) resource.close();
  expect(() => device.importPd(exported.pd)).toThrow(/ibv_import_pd.*stale: it names no protection domain/);
  expect(() => device.importPd(kept.export()).importMr(exported.mr)).toThrow(/stale: it names no memory region/);
  expect(() => device.importDm(exported.dm)).toThrow(/stale: it names no device memory/);
  expect(() => testDevice().importPd(kept.export())).toThrow(/not imported from its exporter/);
});

test('a descriptor that is closed, or is not a device, says so', () => {
  const device = openDevice();
  const exported = device.export();
  device.close();
  expect(() => importDevice(exported)).toThrow(/descriptor \d+ is stale/);

  const descriptor = openSync(new URL(import.meta.url), 'r');
  onTestFinished(() => closeSync(descriptor));
  expect(() => importDevice({ name: 'mlx5_soft0', descriptor })).toThrow(/not that of an open device/);
});

test('a domain that an importer uses stays open, and its device closes all the same', () => {
  const original = steppedDevice();
  const pd = original.allocPd();
  const device = importOf(original);
  const { client, server } = device.loopback({ pd: device.importPd(pd.export()) });
  expect(() => pd.close()).toThrow(expect.objectContaining({ verb: 'ibv_dealloc_pd', code: 'EBUSY' }));
  expect(pd.closed).toBe(false);

  original.close();
  expect(pd.closed).toBe(true);
  expect(perform(client, 'regular', { op: 'write', data: [client.mr], remote: server.mr })).toEqual(['success']);
});
