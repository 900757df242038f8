// Direct queues that are closed from above, collected or left open at exit, each with work still in its ring.
import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import { Batch, openDevice, Span } from 'wqekit';

function busyPair(device) {
  const { client } = device.loopback({ direct: true, bufferSize: 1 << 20 });
  const batch = new Batch();
  const writes = batch.writes(new Span(client.remote), new Span(client.mr));
  for (let id = 0; id < 16; id++) writes.add(0, 0, 1 << 20, id);
  client.qp.post(batch.signaled());
  return { client, batch };
}

for (const parentOf of [({ cq }) => cq, ({ pd }) => pd, ({ qp }) => qp.device]) {
  const { client, batch } = busyPair(openDevice());
  parentOf(client).close();
  assert.throws(() => client.qp.post(batch), /is closed/);
}

const abandoned = Array.from({ length: 5 }, () => new WeakRef(busyPair(openDevice()).client.qp.device));
for (let tries = 0; abandoned.some((device) => device.deref()); tries++) {
  assert.ok(tries < 100, 'an abandoned device was never collected');
  await setTimeout(5);
  globalThis.gc();
}
await setTimeout(20);

// This one reuses the sandbox memory of those that have gone.
const { client, batch } = busyPair(openDevice());
assert.equal((await client.cq.next({ timeout: 60_000 })).id, 15);
client.qp.post(batch);
console.log('done');
