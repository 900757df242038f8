// On-demand paging, the null MR and timestamps, as TypeScript offers them.
import { expect, onTestFinished, test } from 'vitest';
import { openDevice } from '../../src/index.js';
import { PATHS, payload, perform, steppedPair, testDevice } from './support.js';

function efaDevice() {
  const device = openDevice('efa_soft0');
  onTestFinished(() => device.close());
  return device;
}

test('a region that is paged on demand takes writes, and stays so when it is registered again', () => {
  const { device, client, server } = steppedPair();
  expect(device.query().onDemandPaging).toBe(true);
  const mr = server.pd.allocMr(8192, { onDemand: true });
  mr.reregister({ access: ['localWrite', 'remoteWrite'] });
  mr.prefetch({ offset: 4096 });
  client.mr.bytes.set(payload(64));
  perform(client, 'regular', { op: 'write', data: [client.mr.range(0, 64)], remote: mr.range(5000) });
  expect(mr.bytes.slice(5000, 5064)).toEqual(payload(64));
});

test('a prefetch that cannot be done says why', () => {
  const pd = testDevice().allocPd();
  const readOnly = pd.allocMr(64, { onDemand: true, access: [] });
  readOnly.prefetch();
  expect(() => readOnly.prefetch({ write: true })).toThrow('needs access localWrite');
  expect(() => readOnly.prefetch({ length: 65 })).toThrow(RangeError);
  expect(() => pd.allocMr(64).prefetch()).toThrow('registered onDemand');
});

test.each(PATHS)('the null MR reads as zeros and swallows a read, on the %s path', (path) => {
  const { client, server } = steppedPair();
  server.mr.bytes.fill(7);
  client.mr.bytes.fill(9);
  // Another domain's use of the key must not make it foreign here.
  const [nothing] = [client.pd.nullMr(8), server.pd.nullMr(8)];
  perform(client, path, { op: 'read', data: [nothing, client.mr.range(0, 1)], remote: server.mr });
  expect([...client.mr.bytes.subarray(0, 2)]).toEqual([7, 9]);
  perform(client, path, { op: 'write', data: [nothing], remote: server.mr });
  expect([...server.mr.bytes.subarray(0, 9)]).toEqual([0, 0, 0, 0, 0, 0, 0, 0, 7]);
});

test('timestamps count the time between two completions', async () => {
  const device = testDevice();
  const { client, server } = device.loopback({ timestamps: true });
  const stamp = async () => {
    client.qp.post([{ op: 'write', data: [client.mr], remote: server.mr, signaled: true }]);
    return (await client.cq.next()).timestamp as bigint;
  };
  const start = performance.now();
  const first = await stamp();
  const afterFirst = performance.now();
  await new Promise((resolve) => setTimeout(resolve, 5));
  const beforeSecond = performance.now();
  const milliseconds = Number((await stamp()) - first) / device.query().clockKhz;
  expect(milliseconds).toBeGreaterThan(beforeSecond - afterFirst);
  expect(milliseconds).toBeLessThan(performance.now() - start);
});

test('a queue that cannot have timestamps is refused', () => {
  const device = testDevice();
  expect(() => device.createCq({ timestamps: true, direct: true })).toThrow('not direct');
  expect(() => device.createCq({ timestamps: true, extended: false })).toThrow('extended');
});

test('the EFA card has none of the three', () => {
  const device = efaDevice();
  expect(device.query()).toMatchObject({ onDemandPaging: false, clockKhz: 0 });
  expect(() => device.allocPd().allocMr(64, { onDemand: true })).toThrow('EOPNOTSUPP');
  expect(() => device.allocPd().nullMr(64)).toThrow('ibv_alloc_null_mr failed with EOPNOTSUPP');
  expect(() => device.createCq({ timestamps: true })).toThrow('EOPNOTSUPP');
});
