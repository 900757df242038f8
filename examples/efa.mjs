// Sends between two software EFA cards: a stranger's first message, an answer to it, and a burst that arrives shuffled.
import assert from 'node:assert/strict';
import { efa, openDevice, softwareNic } from 'wqekit';

const BURST = 12;
softwareNic.reorder(7);
const [near, far] = [openDevice('efa_soft0'), openDevice('efa_soft1')];
console.log(`${near.name} can do: ${efa.queryDevice(near).capabilities.join(', ')}`);

const client = near.createEndpoint({ operations: ['send', 'sendImm', 'read'], maxInline: 32, signalAll: true });
const server = far.createEndpoint({ sourceGid: true });
client.connect(server.details);
// The server becomes ready with no word of its client.
server.qp.connect();

server.postRecv();
client.qp.postSend([], { inline: Buffer.from('hello'), route: client.route });
const [hello] = await Promise.all([server.cq.next(), client.cq.next()]);
assert.equal(hello.sourceGid, client.details.gid);
console.log(`${hello.byteLength} bytes from a stranger: QP ${hello.sourceQpn} at ${hello.sourceGid}`);

// An address handle makes the client known, which also lets it read.
const ah = server.pd.createAh({ gid: hello.sourceGid });
client.qp.post([{ op: 'read', data: [client.mr.range(0, 5)], remote: client.remote, route: client.route }]);
await client.cq.next();
assert.equal(Buffer.from(client.mr.bytes.subarray(0, 5)).toString(), 'hello');

// SRD may deliver in any order, so each message carries its own number.
const numbers = Array.from({ length: BURST }, (_, number) => number);
for (const _ of numbers) server.postRecv([]);
client.qp.post(numbers.map((imm) => ({ op: 'send', imm, route: client.route })));
const arrived = [];
while (arrived.length < BURST) {
  const { imm, sourceLid, sourceGid } = await server.cq.next();
  assert.deepEqual([sourceLid, sourceGid], [efa.queryAh(ah).number, undefined]);
  arrived.push(imm);
}
console.log(`a burst arrived as ${arrived.join(' ')}`);
assert.notDeepEqual(arrived, numbers);
assert.deepEqual(new Set(arrived), new Set(numbers));
near.close();
far.close();
