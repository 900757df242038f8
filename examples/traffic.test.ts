import { wqe } from 'wqekit';
import { expect, test } from 'wqekit/vitest';

test('raw and ordinary requests share a queue pair', async ({ client, server }) => {
  const { qp, mr, remote, route } = client;
  mr.bytes.set(Buffer.from('raw ordinary'));
  const raw = wqe.write({ qpn: qp.number, route, signaled: true, remote, data: [mr.range(0, 4)] });
  expect(raw).toBeValidWqe(qp);

  server.postRecv([server.mr.range(4, 8)]);
  qp.post([
    { op: 'raw', id: 1, wqe: raw },
    { op: 'send', id: 2, route, signaled: true, data: [mr.range(4, 8)] },
  ]);

  await expect(client).toCompleteWith({ id: 1 });
  await expect(client).toCompleteWith({ id: 2, opcode: 'send' });
  await expect(server).toCompleteWith({ byteLength: 8 });
  expect(Buffer.from(server.mr.bytes.subarray(0, 12)).toString()).toBe('raw ordinary');
});
