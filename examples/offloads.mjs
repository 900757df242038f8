// Two things that only mlx5 does: a masked atomic, which exists only as a raw WQE, and a copy by the card's DMA engine.
import assert from 'node:assert/strict';
import { openDevice, wqe } from 'wqekit';

const device = openDevice();
const { client, server } = device.loopback({ operations: ['fetchAdd', 'memcpy'] });

// Two 32-bit counters in one word. The boundary keeps the low one's carry out of the high one.
const counters = new BigUint64Array(server.mr.bytes.buffer, 0, 1);
counters[0] = 0x0000_0005_ffff_ffffn;
const operands = { size: 8, add: 0x0000_0001_0000_0001n, fieldBoundary: 1n << 31n };
client.qp.postRaw(
  wqe.maskedFetchAdd({
    qpn: client.qp.number,
    signaled: true,
    remote: server.mr,
    result: client.mr.range(0, 8),
    ...operands,
  }),
);
await client.cq.next();
assert.equal(counters[0], 0x0000_0006_0000_0000n);

const copy = client.pd.allocMr(8);
client.qp.post([{ op: 'memcpy', source: client.mr, destination: copy, length: 8, signaled: true }]);
await client.cq.next();
const [before] = new BigUint64Array(copy.bytes.buffer);
assert.equal(before, 0x0000_0005_ffff_ffffn);
console.log(`the counters went from 0x${before.toString(16)} to 0x${counters[0].toString(16)}`);
device.close();
