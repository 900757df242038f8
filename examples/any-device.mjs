// Standard verbs, object by object, on any provider: Soft-RoCE, an mlx5 card or the software NIC.
//
//   node examples/any-device.mjs [DEVICE]
import assert from 'node:assert/strict';
import { openDevice } from 'wqekit';

const device = openDevice(process.argv[2]);
const pd = device.allocPd();
const cq = device.createCq({ size: 16 });
const [sender, receiver] = [pd.createQp({ sendCq: cq }), pd.createQp({ sendCq: cq })];
sender.connect(receiver.address());
receiver.connect(sender.address());

const [source, target] = [pd.allocMr(5, { access: [] }), pd.allocMr(5, { access: ['localWrite'] })];
source.bytes.set(Buffer.from('verbs'));
receiver.postRecv([target], { id: 1 });
sender.postSend([source]);

const { id, opcode, byteLength } = await cq.next();
assert.deepEqual(target.bytes, source.bytes);
console.log(`${device.name}: request ${id} completed as ${opcode} with ${byteLength} bytes`);
device.close();
