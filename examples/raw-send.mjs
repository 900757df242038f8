// Builds a SEND by hand, and posts it in turn with ordinary SENDs through the real libmlx5.
//
//   node examples/raw-send.mjs [DEVICE]
import assert from 'node:assert/strict';
import { decodeWqe, openDevice, renderEntry, wqe } from 'wqekit';

const ROUNDS = 10;
const SIZE = 1024;

const device = openDevice(process.argv[2]);
// A send queue of one request, so that every post reuses the ring.
const { client, server } = device.loopback({ maxSendWr: 1, maxRecvWr: 4, maxSge: 2, bufferSize: SIZE });

const raw = wqe.send({
  qpn: client.qp.number,
  signaled: true,
  data: [client.mr.range(0, SIZE / 2), client.mr.range(SIZE / 2)],
});
console.log('A raw SEND, built in the WebAssembly sandbox:\n');
console.log(renderEntry(decodeWqe(raw), { color: process.stdout.hasColors?.() }));

const { findings, expected } = client.qp.validate(raw);
assert.deepEqual(findings, []);
console.log(`\nValidated against its queue pair and keys: no findings, expected completion ${expected.status}.`);

const [slip] = client.qp.validate(raw.with({ 'data[1].byte_count': SIZE })).findings;
console.log(`Had its second buffer been too long:\n  ${slip.rule}: ${slip.field}: ${slip.message}\n`);

for (let round = 0; round < ROUNDS; round++) {
  const isRaw = round % 2 === 0;
  client.mr.bytes.fill(round + 1);
  server.qp.postRecv([server.mr]);
  if (isRaw) client.qp.postRaw(raw);
  else client.qp.postSend([client.mr], { signaled: true });

  const [sent, received] = await Promise.all([client.cq.next(), server.cq.next()]);
  assert.equal(sent.opcode, isRaw ? 'driver2' : 'send');
  assert.equal(received.byteLength, SIZE);
  assert.deepEqual(server.mr.bytes, client.mr.bytes);
  console.log(
    `round ${round}  ${isRaw ? 'raw     ' : 'ordinary'}  completed as ${sent.opcode.padEnd(7)}  payload matches`,
  );
}

const where = `${device.name}${device.simulated ? ' (simulated)' : ''}`;
console.log(`\n${ROUNDS / 2} raw and ${ROUNDS / 2} ordinary SENDs of ${SIZE} bytes on ${where}: all arrived intact.`);
device.close();
