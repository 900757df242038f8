// The direct path: the sandbox writes WQEs straight into the send ring, and reads CQEs where the card leaves them.
import assert from 'node:assert/strict';
import { setImmediate } from 'node:timers/promises';
import { Batch, CompletionList, openDevice, Span, wqe } from 'wqekit';

const PIECE = 64;
const PIECES = 64;
const ROUNDS = 200;

const device = openDevice();
const { client, server } = device.loopback({ direct: true, maxSendWr: 4 * PIECES, bufferSize: PIECE * PIECES });
const source = new Span(client.mr);
const target = new Span(client.remote);
client.mr.bytes.set(client.mr.bytes.map((_, at) => at / PIECE));

// Each batch writes the pieces in reverse order. Only its last request is signalled, which frees all its blocks.
const batch = new Batch();
const completions = new CompletionList();
const deadline = Date.now() + 30_000;
let posted = 0;
let completed = 0;
while (completed < ROUNDS) {
  while (posted < ROUNDS && client.qp.outstanding + PIECES <= client.qp.caps.ringBlocks) {
    const writes = batch.clear().writes(target, source);
    for (let piece = 0; piece < PIECES; piece++) writes.add(piece * PIECE, (PIECES - 1 - piece) * PIECE, PIECE, posted);
    client.qp.post(batch.signaled());
    posted++;
  }
  if (client.cq.pollMany(completions) === 0) await setImmediate();
  assert.equal(completions.failures, 0);
  for (let position = 0; position < completions.length; position++) assert.equal(completions.id(position), completed++);
  assert.ok(Date.now() < deadline, 'the device has stopped');
}
assert.deepEqual(server.mr.bytes, client.mr.bytes.toReversed());
console.log(`${ROUNDS * PIECES} writes with ${ROUNDS} doorbells on ${device.name}`);

// A prepared WQE is validated once. After that it can move, but never out of its region.
const read = wqe.read({
  qpn: client.qp.number,
  remote: client.remote,
  data: [client.mr.range(0, PIECE)],
  signaled: true,
});
const prepared = client.qp.prepare([read]);
client.qp.post(prepared.move(0, PIECE, 0));
await client.cq.next();
assert.equal(client.mr.bytes[PIECE], PIECES - 1);
assert.throws(() => client.qp.post(prepared.move(0, PIECE * PIECES, 0)), /local-out-of-bounds/);
console.log('a prepared read ran, and was refused once it left its region');
device.close();
