// What only a newer libefa has. releases.test.ts runs this on rdma-core 65.
import assert from 'node:assert/strict';
import { efa, openDevice, runTraffic, softwareNic } from 'wqekit';

const device = openDevice('efa_soft0');
assert.ok(efa.queryDevice(device).capabilities.includes('rdma_write'));

const pd = device.allocPd();
const idsWith = (access) => efa.queryMr(pd.allocMr(64, { access }));
assert.deepEqual(idsWith([]), {});
assert.deepEqual(idsWith(['localWrite']), { recvInterconnectId: 0 });
assert.deepEqual(idsWith(['remoteRead']), { rdmaReadInterconnectId: 0 });
assert.deepEqual(idsWith(['localWrite', 'remoteWrite']), { recvInterconnectId: 0, rdmaRecvInterconnectId: 0 });
assert.throws(() => efa.queryMr(openDevice().allocPd().allocMr(64)), /not an EFA device/);

// Longer than 16 bits, since a write's length is split in two in its completion.
const SIZE = 0x12_3456;
const OPERATIONS = ['send', 'sendImm', 'read', 'write', 'writeImm'];
for (let bits = 0; bits < 2 ** OPERATIONS.length; bits++) {
  const operations = OPERATIONS.filter((_, bit) => (bits >> bit) & 1);
  const pair = device.loopback({ operations, signalAll: true, sourceGid: true, maxInline: 32, bufferSize: SIZE });
  const { client, server } = pair;
  for (const name of OPERATIONS) {
    const op = name.replace('Imm', '');
    const imm = name === op ? undefined : 0xfeed_0000 + bits;
    const size = op === 'send' ? 100 : SIZE;
    const request = { op, imm, data: [client.mr.range(0, size)], remote: client.remote, route: client.route };
    if (!operations.includes(name)) {
      assert.throws(() => client.qp.post([request]), new RegExp(`created without ${name}`));
      continue;
    }
    const [source, target] = op === 'read' ? [server, client] : [client, server];
    const expected = Buffer.alloc(size, `${name} ${bits},`);
    const usesReceive = op === 'send' || imm !== undefined;
    source.mr.bytes.set(expected);
    if (usesReceive) server.postRecv(op === 'send' ? [server.mr.range(0, size)] : []);
    client.qp.post([request]);
    assert.equal((await client.cq.next()).opcode, op === 'write' ? 'rdma_write' : 'send');
    assert.ok(expected.equals(target.mr.bytes.subarray(0, size)), `${name} with ${operations}`);
    if (op === 'write') {
      assert.throws(() => client.qp.post([{ ...request, data: [], inline: expected.subarray(0, 8) }]), /only a send/);
    }
    if (!usesReceive) continue;
    const received = await server.cq.next();
    const opcode = op === 'send' ? 'recv' : 'recv_rdma_with_imm';
    assert.deepEqual([received.opcode, received.byteLength, received.imm], [opcode, size, imm]);
    assert.equal(received.sourceGid, undefined);
  }
  assert.equal(server.cq.poll(), undefined);
  pair.close();
}

const { client, server } = device.loopback({ operations: ['write'], signalAll: true, bufferAccess: ['localWrite'] });
client.mr.bytes.fill(1);
client.qp.post([{ op: 'write', data: [client.mr], remote: client.remote, route: client.route }]);
await assert.rejects(client.cq.next(), /remote access error: the rkey/);
assert.ok(server.mr.bytes.every((byte) => byte === 0));

softwareNic.reorder(4);
for (const op of ['write', 'write-imm']) {
  const { regular, mismatches } = await runTraffic({ device, op, size: 70_000, iterations: 100 });
  assert.deepEqual({ regular, mismatches }, { regular: 100, mismatches: 0 });
}
console.log('all checks passed');
