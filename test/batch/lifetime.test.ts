import { expect, test } from 'vitest';
import { PreparedBatch } from '../../src/batch/prepared.js';
import { QueueContext } from '../../src/sandbox/queue-context.js';
import { sandbox } from '../../src/sandbox/sandbox.js';
import { Batch, Span, wqe } from '../../src/wqe/index.js';
import { QPN, TestRing } from './ring.js';

const local = new Span({ address: 0x1000n, length: 4096, lkey: 1 });
const remote = new Span({ address: 0x8000n, length: 4096, rkey: 2 });
const hexOf = (batch: Batch) => batch.encode(QPN).map(({ hex }) => hex);
const writeAt = (offset: number, index: number) =>
  wqe.write({
    qpn: QPN,
    index,
    remote: { address: 0x8000 + offset, rkey: 2 },
    data: [{ address: 0x1000 + offset, length: 8, lkey: 1 }],
  });

test('batches dropped without yielding do not fill the sandbox, and those that are kept still post', () => {
  const ring = new TestRing(4);
  const context = new QueueContext();
  const kept = new Batch();
  const series = kept.writes(remote, local);
  series.add(0, 0, 8);
  const prepared = new PreparedBatch([writeAt(0, 0)], context, () => new Error());
  const offsets = new Uint32Array(2 ** 15);
  // 400 MB of rows in all.
  for (let count = 0; count < 800; count++) {
    new Batch().writes(remote, local).addMany({ remoteOffsets: offsets, offsets, length: 8 });
  }
  expect(sandbox().bytes.length).toBeLessThanOrEqual(256 << 20);

  series.add(8, 8, 8);
  series.addMany({ remoteOffset: 16, offset: 16, length: 8, count: 1 });
  expect(hexOf(kept)).toEqual([writeAt(0, 0).hex, writeAt(8, 1).hex, writeAt(16, 2).hex]);
  ring.post(prepared.move(0, 24, 24), context);
  expect(ring.hexAt(0, 48)).toBe(writeAt(24, 0).hex);
}, 60_000);

test('a batch that is moved out between any two calls keeps every request', () => {
  const batches = [new Batch(), new Batch()];
  const payload = Uint8Array.of(1, 2, 3, 4, 5, 6, 7, 8);
  const steps: ((batch: Batch) => unknown)[] = [
    (batch) => batch.fetchAdd(remote, 8, 1n << 40n),
    (batch) => batch.data(local, 0, 8),
    (batch) => batch.send(2 ** 40),
    ...Array(3).fill((batch: Batch) => batch.inline(payload)),
    (batch) => batch.writes(remote, local).add(0, 0, 8),
    (batch) => batch.signaled(),
    (batch) => batch.writes(remote, local).addMany({ remoteOffset: 0, offset: 0, length: 8, count: 99 }),
    (batch) => batch.imm(7),
    (batch) => batch.add(writeAt(0, 0)),
  ];
  for (const step of steps) {
    for (const batch of batches) step(batch);
    batches[1].memory.leave();
    batches[1].spans.memory.leave();
  }
  expect(hexOf(batches[0])).toHaveLength(103);
  expect(hexOf(batches[1])).toEqual(hexOf(batches[0]));
});

test('closing gives the memory back at once, and may be repeated', () => {
  const nextFree = () => {
    const address = sandbox().allocate(1 << 20);
    sandbox().release(address);
    return address;
  };
  const before = nextFree();
  const batch = new Batch();
  for (let count = 0; count < 40_000; count++) batch.send().data(local, 0, 8);
  batch[Symbol.dispose]();
  batch.close();
  expect([batch.isEmpty, nextFree()]).toEqual([true, before]);
  expect(hexOf(batch.write(remote, 0).data(local, 0, 8))).toEqual([writeAt(0, 0).hex]);

  const context = new QueueContext();
  const prepared = new PreparedBatch([writeAt(0, 0)], context, () => new Error());
  prepared.close();
  expect(() => new TestRing(4).post(prepared, context)).toThrow('the prepared batch is closed');
});

test('two batches that take turns with one span each give it one slot', () => {
  const batches = [new Batch(), new Batch()];
  for (let count = 0; count < 20_000; count++) for (const batch of batches) batch.write(remote, 0).data(local, 0, 8);
  expect(batches[1].encode(QPN).at(-1)?.hex).toBe(writeAt(0, 19_999).hex);
});

test('getters that add to the batch, or grow it, in the middle of a call lose no request', () => {
  const batch = new Batch();
  let inner = 0;
  const meddle = () => {
    for (let count = 0; count < 200; count++, inner++) batch.send().data(local, 0, 1);
  };
  const span = new Proxy(remote, {
    get(target, key) {
      meddle();
      return target[key];
    },
  });
  for (let count = 0; count < 2; count++) batch.write(span, 0).data(local, 0, 8);
  batch.writes(remote, local).addMany({
    remoteOffset: 0,
    offset: 0,
    count: 3,
    get length() {
      meddle();
      return 8;
    },
  });
  const shapes = batch.encode(QPN).map(({ opcode, ds }) => `${opcode}/${ds}`);
  expect(shapes.filter((shape) => shape === '8/3')).toHaveLength(5);
  expect(shapes.filter((shape) => shape === '10/2')).toHaveLength(inner);
  expect(shapes).toHaveLength(inner + 5);
});
