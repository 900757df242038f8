// The fast encoders against the typed builder and the full validator: the same bytes, and the same verdicts.

import { expect, test } from 'vitest';
import { PreparedBatch } from '../../src/batch/prepared.js';
import { fastPathHits } from '../../src/sandbox/fast-paths.js';
import { QueueContext } from '../../src/sandbox/queue-context.js';
import { PostStatus } from '../../src/sandbox/records/queue.js';
import { sandbox } from '../../src/sandbox/sandbox.js';
import { readFindings } from '../../src/wqe/findings.js';
import { Batch } from '../../src/wqe/index.js';
import { validateIn } from '../../src/wqe/validate.js';
import { BLOCK, TestRing } from './ring.js';
import { addTo, build, Dice, leavesItsSpans, randomOffset, randomQueue, randomRequests } from './scenario.js';

const ROUNDS = Number(process.env.WQEKIT_TEST_ROUNDS ?? 4500);
const CAPACITY = 16;
const STARTS = [0, 2 ** 16, 2 ** 24, 2 ** 31, 2 ** 32];

const blocksOf = (wqe) => Math.ceil(wqe.byteLength / BLOCK);
const indexOf = (counter: number) => counter % 2 ** 16;

/** Puts the producer just before a counter's wrap, with some WQEs still the card's. */
function placeRing(dice: Dice, ring: TestRing) {
  const start = (dice.pick(STARTS) + 2 ** 32 - dice.below(CAPACITY)) % 2 ** 32;
  const live = dice.mostly(dice.below(3), [CAPACITY - 2, CAPACITY - 1, CAPACITY], 10);
  ring.set({ producer: start, consumer: indexOf(start + 2 ** 16 - live) });
  const liveBytes = () => ring.hexAt(start + CAPACITY - live, live * BLOCK);
  return { start, free: CAPACITY - live, liveBytes, before: liveBytes() };
}

/** What must come of posting these WQEs in order: the first refusal, or where each lands. */
function predict(items, make, context, { start, free }) {
  const placed = [];
  let used = 0;
  for (const [position, item] of items.entries()) {
    const refusal = (statuses: number[], findings?) => ({
      position,
      statuses: used === free ? [...statuses, PostStatus.full] : statuses,
      findings,
    });
    const wqe = make(item, indexOf(start + used));
    if (!wqe) return refusal([PostStatus.outsideLocalSpan, PostStatus.outsideRemoteSpan]);
    const { ok, findings } = validateIn(wqe, context);
    if (!ok) return refusal([PostStatus.invalid], findings);
    if (used + blocksOf(wqe) > free) return refusal([PostStatus.full]);
    placed.push({ counter: start + used, wqe, id: item.id });
    used += blocksOf(wqe);
  }
  return { placed, used };
}

function compare(ring: TestRing, place, status: number, expected) {
  if (expected.placed) {
    expect(status).toBe(PostStatus.posted);
    const found = expected.placed.map(
      ({ counter, wqe }) => `${ring.idAt(counter)} ${ring.hexAt(counter, wqe.byteLength)}`,
    );
    expect(found.join('\n')).toBe(expected.placed.map(({ id, wqe }) => `${id} ${wqe.hex}`).join('\n'));
  } else {
    expect(expected.statuses).toContain(status);
    expect(sandbox().exports.refusedRequest()).toBe(expected.position);
    if (status === PostStatus.invalid) expect(readFindings()).toEqual(expected.findings);
  }
  expect(ring.get('producer')).toBe((place.start + (expected.used ?? 0)) % 2 ** 32);
  expect(place.liveBytes()).toBe(place.before);
}

/** Counts outcomes, so that a generator that stops reaching one fails the test. */
function tally() {
  const counts = new Map<number, number>();
  return {
    add: (status: number) => counts.set(status, (counts.get(status) ?? 0) + 1),
    of: (status: number) => counts.get(status) ?? 0,
  };
}

test('a batch gives the bytes of the builder and the verdict of the validator', () => {
  const dice = new Dice(1);
  const ring = new TestRing(CAPACITY);
  const context = new QueueContext();
  const batch = new Batch();
  const outcomes = tally();
  const before = { requests: fastPathHits('requests'), series: fastPathHits('series') };
  for (let round = 0; round < ROUNDS; round++) {
    const queue = randomQueue(dice);
    context.update(queue.context);
    const requests = randomRequests(dice, queue);
    batch.clear();
    for (const request of requests) addTo(batch, request);
    const place = placeRing(dice, ring);
    const make = (request, index: number) => (leavesItsSpans(request) ? undefined : build(request, index));
    const expected = predict(requests, make, context, place);
    const status = ring.post(batch, context);
    compare(ring, place, status, expected);
    outcomes.add(status);
  }
  expect(ring.isIntact).toBe(true);
  expect(outcomes.of(PostStatus.posted)).toBeGreaterThan(ROUNDS / 5);
  for (const name of ['invalid', 'full', 'outsideLocalSpan', 'outsideRemoteSpan']) {
    expect(outcomes.of(PostStatus[name]), name).toBeGreaterThan(ROUNDS / 200);
  }
  // Or the comparison would be of the general encoder alone.
  expect(fastPathHits('requests') - before.requests).toBeGreaterThan(ROUNDS / 2);
  expect(fastPathHits('series') - before.series).toBeGreaterThan(ROUNDS / 10);
});

/** Changes entry `position` at random, and gives the request that it then stands for. */
function change(dice: Dice, prepared: PreparedBatch, position: number, request) {
  const first = request.pieces.find(({ span, length }) => span && length > 0);
  const changed = { ...request, id: dice.mostly(position, [2 ** 40 + 1], 4), pieces: [...request.pieces] };
  let offset = 0;
  if (first) {
    const length = dice.mostly(first.length, [1, first.length + 1, Math.ceil(first.length / 2), 200], 6);
    offset = Math.min(Math.max(randomOffset(dice, first.span, length) - first.offset, 0), 2 ** 31 - 1);
    changed.pieces[request.pieces.indexOf(first)] = { ...first, offset: first.offset + offset, length };
    prepared.setLength(position, length);
  }
  const remoteOffset = Math.max(randomOffset(dice, request.remote, request.length) - request.remoteOffset, 0) % 2 ** 31;
  changed.remoteOffset += remoteOffset;
  if (request.imm !== undefined) changed.imm = dice.below(2 ** 32);
  if (request.imm !== undefined) prepared.setImm(position, changed.imm);
  prepared.move(position, offset, remoteOffset).setId(position, changed.id);
  return changed;
}

test('a changed prepared WQE gives the bytes of the builder and the verdict of the validator', () => {
  const dice = new Dice(2);
  const ring = new TestRing(CAPACITY);
  const context = new QueueContext();
  const outcomes = tally();
  const before = fastPathHits('prepared');
  for (let round = 0; round < ROUNDS / 3; round++) {
    const queue = randomQueue(dice);
    context.update(queue.context);
    const requests = randomRequests(dice, queue).filter((request) => validateIn(build(request, 77), context).ok);
    if (requests.length === 0) continue;
    const wqes = requests.map((request) => build(request, 77));
    const prepared = new PreparedBatch(wqes, context, () => new Error('a sound WQE was refused'));
    for (let post = 0; post < 3; post++) {
      // The keys and the limits that the WQEs were prepared under may be gone by now.
      if (post > 0 && dice.oneIn(5)) context.update(randomQueue(dice).context);
      const changed = requests.map((request, position) => change(dice, prepared, position, request));
      const place = placeRing(dice, ring);
      const expected = predict(changed, build, context, place);
      const status = ring.post(prepared, context);
      compare(ring, place, status, expected);
      outcomes.add(status);
    }
  }
  expect(ring.isIntact).toBe(true);
  expect(outcomes.of(PostStatus.posted)).toBeGreaterThan(ROUNDS / 5);
  expect(outcomes.of(PostStatus.invalid)).toBeGreaterThan(ROUNDS / 10);
  expect(outcomes.of(PostStatus.full)).toBeGreaterThan(ROUNDS / 200);
  expect(fastPathHits('prepared') - before).toBeGreaterThan(ROUNDS / 4);
});
