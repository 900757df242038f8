// How fast the software NIC moves data.
import { Batch, Span, softwareNic } from 'wqekit';
import { startProgram } from '../support/peers.mjs';
import { connectPair, NANOSECONDS_PER_MS, openSteppedDevice } from '../support/workload.mjs';

// bench/peers/copy.cpp has the same three.
const MESSAGE_BYTES = 64 * 1024;
const MESSAGES_PER_ROUND = 16;
const ROUNDS_PER_SAMPLE = 16;
const BUFFER_BYTES = MESSAGE_BYTES * MESSAGES_PER_ROUND;

function largeWrites({ client, server }) {
  const source = new Span(client.mr);
  const target = new Span(client.remote);
  const batch = new Batch();
  for (let offset = 0; offset < BUFFER_BYTES; offset += MESSAGE_BYTES) {
    batch.write(target, offset).data(source, offset, MESSAGE_BYTES);
  }
  batch.signaled();
  let fill = 0;

  function sample() {
    client.mr.bytes.fill(++fill);
    const start = performance.now();
    for (let round = 0; round < ROUNDS_PER_SAMPLE; round++) {
      client.qp.post(batch);
      softwareNic.step();
      if (client.cq.poll()?.status !== 'success') throw new Error('the writes did not complete');
    }
    const elapsed = performance.now() - start;
    if (Buffer.compare(client.mr.bytes, server.mr.bytes) !== 0) throw new Error('the data did not arrive');
    return (elapsed * NANOSECONDS_PER_MS) / (MESSAGES_PER_ROUND * ROUNDS_PER_SAMPLE);
  }
  return { label: 'wqekit', sample };
}

export const cases = [
  {
    name: 'nic-write',
    work: 'the software NIC moving 64 KiB writes, posting and polling included',
    unit: 'ns per write',
    // At least 0.6 of memcpy's rate.
    target: { atMost: 1 / 0.6 },
    async setup() {
      const device = openSteppedDevice();
      const c = await startProgram(['bench/peers/copy.cpp']);
      const ours = largeWrites(connectPair(device, { direct: true, bufferSize: BUFFER_BYTES }));
      const close = () => {
        c.close();
        device.close();
      };
      return { ours, peer: c.side('memcpy', 'copy'), close };
    },
  },
];
