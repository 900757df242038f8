import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Heap } from '../../src/sandbox/heap.js';
import { KeyTable } from '../../src/sandbox/key-table.js';
import { QueueContext } from '../../src/sandbox/queue-context.js';
import { sandbox } from '../../src/sandbox/sandbox.js';
import { validateIn } from '../../src/wqe/validate.js';
import { send } from '../wqe/rules/case.js';

test('blocks are aligned, never overlap, and merge again when all are given back', () => {
  const step = fc.record({
    size: fc.integer({ min: 1, max: 500 }),
    align: fc.constantFrom(1, 16, 256),
    frees: fc.option(fc.nat(), { freq: 2 }),
  });
  const property = fc.property(fc.array(step, { size: 'medium' }), (steps) => {
    const heap = new Heap(100, 100_100);
    const live: { start: number; end: number }[] = [];
    for (const { size, align, frees } of steps) {
      const start = heap.take(size, align) as number;
      expect(start % align).toBe(0);
      expect(live.filter((other) => start < other.end && other.start < start + size)).toEqual([]);
      live.push({ start, end: start + size });
      if (frees !== null) heap.give(live.splice(frees % live.length, 1)[0].start);
    }
    for (const { start } of live) heap.give(start);
    expect(heap.take(100_000, 1)).toBe(100);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test('memory comes zeroed, keeps its contents as it grows, and is released only once', () => {
  const box = sandbox();
  const first = box.allocate(64);
  box.bytes.fill(7, first, first + 64);
  const large = box.allocate(8 << 20, 4096);
  expect([large % 4096, box.bytes[first], box.bytes[large + (8 << 20) - 1]]).toEqual([0, 7, 0]);
  box.release(first);
  expect(() => box.release(first)).toThrow(/not allocated/);
  expect(box.allocate(64)).toBe(first);
  expect(box.bytes[first]).toBe(0);
  expect(() => box.allocate(2 ** 31)).toThrow(/no room/);
});

test('the key table agrees with a Set through growth, collisions and deletion', () => {
  // Few indexes, so that many keys share a probe sequence.
  const key = fc.tuple(fc.nat(12), fc.nat(5)).map(([index, byte]) => index * 0x100 + byte);
  const property = fc.property(fc.array(fc.tuple(fc.boolean(), key), { minLength: 80, maxLength: 200 }), (steps) => {
    const keys = new KeyTable();
    const context = new QueueContext({}, { keys });
    const known = new Set<number>();
    for (const [adds, key] of steps) {
      if (adds) keys.set({ key });
      else keys.delete(key);
      known[adds ? 'add' : 'delete'](key);
    }
    for (const [, key] of steps) expect(validateIn(send.with({ 'data.lkey': key }), context).ok).toBe(known.has(key));
    context.release();
    keys.release();
  });
  fc.assert(property, { seed: 1, numRuns: 20 });
});

test('the holes that aligned rings leave are filled by small records, and not searched for each new ring', () => {
  const heap = new Heap(16, 2 ** 31);
  // Searching every hole each time would take some 10^10 steps.
  const rings = Array.from({ length: 150_000 }, () => heap.take(4096 + 64, 4096));
  expect(rings.at(-1)).toBe(4096 + 149_999 * 8192);
  expect(heap.take(96, 16)).toBeLessThan(rings.at(-1) as number);
});
