// Keys that requests make: a window that lends part of a region, and an indirect key that gathers a matrix's column.
import assert from 'node:assert/strict';
import { openDevice } from 'wqekit';

const device = openDevice();
const { client, server } = device.loopback({
  operations: ['write', 'bindWindow', 'localInvalidate', 'keyList', 'keyInterleaved'],
  bufferAccess: ['localWrite', 'bindWindow'],
});

async function perform({ qp, cq }, request) {
  qp.post([{ ...request, signaled: true }]);
  await cq.next();
}

const window = server.pd.allocWindow();
await perform(server, { op: 'bindWindow', window, region: server.mr, length: 4, access: ['remoteWrite'] });
const remote = { address: server.mr.address, rkey: window.rkey };

client.mr.bytes.set(Buffer.from(['.w..', '.q..', '.e..', '.s..'].join('')));
const key = client.pd.createIndirectKey();
const writeThroughKey = { op: 'write', data: [key.range(0, 4)], remote };
const received = () => Buffer.from(server.mr.bytes.subarray(0, 4)).toString();

const column = { ...client.mr.range(1, 1), skip: 3 };
await perform(client, { op: 'keyInterleaved', key, entries: [column], repeat: 4, access: [] });
await perform(client, writeThroughKey);
assert.equal(received(), 'wqes');

await perform(client, { op: 'keyList', key, entries: [client.mr.range(12, 2), client.mr.range(0, 2)], access: [] });
await perform(client, writeThroughKey);
assert.equal(received(), '.s.w');

await perform(server, { op: 'localInvalidate', key: window.rkey });
const error = await perform(client, writeThroughKey).catch((failure) => failure);
assert.equal(error.completion.status, 'rem_access_err');
console.log('the window admitted two gathered writes, and none once it was invalidated');
device.close();
