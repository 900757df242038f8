// A worker thread imports a protection domain and a region, and writes with them through a queue pair of its own.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { isMainThread, Worker, workerData } from 'node:worker_threads';
import { importDevice, openDevice } from 'wqekit';

if (isMainThread) {
  const device = openDevice();
  const pd = device.allocPd();
  const mr = pd.allocMr(64);
  mr.bytes.set(Buffer.from('shared'));

  const exported = { device: device.export(), pd: pd.export(), mr: mr.export() };
  await once(new Worker(new URL(import.meta.url), { workerData: exported }), 'exit');

  assert.equal(Buffer.from(mr.bytes.subarray(32, 38)).toString(), 'shared');
  console.log("the worker's RDMA write is in the original region");
  device.close();
} else {
  const device = importDevice(workerData.device);
  const pd = device.importPd(workerData.pd);
  const mr = pd.importMr(workerData.mr);

  const { client } = device.loopback({ pd });
  client.qp.post([{ op: 'write', data: [mr.range(0, 6)], remote: mr.range(32), signaled: true }]);
  await client.cq.next();
  // This unimports. The originals live on.
  device.close();
}
