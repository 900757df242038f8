// The same message on each transport, ordinary and raw. `client.route` says where it goes, to both kinds of request.
import assert from 'node:assert/strict';
import { GRH_BYTES, openDevice, wqe } from 'wqekit';

const device = openDevice();
const inline = Buffer.from('hello');

for (const options of [
  { transport: 'rc', srq: true },
  { transport: 'uc' },
  { transport: 'ud' },
  { transport: 'ud', port: 2 },
  { transport: 'xrc' },
  { transport: 'dci' },
]) {
  const pair = device.loopback(options);
  const { client, server } = pair;
  const { qp, route } = client;
  const start = options.transport === 'ud' ? GRH_BYTES : 0;

  for (const request of [{ op: 'send', inline, route }, wqe.send({ qpn: qp.number, inline, route })]) {
    server.mr.bytes.fill(0);
    server.postRecv();
    qp.post([request]);
    const { byteLength } = await server.cq.next();
    assert.deepEqual(Buffer.from(server.mr.bytes.subarray(start, byteLength)), inline);
  }
  console.log(`${options.transport} over ${device.queryPort(options.port).linkLayer}: both arrived`);
  pair.close();
}
device.close();
