import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { statusName } from '../../src/format/statuses.js';
import { CompletionError, softwareNic, statusText, TimeoutError, wqe } from '../../src/index.js';
import { buildProgram } from '../support/native.js';
import { mustRun } from '../support/process.js';
import { completions, hex, PATHS, payload, perform, statuses, steppedPair, testDevice } from './support.js';

test("every status has the name and number of the system's header, and words", async () => {
  const { stdout } = await mustRun([await buildProgram(['test/verbs/programs/statuses.c'])]);
  const rows = stdout.trim().split('\n');
  expect(rows).toHaveLength(24);
  for (const [code, name] of rows.map((row) => row.split(' '))) {
    expect(statusName(Number(code))).toBe(name.toLowerCase());
    expect(statusText(Number(code))).not.toMatch(/unknown/);
  }
  expect([statusName(99), statusText(99)]).toEqual(['unknown_99', 'unknown status 99']);
});

describe.each([{ events: false }, { events: true }])('waiting with %j', (options) => {
  test('times out without blocking the event loop, and loses nothing', async () => {
    const { client, server } = testDevice().loopback(options);
    const order: string[] = [];
    const waiting = server.cq.next({ timeout: 40 }).catch((error) => order.push(error.name));
    await sleep(5).then(() => order.push('timer'));
    await waiting;
    expect(order).toEqual(['timer', TimeoutError.name]);

    server.postRecv(undefined, { id: 3 });
    client.qp.postSend([]);
    expect((await server.cq.next()).id).toBe(3);
  });

  test('stops at an abort, and leaves the completion to the next waiter', async () => {
    const { client, server } = testDevice().loopback(options);
    const controller = new AbortController();
    const [aborted, patient] = [server.cq.next({ signal: controller.signal }), server.cq.next()];
    controller.abort(new Error('enough'));
    await expect(aborted).rejects.toThrow('enough');
    await expect(server.cq.next({ signal: controller.signal })).rejects.toThrow('enough');
    server.postRecv();
    client.qp.postSend([], { imm: 5 });
    expect((await patient).imm).toBe(5);
  });

  test('serves waiters in order', async () => {
    const { client, server } = testDevice().loopback(options);
    const waiting = [1, 2, 3].map(() => server.cq.next());
    for (const imm of [1, 2, 3]) {
      server.postRecv();
      client.qp.postSend([], { imm });
      await sleep(2);
    }
    expect((await Promise.all(waiting)).map(({ imm }) => imm)).toEqual([1, 2, 3]);
  });

  test('ends when the device is closed', async () => {
    const device = testDevice();
    const waits = [device.loopback(options).server.cq.next(), device.nextEvent()];
    device.close();
    await expect(waits[0]).rejects.toThrow('the completion queue is closed');
    await expect(waits[1]).rejects.toThrow('the device is closed');
  });
});

describe('completion channels', () => {
  test('a waiter does not poll while it sleeps', async () => {
    const { client, server } = testDevice().loopback({ events: true });
    server.postRecv();
    const waiting = server.cq.next();
    const poll = vi.spyOn(server.cq, 'poll');
    await sleep(50);
    expect(poll).not.toHaveBeenCalled();
    client.qp.postSend([], { imm: 1 });
    expect((await waiting).imm).toBe(1);
  });

  test.each(['one channel', 'a channel each'])('queues armed between two steps all fire, on %s', async (sharing) => {
    const { device, client } = steppedPair();
    const shared = device.createChannel();
    const queues = Array.from({ length: 16 }, () => {
      const cq = device.createCq({ channel: sharing === 'one channel' ? shared : device.createChannel() });
      const qp = client.pd.createQp({ sendCq: cq });
      qp.connect(qp.address());
      return { cq, qp };
    });
    const waiting = queues.map(({ cq }) => cq.next({ timeout: 50_000 }));
    const polls = queues.map(({ cq }) => vi.spyOn(cq, 'poll'));
    for (const [id, { qp }] of queues.entries()) qp.postRaw(wqe.nop({ qpn: qp.number, signaled: true }), { id });
    const started = performance.now();
    softwareNic.step();
    expect((await Promise.all(waiting)).map(({ id }) => id)).toEqual([...queues.keys()]);
    // A wait that gets no event finds its completion only at the timeout.
    expect(performance.now() - started).toBeLessThan(40_000);
    expect(polls.map((poll) => poll.mock.calls.length)).toEqual(Array(16).fill(1));
  });

  test('a queue fires once for each arming', () => {
    const { client } = steppedPair({ events: true });
    const { cq, qp } = client;
    const complete = () => {
      qp.postRaw(wqe.nop({ qpn: qp.number, signaled: true }));
      completions(cq);
      return cq.channel?.poll();
    };
    expect(complete()).toBeUndefined();
    cq.arm();
    expect([complete(), complete()]).toEqual([cq, undefined]);
  });
});

test('a failed completion explains itself and points at the guilty field', async () => {
  const { client, server } = testDevice().loopback({ maxSendWr: 2, maxSge: 8 });
  const sound = { op: 'write', data: Array(7).fill(client.mr.range(0, 8)), remote: server.mr } as const;
  // Several laps of multi-block WQEs, so that the failed one must be found in the ring.
  for (let lap = 0; lap < 5; lap++) {
    client.qp.post([sound, { ...sound, signaled: true }]);
    await client.cq.next();
  }
  const broken = wqe.write({ ...sound, qpn: client.qp.number }).with({ 'data[6].lkey': 0xbad00 });
  client.qp.post([sound, { op: 'raw', wqe: broken, id: 77 }], { validate: false });
  const error = await client.cq.next().catch((failure) => failure);
  expect(error).toBeInstanceOf(CompletionError);
  expect(error.completion).toMatchObject({ id: 77, status: 'loc_prot_err', statusCode: 4, queue: 'send' });
  expect(hex(error.completion.wqe)).toBe(broken.with({ 'ctrl.wqe_index': 33 }).hex);
  expect(error.explanation.suspect).toBe('local');
  expect(error.message).toMatch(/^request 77 on QP 0x\w+: local protection error.*data\[6\]\.lkey/s);
});

test('a completion queue that overflows raises an event', () => {
  const { device, client } = steppedPair({ cqSize: 1 });
  const nop = wqe.nop({ qpn: client.qp.number, signaled: true });
  client.qp.post(Array(client.cq.size + 2).fill(nop));
  softwareNic.step();
  expect(device.pollEvent()).toEqual({ type: 'cq_err', subject: client.cq });
});

describe('scatter-to-CQE', () => {
  const variants = PATHS.flatMap((path) =>
    ([64, 128] as const).flatMap((cqeSize) =>
      [{}, { srq: true }, { extended: false }].map((server) => ({ path, cqeSize, server })),
    ),
  ).filter(({ cqeSize, server }) => cqeSize === 64 || !('extended' in server));

  test.each(variants)('receives of 1 to 64 bytes arrive: %j', ({ path, cqeSize, server: serverOptions }) => {
    const { client, server } = steppedPair({ cqeSize, scatterToCqe: true, server: serverOptions });
    for (let length = 1; length <= 64; length++) {
      server.mr.bytes.fill(0);
      server.postRecv([server.mr.range(0, 5), server.mr.range(5, 100)]);
      client.mr.bytes.set(payload(length, length));
      perform(client, path, { op: 'send', data: [client.mr.range(0, length)] });
      // What travels in the completion reaches the buffer only when that is polled.
      expect(server.mr.bytes[0] === 0, `${length} bytes`).toBe(length <= cqeSize / 2);
      expect(server.cq.poll()?.byteLength).toBe(length);
      expect(hex(server.mr.bytes.subarray(0, length + 1))).toBe(`${hex(payload(length, length))}00`);
    }
  });

  test('is off by default', () => {
    const { client, server } = steppedPair();
    server.postRecv();
    perform(client, 'regular', { op: 'send', inline: payload(4) });
    expect(hex(server.mr.bytes.subarray(0, 4))).toBe(hex(payload(4)));
  });

  test('refuses a receive that libmlx5 could not copy to', () => {
    const { device, server } = steppedPair({ scatterToCqe: true });
    const outside = { ...server.mr.range(0), address: server.mr.address + 1n };
    for (const buffer of [outside, server.pd.registerDm(device.allocDm(64))]) {
      expect(() => server.postRecv([buffer])).toThrow(/inside a region of host memory/);
    }
  });

  test('goes with signalAll', () => {
    const { client, server } = steppedPair({ scatterToCqe: true, signalAll: true });
    server.mr.bytes.set(payload(8));
    client.qp.post([{ op: 'read', data: [client.mr.range(0, 8)], remote: server.mr }]);
    expect(statuses(client.cq)).toEqual(['success']);
    expect(hex(client.mr.bytes.subarray(0, 8))).toBe(hex(payload(8)));
  });
});
