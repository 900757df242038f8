// Writes the first half of an imported region to imported device memory, and the second half of that back.
// It closes nothing: the end of the thread must unimport.
import { workerData } from 'node:worker_threads';
import { importDevice } from 'wqekit';

const device = importDevice(workerData.device);
const pd = device.importPd(workerData.pd);
const host = pd.importMr(workerData.mr);
const card = pd.registerDm(device.importDm(workerData.dm));

const { client } = device.loopback({ pd });
client.qp.post([
  { op: 'write', data: [host.range(0, 32)], remote: card },
  { op: 'write', data: [card.range(32)], remote: host.range(32), signaled: true },
]);
await client.cq.next();
