import { expect, test } from 'vitest';
import { PreparedBatch } from '../../src/batch/prepared.js';
import { QueueContext } from '../../src/sandbox/queue-context.js';
import { PostOption, PostStatus } from '../../src/sandbox/records/queue.js';
import { Batch, Span, type Wqe, wqe } from '../../src/wqe/index.js';
import { BLOCK, QPN, TestRing } from './ring.js';
import { Dice } from './scenario.js';

const local = new Span({ address: 0x7f00_1234_0000n, length: 4096, lkey: 0x1234 });
const remote = new Span({ address: 0xfedc_ba98_7654_3200n, rkey: 0x8000_5678 });
const words = (built: Wqe) => built.hex.replace(/.{8}(?=.)/g, '$& ');

test('requests come out as the hardware lays them out', () => {
  const batch = new Batch();
  batch.write(remote, 0x10).data(local, 0x20, 0x200).imm(0xdead_beef).signaled();
  batch
    .send()
    .inline(Uint8Array.of(1, 2, 3, 4, 5))
    .solicited();
  batch.compareSwap(remote, 8, 0x1111_2222_3333_4444n, 5).data(local, 0, 8).fence();
  batch.reads(remote, local).add(0x100, 0x40, 0x30);
  expect(batch.encode(QPN).map(words)).toEqual([
    '00000009 0001a403 00000008 deadbeef fedcba98 76543210 80005678 00000000 00000200 00001234 00007f00 12340020',
    '0000010a 0001a402 00000002 00000000 80000005 01020304 05000000 00000000',
    '00000211 0001a404 00000080 00000000 fedcba98 76543208 80005678 00000000 00000000 00000005 11112222 33334444 00000008 00001234 00007f00 12340000',
    '00000310 0001a403 00000000 00000000 fedcba98 76543300 80005678 00000000 00000030 00001234 00007f00 12340040',
  ]);
});

test('a reused inline array is read afresh each time', () => {
  const payload = new Uint8Array(20);
  const batch = new Batch();
  for (let round = 1; round <= 4; round++) batch.send().inline(payload.fill(round));
  expect(batch.encode(QPN).map(({ bytes }) => [...new Set(bytes.subarray(20, 40))])).toEqual([[1], [2], [3], [4]]);
});

test('a batch grows, and keeps its spans apart from those of another batch', () => {
  const spans = Array.from({ length: 5000 }, (_, at) => new Span({ address: at * 64, length: 64, lkey: at }));
  const [forward, backward] = [new Batch(), new Batch()];
  for (let round = 0; round < 2; round++) {
    forward.clear();
    backward.clear();
    for (const [at, span] of spans.entries()) {
      forward.send().data(span, 0, 1);
      backward.send().data(spans[spans.length - 1 - at], 0, 1);
    }
    const lkeys = (batch: Batch) => batch.encode(QPN).map(({ bytes }) => Buffer.from(bytes).readUInt32BE(20));
    expect(lkeys(forward)).toEqual([...spans.keys()]);
    expect(lkeys(backward)).toEqual([...spans.keys()].reverse());
  }
});

test('many WQEs of the largest size fit in one batch', () => {
  const largest = wqe.send({ qpn: QPN, inline: new Uint8Array(988).fill(7) });
  const batch = new Batch();
  for (let count = 0; count < 40; count++)
    count % 2 ? batch.add(largest) : batch.send().inline(largest.bytes.subarray(20));
  expect(batch.encode(QPN).map((built) => built.with({ 'ctrl.wqe_index': 0 }).hex)).toEqual(
    Array(40).fill(largest.hex),
  );
});

test.each<[string, (batch: Batch) => unknown, RegExp]>([
  ['a negative offset', (batch) => batch.write(remote, -1), /offset must be a whole number/],
  ['a fraction', (batch) => batch.write(remote, 0.5), /offset must be a whole number/],
  ['a string', (batch) => batch.write(remote, '8' as never), /offset must be a number/],
  ['a bigint offset', (batch) => batch.write(remote, 8n as never), /BigInt/],
  ['a bigint id', (batch) => batch.send(8n as never), /BigInt/],
  ['an id that has lost bits', (batch) => batch.send(2 ** 53), /id must be a whole number/],
  ['a length of 2 GiB', (batch) => batch.data(local, 0, 2 ** 31), /length must be a whole number/],
  ['a region in place of a span', (batch) => batch.write({ address: 0n, rkey: 1 } as never, 0), /new Span/],
  ['no span', (batch) => batch.write(undefined as never, 0), /undefined/],
  ['a span with the wrong key', (batch) => batch.write(local, 0), /has no rkey/],
  ['an operand of 65 bits', (batch) => batch.fetchAdd(remote, 0, 1n << 64n), /0 to 0xffffffffffffffff,/],
  ['a negative operand', (batch) => batch.compareSwap(remote, 0, -1, 0), /operand must be a whole number/],
  ['imm of 33 bits', (batch) => batch.imm(2 ** 32), /imm must be a whole number/],
  ['too much inline data', (batch) => batch.inline(new Uint8Array(989)), /from 0 to 988/],
  ['text as inline data', (batch) => batch.inline('abc' as never), /Uint8Array/],
  ['text as a WQE', (batch) => batch.add('0a' as never), /Wqe or a Uint8Array/],
  ['a negative length in a series', (batch) => batch.writes(remote, local).add(0, 0, -1), /length must be/],
  ['a fraction in a series', (batch) => batch.writes(remote, local).add(0, 0.5, 1), /offset must be/],
])('%s is refused, and leaves the batch as it was', (_, misuse, message) => {
  const batch = new Batch().send().data(local, 0, 8);
  const before = batch.encode(QPN).map(words);
  expect(() => misuse(batch)).toThrow(message);
  expect(batch.encode(QPN).map(words)).toEqual(before);
});

test('calls that add to a request need one that can take them', () => {
  expect(() => new Batch().signaled()).toThrow(/start a request/);
  expect(() => new Batch().add(wqe.nop({ qpn: QPN })).signaled()).toThrow(/start a request/);
  expect(() => new Batch().read(remote, 0).imm(1)).toThrow(/can carry imm/);
  expect(() => new Batch().send().imm(1).invalidate(2)).toThrow(/without imm/);
  expect(() => new Batch().data(local, 0, 8).encode(QPN)).toThrow(/request 0 .* follows no send/);
  expect(() => new Batch().send().send().data(local, 4090, 8).encode(QPN)).toThrow(/request 1 .* end of its span/);
  expect(() => new Batch().send().inline(new Uint8Array(988)).data(local, 0, 8).encode(QPN)).toThrow(/1008 bytes/);
});

test('a span must lie inside the address space', () => {
  expect(() => new Span({ address: -1n, lkey: 1 })).toThrow(/0 to 0xffffffffffffffff,/);
  expect(() => new Span({ address: 2n ** 64n - 8n, length: 9, lkey: 1 })).toThrow(/from 0 to 8/);
  expect(() => new Span({ address: 0n })).toThrow(/lkey or an rkey/);
});

test('a prepared WQE takes only the changes that it has a place for', () => {
  const context = new QueueContext();
  const wqes = [wqe.nop({ qpn: QPN }), wqe.localInvalidate({ qpn: QPN, key: 0x1200 })];
  const prepared = new PreparedBatch(wqes, context, () => new Error());
  expect(() => prepared.setLength(0, 8)).toThrow(/no data pointer/);
  expect(() => prepared.setImm(1, 8)).toThrow(/without imm/);
  expect(() => prepared.setId(2, 0)).toThrow(/position must be a whole number from 0 to 1/);
  expect(() => prepared.move(0, -8)).toThrow(/offset must be/);
});

test('any bytes go into a ring unvalidated, and touch only their own blocks', () => {
  const dice = new Dice(3);
  const ring = new TestRing(32);
  const context = new QueueContext();
  const batch = new Batch();
  for (let round = 0; round < 1500; round++) {
    const bytes = Uint8Array.from({ length: dice.pick([0, 5, 8, 16, 64, 100, 1008, 1500]) }, () => dice.below(256));
    const stated = dice.mostly(0, [1, 2, 16], 4);
    const blocks = stated || Math.max(Math.ceil((bytes[7] & 0x3f) / 4), 1);
    const start = ring.get('producer');
    ring.set({ consumer: start });
    const others = ring.hexAt(start + blocks, (32 - blocks) * BLOCK);
    expect(ring.post(batch.clear().addBlocks(bytes, 0, stated), context, PostOption.keepIndex)).toBe(PostStatus.posted);
    const padded = Buffer.concat([bytes], blocks * BLOCK);
    expect(ring.hexAt(start, blocks * BLOCK)).toBe(padded.toString('hex'));
    expect(ring.hexAt(start + blocks, (32 - blocks) * BLOCK)).toBe(others);
    expect(ring.get('producer')).toBe(start + blocks);
  }
  expect(ring.isIntact).toBe(true);
});
