// Changes objects that are in use: moves a region, grows a completion queue, and takes a queue pair through its states.
import assert from 'node:assert/strict';
import { openDevice } from 'wqekit';

const device = openDevice();
// With 128-byte entries, messages of up to 64 bytes arrive inside the completion itself.
const pair = device.loopback({ cqSize: 4, cqeSize: 128, scatterToCqe: true });
const { client, server } = pair;

server.mr.reregister({ bytes: new Uint8Array(new SharedArrayBuffer(64)), access: ['localWrite'] });
server.cq.resize(1000);
server.postRecv();
client.qp.postSend([], { inline: Buffer.alloc(64, 'x') });
await server.cq.next();
assert.equal(Buffer.from(server.mr.bytes).toString(), 'x'.repeat(64));

client.qp.reset();
assert.throws(
  () => client.qp.modify({ state: 'init', port: 1 }),
  (error) => {
    console.log(error.message);
    return error.code === 'EINVAL';
  },
);
pair.reset();
const { state, mtu, remoteQpn } = client.qp.query();
assert.equal(remoteQpn, server.qp.number);
console.log(`connected again: ${state}, MTU ${mtu}`);
device.close();
