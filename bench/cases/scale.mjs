// Whether the direct path's cost or memory grows with the number of queue pairs, keys or WQEs.
import { getHeapStatistics } from 'node:v8';
import { Batch, CompletionList, Span } from 'wqekit';
import { startProgram } from '../support/peers.mjs';
import * as workload from '../support/workload.mjs';

const { BATCH, BATCHES_PER_ROUND, BUFFER_BYTES, LENGTH, ROUND, ROUNDS_PER_SAMPLE } = workload;
const { completeUnexecuted, connectPair, openSteppedDevice, postingSide } = workload;
const FEW = 10;
const MANY = 1000;
const direct = { direct: true, maxInline: 0 };

function fillWrites(batch, source, target, start) {
  const writes = batch.clear().writes(target, source);
  for (let i = 0, offset = start; i < BATCH; i++, offset += LENGTH) writes.add(offset, offset, LENGTH, i);
  return batch.signaled();
}

/** Each batch goes to the next of `count` queue pairs, which share a completion queue. */
function acrossQueuePairs(device, count) {
  const pd = device.allocPd();
  const cq = device.createCq({ direct: true });
  const span = new Span(pd.allocMr(BUFFER_BYTES));
  const queuePairs = Array.from({ length: count }, () => {
    const qp = pd.createQp({ ...direct, sendCq: cq, maxSendWr: BATCH, maxRecvWr: 0, maxSge: 1 });
    qp.connect(qp.address());
    return qp;
  });
  const batch = new Batch();
  let turn = 0;
  return postingSide(`${count} queue pairs`, cq, (start) => {
    queuePairs[turn++ % count].post(fillWrites(batch, span, span, start));
  });
}

/** Each WQE uses the next of `count` local keys, and of as many remote ones. */
function acrossKeys(device, count) {
  const { client, server } = connectPair(device, direct);
  const spansOf = ({ pd, mr }) => Array.from({ length: count }, () => new Span(pd.registerMr(mr.bytes)));
  const sources = spansOf(client);
  const targets = spansOf(server);
  const batch = new Batch();
  let turn = 0;
  return postingSide(`${count} keys`, client.cq, (start) => {
    batch.clear();
    for (let i = 0, offset = start; i < BATCH; i++, offset += LENGTH) {
      turn = turn + 1 === count ? 0 : turn + 1;
      batch.write(targets[turn], offset, i).data(sources[turn], offset, LENGTH);
    }
    client.qp.post(batch.signaled());
  });
}

function fewAgainstMany(side) {
  return () => {
    const devices = [openSteppedDevice(), openSteppedDevice()];
    const close = () => {
      for (const device of devices) device.close();
    };
    return { ours: side(devices[0], MANY), peer: side(devices[1], FEW), close };
  };
}

/** Gives a function that posts that many WQEs and polls for them. */
function longRun(device) {
  const { client } = connectPair(device, direct);
  const source = new Span(client.mr);
  const target = new Span(client.remote);
  const batch = new Batch();
  const completions = new CompletionList(BATCH);
  function runRound(round) {
    for (let i = 0; i < BATCHES_PER_ROUND; i++) {
      client.qp.post(fillWrites(batch, source, target, workload.offsetOfBatch((round & 0xff) * BATCHES_PER_ROUND + i)));
    }
    completeUnexecuted();
    if (client.cq.pollMany(completions) !== BATCHES_PER_ROUND || completions.failures)
      throw new Error('a batch failed');
  }
  return (wqes) => {
    for (let round = 0; round < wqes / ROUND; round++) runRound(round);
  };
}

function afterWarmUp(measure) {
  return ({ short }) => {
    const device = openSteppedDevice();
    const run = longRun(device);
    run(short ? ROUND : 100 * ROUND * ROUNDS_PER_SAMPLE);
    return { ours: { label: 'wqekit', sample: () => measure(run, short) }, close: () => device.close() };
  };
}

export const cases = [
  {
    name: 'scale-queue-pairs',
    work: `direct writes spread over ${MANY} queue pairs`,
    unit: 'ns per WQE',
    samples: 41,
    // C's growth shows what the caches alone cost.
    async setup() {
      const sides = fewAgainstMany(acrossQueuePairs)();
      const c = await startProgram(['bench/peers/post.cpp']);
      const others = [MANY, FEW].map((count) => c.side(`C ibv_wr_*, ${count} queue pairs`, `${count} queue pairs`));
      const close = () => {
        c.close();
        sides.close();
      };
      return { ...sides, others, close };
    },
  },
  {
    name: 'scale-keys',
    work: `direct writes with new keys in every WQE, out of ${MANY}`,
    unit: 'ns per WQE',
    setup: fewAgainstMany(acrossKeys),
  },
  {
    name: 'scale-memory',
    work: 'growth of resident memory over 100 million direct WQEs',
    unit: 'MiB',
    target: { atMost: 1 },
    samples: 1,
    setup: afterWarmUp((run, short) => {
      const before = process.memoryUsage.rss();
      run(short ? ROUND : 100e6);
      return (process.memoryUsage.rss() - before) / 2 ** 20;
    }),
  },
  {
    name: 'scale-allocation',
    work: 'JavaScript heap allocated while posting and polling',
    unit: 'bytes per WQE',
    target: { atMost: 0.5 },
    samples: 21,
    setup: afterWarmUp((run) => {
      // Short enough that no collection can fall inside it and hide what was allocated.
      const wqes = 16 * ROUND;
      globalThis.gc({ type: 'minor' });
      const before = getHeapStatistics().used_heap_size;
      run(wqes);
      return (getHeapStatistics().used_heap_size - before) / wqes;
    }),
  },
];
