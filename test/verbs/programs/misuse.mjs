// Runs the named misuse of the API, with --expose-gc. It must end with status 0, having printed "survived".
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { openDevice, runTraffic, softwareNic, wqe } from 'wqekit';
import { sandbox } from '../../../dist/sandbox/sandbox.js';
import { addon } from '../../../dist/verbs/native/addon.js';
import { makeEverything, startTraffic } from './everything.mjs';

let seed = 1;
function below(limit) {
  seed = (seed * 48_271) % 0x7fff_ffff;
  return seed % limit;
}

async function collect() {
  for (let i = 0; i < 5; i++) {
    globalThis.gc();
    await sleep(5);
  }
}

function methodsOf(object) {
  const names = [];
  for (let level = Object.getPrototypeOf(object); level !== Object.prototype; level = Object.getPrototypeOf(level)) {
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(level))) {
      if (typeof value === 'function' && name !== 'constructor') names.push(name);
    }
  }
  return names;
}

/** Keeps the device copying large messages for as long as the thread lives. */
function keepBusy(options) {
  const { client, server } = openDevice().loopback({ bufferSize: 1 << 20, events: true, ...options });
  const write = { op: 'write', data: [client.mr], remote: server.mr };
  const refill = () => {
    client.qp.post([...Array(31).fill(write), { ...write, signaled: true }]);
    client.cq.next({ timeout: 60_000 }).then(refill);
  };
  refill();
}

async function startWorker(job) {
  const worker = new Worker(new URL(import.meta.url), { workerData: job });
  await once(worker, 'message');
  return worker;
}

const workerJobs = {
  async traffic() {
    assert.equal((await runTraffic({ iterations: 200, events: true })).mismatches, 0);
  },
  busy: () => keepBusy(),
  opens() {
    parentPort.postMessage('about to open');
    for (;;) openDevice().loopback().client.qp.device.close();
  },
  leavesOpen: () => startTraffic(makeEverything(openDevice())),
  exits() {
    keepBusy();
    setTimeout(() => process.exit(0), 5);
  },
};

const scenarios = {
  async 'closed handles'() {
    const all = makeEverything(openDevice());
    const { device, pd, mr, cq, rc, dm, srq, channel, key, importer } = all;
    importer.close();
    device.close();
    for (const resource of Object.values(all)) {
      assert.equal(resource.closed, true);
      resource.close();
    }
    const nop = wqe.nop({ qpn: rc.number });
    const uses = [
      ...[() => device.allocPd(), () => device.query(), () => device.loopback(), () => device.export()],
      ...[() => pd.allocMr(8), () => pd.export(), () => mr.lkey, () => mr.range(0), () => key.range(0, 1)],
      ...[() => cq.poll(), () => cq.next(), () => cq.resize(4), () => channel.next(), () => dm.read()],
      ...[() => rc.postRaw(nop), () => rc.post([]), () => rc.postRecv([]), () => rc.validate(nop), () => rc.state],
      ...[() => srq.postRecv([]), () => openDevice().allocPd().createQp({ sendCq: cq })],
    ];
    for (const use of uses) await assert.rejects(async () => use(), { name: 'TypeError', message: /is closed$/ });
  },

  'closing in any order'() {
    for (let round = 0; round < 100; round++) {
      const all = makeEverything(openDevice());
      startTraffic(all);
      const open = Object.values(all);
      while (open.length > 0) {
        try {
          open.splice(below(open.length), 1)[0].close();
        } catch (error) {
          assert.equal(error.code, 'EBUSY');
        }
      }
      assert.equal(addon().openCount(), 0);
    }
  },

  async 'collected devices'() {
    (() => {
      for (let round = 0; round < 20; round++) {
        const { client, server } = openDevice().loopback({ bufferSize: 1 << 20, events: true });
        client.qp.post(Array(8).fill({ op: 'write', data: [client.mr], remote: server.mr }));
      }
    })();
    assert.ok(addon().openCount() > 0);
    await collect();
    assert.equal(addon().openCount(), 0);
  },

  async 'a region that nobody refers to'() {
    const { client, server } = openDevice().loopback({ bufferSize: 1 << 22 });
    const remote = server.pd.allocMr(1 << 22).range(0);
    await collect();
    client.qp.post([{ op: 'write', data: [client.mr], remote, signaled: true }]);
    await client.cq.next();
  },

  async 'a region collected under an unpolled scatter-to-CQE'() {
    const { client, server } = openDevice().loopback({ scatterToCqe: true });
    await (async () => {
      const region = server.pd.allocMr(1 << 26);
      server.postRecv([region.range(1 << 25, 64)]);
      client.qp.postSend([client.mr.range(0, 8)], { signaled: true });
      await client.cq.next();
      region.close();
    })();
    await collect();
    assert.equal((await server.cq.next()).byteLength, 8);
  },

  'memory that could go away'() {
    const pd = openDevice().allocPd();
    const disguised = Object.defineProperty(new Uint8Array(64), 'buffer', { value: new SharedArrayBuffer(64) });
    for (const bytes of [new Uint8Array(64), Buffer.alloc(64), disguised]) {
      assert.throws(() => pd.registerMr(bytes), /SharedArrayBuffer/);
      assert.throws(() => pd.allocMr(8).reregister({ bytes }), /SharedArrayBuffer/);
    }
    assert.throws(() => pd.registerMr(sandbox().bytes.subarray(64, 128)), /sandbox's memory cannot be registered/);
  },

  'objects of another device or kind'() {
    const [ours, theirs] = [makeEverything(openDevice()), makeEverything(openDevice())];
    startTraffic(ours);
    ours.ud.connect();
    const mixtures = [
      () => ours.pd.createQp({ sendCq: theirs.cq }),
      () => ours.pd.createQp({ sendCq: ours.cq, srq: theirs.srq }),
      () => ours.pd.registerDm(theirs.dm),
      () => ours.device.createCq({ channel: theirs.channel }),
      () => ours.mr.reregister({ pd: theirs.pd }),
      () => ours.ud.postSend([], { route: { ah: theirs.ah, remoteQpn: 1, qkey: 1 } }),
      () => ours.rc.post([{ op: 'bindWindow', window: theirs.window, region: ours.mr, access: [] }]),
    ];
    for (const mixture of mixtures) assert.throws(mixture, /belongs to another device/);
    assert.throws(() => ours.pd.createQp({ sendCq: ours.mr }), /expected an open completion queue/);
    assert.throws(() => ours.ud.postRecv([ours.mr]), /no receive queue of its own/);
    assert.throws(() => ours.dct.postSend([]), /no send queue/);
  },

  async 'wrong arguments to every method'() {
    const all = makeEverything(openDevice());
    startTraffic(all);
    const names =
      'op data inline remote route size length sendCq srq xrcd transport state port path access handle'.split(' ');
    const plain = [undefined, null, -1, 0, 1, 2, 4, 0.5, Number.NaN, 2 ** 53, 2n ** 70n, 'rc', 'send', 'init', true];
    const values = [...plain, [], {}, new Uint8Array(3), () => {}, ...Object.values(all)];
    const pick = (list) => list[below(list.length)];
    const record = () => Object.fromEntries([0, 1, 2].map(() => [pick(names), pick(values)]));
    const argument = () => pick([() => pick(values), record, () => [record()], () => [pick(values)]])();
    // These belong to the library itself: they free the sandbox's memory, or start a wait that would keep us alive.
    const leftOut = /^(close|onClosed|hold|holdBlock|publishKey|withdrawKey|next|nextEvent)$/;
    for (const object of Object.values(all)) {
      for (const method of methodsOf(object).filter((name) => !leftOut.test(name))) {
        for (let attempt = 0; attempt < 15; attempt++) {
          await (async () => object[method](argument(), argument()))().catch((error) =>
            assert.ok(error instanceof Error),
          );
        }
      }
    }
  },

  'random bytes as WQEs and as records'() {
    const device = openDevice();
    softwareNic.setMode('stepped');
    const at = sandbox().allocate(256);
    let posted = 0;
    for (const transport of ['rc', 'ud', 'xrc', 'dci', 'eth']) {
      const pair = device.loopback({ transport, port: 2, maxSendWr: 2, scatterToCqe: true });
      const { qp, cq } = pair.client;
      for (let round = 0; round < 600; round++) {
        const bytes = Uint8Array.from({ length: 128 }, () => (below(4) === 0 ? below(256) : 0));
        bytes[7] = below(10);
        try {
          if (round % 2 === 0) {
            bytes[3] = below(0x30);
            new DataView(bytes.buffer).setUint32(4, qp.number * 256 + bytes[7]);
            qp.postRaw(bytes, { validate: false });
          } else {
            sandbox().bytes.set(bytes, at);
            sandbox().words.set([128, below(17) | (below(32) << 16)], at / 4);
            sandbox().words.set([below(3), below(20)], (at + 80) / 4);
            addon().postSend(qp.handle, at, 128);
          }
          posted++;
        } catch (error) {
          assert.ok(error instanceof RangeError || error.name === 'VerbsError', error);
        }
        softwareNic.step({ exhaustRetries: true });
        cq.poll();
        pair.reset();
      }
    }
    assert.ok(posted > 1000);
  },

  'the end of the program with queues open': () => startTraffic(makeEverything(openDevice())),

  async 'process.exit() during traffic'() {
    keepBusy();
    await Promise.all([startWorker('busy'), startWorker('busy')]);
    console.log('survived');
    process.exit(0);
  },

  async 'workers that end in every way'() {
    const ownTraffic = workerJobs.traffic();
    for (const job of ['traffic', 'leavesOpen', 'exits']) {
      const workers = [0, 1].map(() => new Worker(new URL(import.meta.url), { workerData: job }));
      assert.deepEqual(await Promise.all(workers.map((worker) => once(worker, 'exit'))), [[0], [0]]);
    }
    for (let round = 0; round < 3; round++) await (await startWorker('busy')).terminate();
    await ownTraffic;
    await workerJobs.traffic();
  },

  async 'workers terminated while they open their first device'() {
    openDevice().close();
    for (let round = 0; round < 10; round++) {
      const worker = await startWorker('opens');
      // Spread over the milliseconds that loading the addon takes.
      for (const until = performance.now() + round / 3; performance.now() < until; );
      await worker.terminate();
    }
  },

  async 'a completion event on an EFA queue that reports source GIDs'() {
    const device = openDevice('efa_soft0');
    const { client, server } = device.loopback({ events: true, sourceGid: true, signalAll: true });
    server.postRecv();
    const received = server.cq.next();
    client.qp.postSend([client.mr.range(0, 8)], { route: client.route });
    assert.equal((await received).byteLength, 8);
    assert.equal(await client.cq.next().then(({ status }) => status), 'success');
    device.close();
    assert.equal(addon().openCount(), 0);
  },

  async 'workers alone load the addon'() {
    for (let round = 0; round < 3; round++) await (await startWorker('busy')).terminate();
  },
};

if (!isMainThread) {
  await workerJobs[workerData]();
  parentPort.postMessage('started');
} else if (process.argv[2] === undefined) {
  console.log(Object.keys(scenarios).join('\n'));
} else {
  await scenarios[process.argv[2]]();
  console.log('survived');
}
