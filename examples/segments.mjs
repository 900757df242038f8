// Sets a WQE's packed words directly, as C and pyverbs code does, and then breaks it to see the card's answer.
import assert from 'node:assert/strict';
import { CtrlFlag, CtrlSegment, DataSegment, Opcode, openDevice, RaddrSegment, Wqe } from 'wqekit';

const device = openDevice();
const { client, server } = device.loopback();
client.mr.bytes.fill(7);

const ctrl = new CtrlSegment();
ctrl.opmod_idx_opcode = Opcode.RDMA_WRITE;
ctrl.qpn_ds = client.qp.number * 256 + 3;
ctrl.fm_ce_se = CtrlFlag.CQ_UPDATE;
const target = new RaddrSegment({ raddr: server.mr.address, rkey: server.mr.rkey });
const source = new DataSegment({ byte_count: 64, lkey: client.mr.lkey, addr: client.mr.address });
const write = Wqe.fromSegments([ctrl, target, source]);

client.qp.postRaw(write);
await client.cq.next();
assert.equal(server.mr.bytes[63], 7);

// The validator refuses a wrong key. Posted anyway, it fails as predicted, and the error explains itself.
const broken = write.with({ 'raddr.rkey': 0xbad00 });
assert.throws(() => client.qp.postRaw(broken), { name: 'ValidationError' });
client.qp.postRaw(broken, { validate: false });
const error = await client.cq.next().catch((failure) => failure);
assert.equal(error.completion.status, client.qp.validate(broken).expected.status);
console.log(error.message);
device.close();
