// A seeded random walk over the public API, which must never crash, trap or post half of a batch.
//   node --expose-gc test/verbs/walk/main.mjs [--seed N] [--calls N] [--mode stepped|thread]
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { isMainThread, Worker, workerData } from 'node:worker_threads';
import { Batch, CompletionList, openDevice, softwareNic } from 'wqekit';
import { actions } from './actions.mjs';
import { Dice } from './dice.mjs';
import { Witness } from './witness.mjs';
import { World } from './world.mjs';

const CALLS_PER_TURN = 2000;
const TURNS_PER_COLLECTION = 25;
const TURNS_PER_WORKER = 100;
const TURNS_PER_REPORT = 500;
const WORKER_CALLS = 5000;

/** It walks on devices of its own, and may be terminated at any point, its start included. */
function startWorker(dice) {
  const worker = new Worker(new URL(import.meta.url), {
    workerData: { seed: dice.below(2 ** 31), calls: WORKER_CALLS },
  });
  if (dice.oneIn(2)) setTimeout(() => worker.terminate(), dice.below(400));
  return new Promise((resolve) => worker.on('exit', resolve));
}

// Most of a walk's time would go on the stacks of refusals.
Error.stackTraceLimit = 5;

async function walk({ seed, calls }) {
  const dice = new Dice(seed);
  const world = new World(dice, () => dice.pick(actions)(world));
  world.witnesses = [new Witness(false), new Witness(true)];
  for (const name of ['mlx5_soft0', 'mlx5_soft0', 'efa_soft0']) world.keep('device', openDevice(name));
  world.keep('batch', new Batch());
  world.keep('list', new CompletionList(4));
  let worker;
  for (let turn = 0; world.calls < calls; turn++) {
    if (isMainThread && turn % TURNS_PER_WORKER === 0) {
      await worker;
      worker = startWorker(dice);
    }
    for (const end = world.calls + CALLS_PER_TURN; world.calls < end; ) world.act();
    if (turn % TURNS_PER_COLLECTION === 0) globalThis.gc();
    if (isMainThread && turn % TURNS_PER_REPORT === TURNS_PER_REPORT - 1) console.log(`${world.calls} calls so far`);
    await yieldToEventLoop();
  }
  await worker;
  return { calls: world.calls, ...world.outcomes };
}

if (isMainThread) {
  const text = (value) => ({ type: 'string', default: value });
  const { seed, calls, mode } = parseArgs({
    options: { seed: text('1'), calls: text('100000'), mode: text('stepped') },
  }).values;
  openDevice().close();
  softwareNic.setMode(mode);
  console.log(JSON.stringify(await walk({ seed: Number(seed), calls: Number(calls) })));
} else {
  await walk(workerData);
}
// Waits may still be pending.
process.exit(0);
