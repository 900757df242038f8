// Creates, uses and closes every kind of object, round after round, and prints what the process held before and after.
//
//   node --expose-gc churn.mjs HEAP_ADDON ROUNDS
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { openDevice, softwareNic } from 'wqekit';
import { sandbox } from '../../../dist/sandbox/sandbox.js';
import { addon } from '../../../dist/verbs/native/addon.js';
import { makeEverything, startTraffic } from './everything.mjs';

const WARM_UP_ROUNDS = 600;
const [heapAddon, rounds] = process.argv.slice(2);
const heap = { exports: {} };
process.dlopen(heap, heapAddon);

// Most rounds use this device, since closing one would hide what its objects leak. Each also imports and closes another.
const lasting = openDevice();

async function round(number) {
  const isOnItsOwn = number % 20 === 0;
  // Stepping is several times quicker than sharing the device's lock with its thread.
  softwareNic.setMode(isOnItsOwn ? 'thread' : 'stepped');
  const device = isOnItsOwn ? openDevice() : lasting;
  const all = makeEverything(device);
  startTraffic(all);
  // Both descriptors are put under the event loop's watch.
  const waits = [all.cq.next(), device.nextEvent({ timeout: 0 })].map((wait) => wait.catch(() => {}));
  softwareNic.step();
  for (const resource of [all.importer, all.pd, all.channel, all.xrcd, all.dm]) resource.close();
  if (isOnItsOwn) device.close();
  await waits[0];
  if (number % 100 === 0) await sleep(1);
}

async function measure() {
  for (let i = 0; i < 4; i++) {
    await sleep(20);
    globalThis.gc();
  }
  return {
    descriptors: readdirSync('/proc/self/fd').length,
    threads: readdirSync('/proc/self/task').length,
    objects: addon().openCount(),
    sandboxBytes: sandbox().bytes.length,
    mappings: readFileSync('/proc/self/maps', 'utf8').split('\n').length,
    mallocBytes: heap.exports(),
    javaScriptBytes: process.memoryUsage().heapUsed,
  };
}

for (let number = 0; number < WARM_UP_ROUNDS; number++) await round(number);
const before = await measure();
for (let number = 0; number < Number(rounds); number++) await round(number);
console.log(JSON.stringify({ before, after: await measure() }));
