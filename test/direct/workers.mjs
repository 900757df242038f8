// Three workers each drive a direct queue of their own. One ends with its queue busy, and one is terminated so.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { Batch, openDevice, Span } from 'wqekit';

const ROUNDS = 100;

async function drive(fill) {
  const { client, server } = openDevice().loopback({ direct: true });
  const [source, target] = [new Span(client.mr), new Span(client.remote)];
  const batch = new Batch();
  for (let round = 0; round < ROUNDS; round++) {
    client.mr.bytes.fill(fill + round);
    const writes = batch.clear().writes(target, source);
    for (let offset = 0; offset < 1024; offset += 64) writes.add(offset, offset, 64, round);
    client.qp.post(batch.signaled());
    assert.equal((await client.cq.next({ timeout: 60_000 })).id, round);
    assert.deepEqual(server.mr.bytes, client.mr.bytes);
  }
  client.qp.post(batch);
  parentPort.postMessage(ROUNDS);
  if (fill === 0) for (;;) if (client.cq.poll()) client.qp.post(batch);
}

if (isMainThread) {
  const workers = [0, 50, 100].map((fill) => new Worker(new URL(import.meta.url), { workerData: fill }));
  const rounds = await Promise.all(workers.map((worker) => once(worker, 'message')));
  await workers[0].terminate();
  console.log(rounds.join(' '));
} else {
  await drive(workerData);
}
