import fc from 'fast-check';
import { expect, test } from 'vitest';
import { validateRing, type Wqe, wqe } from '../../src/wqe/index.js';
import { buffer, qpn, send, times, zeros } from './rules/case.js';

/** Posts sends of these many pointers from a counter on, as a correct writer would. */
function post(blocks: number, start: number, pointerCounts: number[]) {
  const ring = zeros(64 * blocks);
  const posted: { counter: number; built: Wqe }[] = [];
  let counter = start;
  for (const count of pointerCounts) {
    const built = wqe.send({ qpn, index: counter % 0x1_0000, signaled: true, data: times(count, buffer) });
    for (const [offset, byte] of built.bytes.entries()) ring[(64 * counter + offset) % ring.length] = byte;
    posted.push({ counter, built });
    counter += Math.ceil(built.ds / 4);
  }
  return { ring, producer: counter, intact: posted.filter((each) => each.counter >= counter - blocks) };
}

test('the WQEs still whole in a ring are read oldest first, with or without its counters', () => {
  const counts = fc.array(fc.integer({ min: 0, max: 14 }), { minLength: 1, maxLength: 30, size: 'max' });
  const property = fc.property(
    fc.constantFrom(4, 16, 64),
    fc.constantFrom(0, 1000, 0xfff0),
    counts,
    (blocks, start, pointers) => {
      const { ring, producer, intact } = post(blocks, start, pointers);
      for (const counters of [
        {},
        { producer },
        { consumer: intact[0].counter },
        { producer, consumer: intact[0].counter },
      ]) {
        const { ok, entries } = validateRing(ring, { transport: 'rc', ring: counters });
        expect(entries.map(({ hex }) => hex)).toEqual(intact.map(({ built }) => built.hex));
        expect([ok, entries.flatMap(({ findings }) => findings)]).toEqual([true, []]);
      }
    },
  );
  fc.assert(property, { seed: 3, numRuns: 100 });
});

test("a lone WQE that wraps is not taken to start at the pointer on the ring's first block", () => {
  // Read as a control segment, a pointer of 8 bytes is an RDMA_WRITE with index 0.
  const built = wqe.send({ qpn, index: 3, signaled: true, data: times(5, { ...buffer, length: 8, lkey: 0x1203 }) });
  const ring = zeros(256);
  ring.set(built.bytes.subarray(0, 64), 192);
  ring.set(built.bytes.subarray(64));
  expect(validateRing(ring).entries.map(({ hex }) => hex)).toEqual([built.hex]);
});

test('a slot in the middle that was overwritten is reported, not skipped', () => {
  const { ring } = post(8, 100, times(8, 1));
  ring.set(send.with({ 'ctrl.qpn': 9 }).bytes, 64 * (103 % 8));
  const { ok, entries } = validateRing(ring, { qpn });
  expect([ok, entries.length, entries[3].findings[0].slip]).toEqual([false, 8, 'overwritten']);
});

test('counters further apart than the ring is long are an overrun', () => {
  const { entries } = validateRing(post(4, 0, times(4, 1)).ring, { ring: { consumer: 0, producer: 60_000 } });
  expect(entries.map(({ findings }) => findings[0]?.rule)).toEqual([...times(4, undefined), 'ring-overrun']);
});

test('an unused ring holds nothing, and a size that is no ring is refused', () => {
  expect(validateRing(zeros(1024))).toEqual({ ok: true, entries: [], findings: [] });
  expect(() => validateRing(zeros(192))).toThrow(/power of two of 64-byte blocks/);
  expect(() => validateRing(zeros(256), { ring: { blocks: 8 } })).toThrow(/ring.blocks is 8, but the bytes hold 4/);
});
