// Sends from the card's own memory with a raw WQE, and writes back into it with an ordinary request.
import assert from 'node:assert/strict';
import { openDevice, wqe } from 'wqekit';

const device = openDevice();
const { client, server } = device.loopback();
console.log(`${device.name} has ${device.query().maxDmSize} bytes of device memory`);

const dm = device.allocDm(256);
dm.write(64, Buffer.from('from the card...'));
// A region over device memory is addressed from 0, wherever it starts.
const region = client.pd.registerDm(dm, { offset: 64, length: 32 });

server.postRecv();
client.qp.postRaw(wqe.send({ qpn: client.qp.number, data: [region.range(0, 16)] }));
const { byteLength } = await server.cq.next();
assert.equal(Buffer.from(server.mr.bytes.subarray(0, byteLength)).toString(), 'from the card...');

server.qp.post([{ op: 'write', inline: Buffer.from('and back onto it'), remote: region.range(16), signaled: true }]);
await server.cq.next();
const text = Buffer.from(dm.read(64, 32)).toString();
assert.equal(text, 'from the card...and back onto it');
console.log(text);
device.close();
