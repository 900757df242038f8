// addMany() against the same requests added one at a time.
import { expect, test } from 'vitest';
import { fastPathHits } from '../../src/sandbox/fast-paths.js';
import { QueueContext } from '../../src/sandbox/queue-context.js';
import { PostStatus } from '../../src/sandbox/records/queue.js';
import { refusedRequest } from '../../src/sandbox/rings/work-rings.js';
import { Batch, type Series, Span } from '../../src/wqe/index.js';
import { QPN, TestRing } from './ring.js';
import { Dice } from './scenario.js';

const local = new Span({ address: 0x7f00_1234_0000n, length: 2 ** 33, lkey: 0x1234 });
const remote = new Span({ address: 0x7e00_0000_0000n, length: 2 ** 33, rkey: 0x5678 });
const two = Uint32Array.of(0, 64);
const hexOf = (batch: Batch) => batch.encode(QPN).map(({ hex }) => hex.replace(/.{8}(?=.)/g, '$& '));

test('arrays and strides come out as the hardware lays them out, and signaled() marks the last', () => {
  const batch = new Batch();
  batch
    .writes(remote, local)
    .addMany({ remoteOffsets: Uint32Array.of(0x300, 0x100), offsets: Uint32Array.of(0x40, 0), length: 0x20 });
  batch.reads(remote, local).addMany({ count: 2, remoteOffset: 0x1000, remoteStride: 0x1000, offset: 8, length: 0x10 });
  expect(hexOf(batch.signaled())).toEqual([
    '00000008 0001a403 00000000 00000000 00007e00 00000300 00005678 00000000 00000020 00001234 00007f00 12340040',
    '00000108 0001a403 00000000 00000000 00007e00 00000100 00005678 00000000 00000020 00001234 00007f00 12340000',
    '00000210 0001a403 00000000 00000000 00007e00 00001000 00005678 00000000 00000010 00001234 00007f00 12340008',
    '00000310 0001a403 00000008 00000000 00007e00 00002000 00005678 00000000 00000010 00001234 00007f00 12340018',
  ]);
});

test('any mix of arrays and strides posts the bytes and ids of add(), also past 31 bits and with empty buffers', () => {
  const dice = new Dice(4);
  const ring = new TestRing(512);
  const context = new QueueContext();
  const batch = new Batch();
  const posted = (count: number) => {
    ring.set({ producer: 0, consumer: 0 });
    expect(ring.post(batch, context)).toBe(PostStatus.posted);
    expect(ring.get('producer')).toBe(count);
    return [batch.encode(QPN).map(({ hex }) => hex), Array.from({ length: count }, (_, at) => ring.idAt(at))];
  };
  let [requests, fast] = [0, 0];
  for (let round = 0; round < 400; round++) {
    const count = dice.mostly(dice.below(14), [64, 300], 40);
    const column = (usual: () => number, odd: number[]) =>
      dice.oneIn(2) ? Uint32Array.from({ length: count }, () => dice.mostly(usual(), odd, 100)) : undefined;
    const offsetOf = () => dice.mostly(dice.below(9999), [2 ** 31 - 64, 2 ** 32], 20);
    const [remoteOffsets, offsets] = [0, 1].map(() =>
      column(() => dice.below(9999), [2 ** 31 - 1, 2 ** 31, 2 ** 32 - 1]),
    );
    const lengths = column(() => 1 + dice.below(99), [0, 2 ** 31 - 1]);
    const [remoteOffset, offset, remoteStride, stride] = [offsetOf(), offsetOf(), dice.below(99), dice.below(99)];
    const length = dice.mostly(64, [0, 1]);
    const firstId = dice.mostly(dice.below(99), [2 ** 31 - 2, 2 ** 40], 20);

    const one = batch.clear().writes(remote, local);
    for (let at = 0; at < count; at++) {
      one.add(
        remoteOffsets?.[at] ?? remoteOffset + at * remoteStride,
        offsets?.[at] ?? offset + at * stride,
        lengths?.[at] ?? length,
        firstId + at,
      );
    }
    const expected = posted(count);
    batch
      .clear()
      .writes(remote, local)
      .addMany({
        ...(remoteOffsets ? { remoteOffsets } : { remoteOffset, remoteStride }),
        ...(offsets ? { offsets } : { offset, stride }),
        ...(lengths ? { lengths } : { length }),
        count,
        firstId,
      });
    const before = fastPathHits('series');
    ring.set({ producer: 0, consumer: 0 });
    ring.post(batch, context);
    fast += fastPathHits('series') - before;
    requests += count;
    expect(posted(count)).toEqual(expected);
  }
  expect(fast).toBeGreaterThan(requests / 2);
  expect(ring.isIntact).toBe(true);
});

test('against keys, across the end of the ring and with any last touch, columns meet the fate of add()', () => {
  const dice = new Dice(5);
  const ring = new TestRing(16);
  const keys = [
    { key: 0x1234, address: local.address, length: 4096, kind: 'region' },
    { key: 0x5678, address: remote.address, length: 2048, kind: 'region', access: ['remoteWrite'] },
  ] as const;
  const context = new QueueContext({ keys, peer: { keys }, device: { maxMessageBytes: 200 } });
  const touches: ((batch: Batch) => unknown)[] = [
    () => {},
    (batch) => batch.signaled().fence(),
    (batch) => batch.solicited().imm(7).signaled(),
    (batch) => batch.signaled().writes(remote, local).add(1, 2, 3, 4),
  ];
  const statuses = new Set<number>();
  for (let round = 0; round < 1500; round++) {
    const [count, start, touch] = [1 + dice.below(17), dice.below(16), dice.pick(touches)];
    const lengths = Uint32Array.from({ length: count }, () => dice.mostly(64, [0, 1, 200, 201], 20));
    const near = (end: number) => lengths.map((length) => dice.mostly(8, [end - length, end - length + 1], 20));
    const [remoteOffsets, offsets] = [near(2048), near(4096)];
    const fateOf = (fill: (series: Series) => void) => {
      const batch = new Batch();
      fill(batch.writes(remote, local));
      touch(batch);
      ring.ring.bytes.fill(0);
      ring.set({ producer: start, consumer: start });
      const status = ring.post(batch, context);
      batch.close();
      statuses.add(status);
      if (status !== PostStatus.posted) return [status, refusedRequest(), ring.get('producer')];
      const counters = Array.from({ length: ring.get('producer') - start }, (_, at) => start + at);
      return counters.map((counter, at) => [ring.idAt(counter), ring.hexAt(counter, lengths[at] === 0 ? 32 : 48)]);
    };
    const isUniform = lengths.every((length) => length === 64);
    const many = { remoteOffsets, offsets, firstId: 9, ...(isUniform ? { length: 64 } : { lengths }) };
    expect(fateOf((series) => series.addMany(many))).toEqual(
      fateOf((series) => {
        for (let at = 0; at < count; at++) series.add(remoteOffsets[at], offsets[at], lengths[at], 9 + at);
      }),
    );
  }
  expect(statuses).toEqual(new Set([PostStatus.posted, PostStatus.full, PostStatus.invalid]));
  expect(ring.isIntact).toBe(true);
});

test('a length of 2 GiB in an array is refused, and never cut down to its field', () => {
  const batch = new Batch();
  batch.writes(remote, local).addMany({ remoteOffsets: two, offsets: two, lengths: Uint32Array.of(8, 2 ** 31) });
  expect(() => batch.imm(1)).toThrow(/length must be a whole number/);
  expect(() => batch.encode(QPN)).toThrow('request 1 of the batch has a buffer of 2 GiB or more');
});

test('one request past its span refuses the whole batch, and is named', () => {
  const batch = new Batch();
  const small = new Span({ address: 0n, length: 256, rkey: 1 });
  batch.writes(small, local).addMany({ remoteOffsets: Uint32Array.of(0, 192, 193, 0), offset: 0, length: 64 });
  expect(() => batch.encode(QPN)).toThrow('request 2 of the batch runs past the end of its remote span');
});

test.each<[object, RegExp]>([
  [{ remoteOffsets: [0, 64], offsets: two, length: 8 }, /remoteOffsets must be a Uint32Array/],
  [{ remoteOffsets: two, offsets: Int32Array.of(0, -1), length: 8 }, /offsets must be a Uint32Array/],
  [{ remoteOffsets: two, offsets: Uint32Array.of(0), length: 8 }, /offsets has 1 elements, and there are 2 requests/],
  [{ remoteOffsets: two, offsets: two }, /length is missing/],
  [{ remoteOffsets: two, length: 8 }, /offset is missing/],
  [{ remoteOffsets: two, offset: 0, lengths: two }, /stride is missing/],
  [{ remoteOffsets: two, offsets: two, stride: 8, length: 8 }, /offsets or offset and stride, not both/],
  [{ remoteOffset: 0, offset: 0, length: 8 }, /count is missing/],
  [{ remoteOffset: 0, offset: 0, length: 8, count: 2 ** 15 + 1 }, /count must be a whole number from 0 to 32768/],
  [{ remoteOffset: 0, offset: 0, stride: -8, length: 8, count: 2 }, /stride must be a whole number/],
  [{ remoteOffsets: two, offsets: two, length: 8, firstId: Number.MAX_SAFE_INTEGER }, /id must be a whole number/],
])('bad arguments add nothing: %#', (requests, message) => {
  const batch = new Batch();
  const series = batch.writes(remote, local);
  const before = hexOf(batch.send().data(local, 0, 8).signaled());
  expect(() => series.addMany(requests)).toThrow(message);
  expect(hexOf(batch.signaled())).toEqual(before);
});
