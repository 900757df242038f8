import { afterEach, expect, test, vi } from 'vitest';
import { type Loopback, runTraffic, softwareNic } from '../../src/index.js';
import { QueuePair } from '../../src/verbs/queue-pair/queue-pair.js';
import { card, contents, pair, payload, pollAll, stepByHand } from './pairs.js';

const COUNT = 64;
const SIZE = 16;
const IN_ORDER = Array.from({ length: COUNT }, (_, index) => index);

afterEach(() => {
  softwareNic.reorder();
  vi.restoreAllMocks();
});

function sendOf({ client }: Loopback, id: number) {
  const slot = id % COUNT;
  client.mr.bytes.set(payload(SIZE, id), slot * SIZE);
  return { op: 'send', id, imm: id, data: [client.mr.range(slot * SIZE, SIZE)], route: client.route } as const;
}

function postBurst(seed?: number) {
  softwareNic.reorder(seed);
  const both = pair();
  for (const id of IN_ORDER) both.server.postRecv([both.server.mr.range(id * SIZE, SIZE)], { id });
  both.client.qp.post(IN_ORDER.map((id) => sendOf(both, id)));
  return both;
}

/** The order in which one burst arrives. */
async function arrivals(seed?: number) {
  const { client, server } = postBurst(seed);
  if (softwareNic.mode() === 'stepped') softwareNic.step();
  const order = [];
  for (const slot of IN_ORDER) {
    const { id, imm = -1 } = await server.cq.next();
    expect(id).toBe(slot);
    expect(contents(server, slot * SIZE, SIZE)).toEqual(payload(SIZE, imm));
    expect((await client.cq.next()).id, "the sender's completions are shuffled too").toBe(imm);
    order.push(imm);
  }
  return order;
}

test('without a seed, messages arrive in order', async () => {
  expect(await arrivals()).toEqual(IN_ORDER);
});

test.each([0, 1, 2 ** 32 - 1])('seed %i delivers each message once, out of order, and repeatably', async (seed) => {
  const order = await arrivals(seed);
  expect(order).not.toEqual(IN_ORDER);
  expect(order.toSorted((a, b) => a - b)).toEqual(IN_ORDER);
  expect(Math.max(...order.map((id, position) => position - id))).toBeLessThan(8);
  expect(await arrivals(12_345)).not.toEqual(order);
  stepByHand();
  expect(await arrivals(seed)).toEqual(order);
});

test('a lone message is not held for ever', async () => {
  softwareNic.reorder(1);
  expect(await runTraffic({ device: card(), depth: 1, iterations: 20 })).toMatchObject({ mismatches: 0 });
});

test('a held request survives the reuse of its slot in the ring', async () => {
  softwareNic.reorder(3);
  const both = pair({ maxSendWr: 8 });
  const { client, server } = both;
  for (const id of IN_ORDER) server.postRecv([server.mr.range(id * SIZE, SIZE)], { id });
  for (const id of IN_ORDER) {
    if (id >= 8) await client.cq.next();
    client.qp.post([sendOf(both, id)]);
  }
  const seen = new Set();
  for (const slot of IN_ORDER) {
    const { imm = -1 } = await server.cq.next();
    expect(contents(server, slot * SIZE, SIZE)).toEqual(payload(SIZE, imm));
    seen.add(imm);
  }
  expect(seen.size).toBe(COUNT);
});

test('held requests are flushed', () => {
  stepByHand();
  const { client } = postBurst(1);
  client.qp.modify({ state: 'error' });
  softwareNic.step();
  expect(pollAll(client.cq).map(({ status }) => status)).toEqual(Array(COUNT).fill('wr_flush_err'));
});

test.each(['send', 'send-imm', 'read'] as const)('shuffled %s traffic passes its checks', async (op) => {
  softwareNic.reorder(9);
  expect(await runTraffic({ device: card(), op, iterations: 200 })).toMatchObject({ regular: 200, mismatches: 0 });
});

test('those checks notice one message that arrives twice in place of another', async () => {
  softwareNic.reorder(9);
  const post = QueuePair.prototype.post;
  vi.spyOn(QueuePair.prototype, 'post').mockImplementationOnce(function (this: QueuePair, requests) {
    const [first, second, ...rest] = requests as object[];
    post.call(this, [first, { ...second, data: (first as { data: unknown }).data }, ...rest] as never);
  });
  expect(await runTraffic({ device: card(), iterations: 32 })).toMatchObject({ mismatches: 1, firstMismatch: 1 });
});

test('a seed must be a whole number', () => {
  for (const seed of [-1, 0.5, 2 ** 32]) expect(() => softwareNic.reorder(seed)).toThrow(/seed must be an integer/);
});
