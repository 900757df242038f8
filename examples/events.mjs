// Sleeps until the card has something to say: a completion on a channel, and then an asynchronous event.
import assert from 'node:assert/strict';
import { openDevice } from 'wqekit';

const device = openDevice();
const { client, server } = device.loopback({ server: { events: true, srq: true } });

server.postRecv();
server.srq.setLimit(1);
setTimeout(() => client.qp.postSend([client.mr], { imm: 42 }), 20);

// The event loop is idle until the channel's descriptor wakes it.
const { imm } = await server.cq.next({ timeout: 5000 });
assert.equal(imm, 42);

const { type, subject } = await device.nextEvent();
assert.equal(subject, server.srq);
console.log(`woken by immediate ${imm}, and then by ${type}`);
device.close();
