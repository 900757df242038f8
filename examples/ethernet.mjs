// Has the card cut a TCP stream into frames, and reads them off the software NIC's wire.
//
//   node examples/ethernet.mjs [FILE.pcap]
import assert from 'node:assert/strict';
import { openDevice, softwareNic, wqe } from 'wqekit';

const ETHERNET = '020000000002 020000000001 0800';
const IPV4 = '4500 0000 0000 4000 4006 0000 c0000201 c0000202';
const TCP = '0009 0009 00000000 00000000 5010 ffff 0000 0000';
const header = Buffer.from(`${ETHERNET}${IPV4}${TCP}`.replaceAll(' ', ''), 'hex');

const device = openDevice();
const endpoint = device.createEndpoint({ transport: 'eth', port: 2, operations: ['send', 'tso'], bufferSize: 2500 });
const { qp, cq, mr } = endpoint;
qp.connect(undefined, { port: 2 });
softwareNic.captureFrames(true);
softwareNic.writePcap(process.argv[2]);

const route = { transport: 'eth', header, checksum: ['l3', 'l4'] };
qp.postRaw(wqe.tso({ qpn: qp.number, signaled: true, route, mss: 1000, data: [mr] }));
await cq.next();

const payloads = softwareNic.takeFrames().map((frame) => frame.length - header.length);
assert.deepEqual(payloads, [1000, 1000, 500]);
console.log(`one WQE became frames with ${payloads.join(', ')} bytes of payload`);
softwareNic.writePcap(undefined);
device.close();
