import { describe, expect, test } from 'vitest';
import { type Liberty, type Schedule, softwareNic } from '../../src/index.js';
import { LIBERTY_NAMES } from '../../src/verbs/schedule.js';
import { statuses } from '../verbs/support.js';
import { LITMUS_TESTS } from './litmus.js';
import { runnerOf, steppedCard } from './outcomes.js';
import { FLAG, Rig, WORD, X, Y } from './rig.js';

const SEEDS = 8;
const races = LITMUS_TESTS.flatMap((litmus) => (litmus.race ? [{ ...litmus, ...litmus.race }] : []));
const hex = (number: number) => `0x${number.toString(16)}`;

test.each(LITMUS_TESTS)('$name is good in order, and with every liberty off', (litmus) => {
  const { once, outcomes } = runnerOf(litmus);
  expect(once()).toBe(litmus.good);
  expect(outcomes(SEEDS, { without: LIBERTY_NAMES })).toEqual([litmus.good]);
  expect(softwareNic.libertiesTaken()).toEqual([]);
});

test.each(races)('$name goes wrong through $liberty alone, and the journal says so', ({ liberty, ...litmus }) => {
  const { once } = runnerOf(litmus);
  for (let seed = 1; seed <= SEEDS; seed++) {
    if (once({ seed, only: [liberty] }) !== litmus.good) break;
    expect(seed, 'no seed showed the race').toBeLessThan(SEEDS);
  }
  expect([...new Set(softwareNic.libertiesTaken().map((taken) => taken.liberty))]).toEqual([liberty]);
});

// Several liberties can make a buffer late, so no one of them is to blame for those races.
const ofOneCause = races.filter(({ liberty }) => /order|passing|reread/.test(liberty));

test.each(ofOneCause)('$name is good without $liberty', ({ liberty, ...litmus }) => {
  expect(runnerOf(litmus).outcomes(4 * SEEDS, { without: [liberty] })).toEqual([litmus.good]);
});

test.each(ofOneCause.filter(({ liberty }) => !/byte|reread/.test(liberty)))(
  'whenever $name goes wrong, the journal names the request that got ahead',
  ({ liberty, ...litmus }) => {
    const { once } = runnerOf(litmus);
    for (let seed = 1; seed <= 4 * SEEDS; seed++) {
      if (once({ seed }) === litmus.good) continue;
      const description = expect.stringMatching(/landed before|passed|overtook/);
      expect(softwareNic.libertiesTaken(), `seed ${seed}`).toContainEqual({ liberty, description });
    }
  },
);

test('the journal names both requests and both queue pairs', () => {
  const rig = new Rig(steppedCard());
  softwareNic.setSchedule('hostile', { seed: 1, only: ['queue-order'] });
  rig.put(X);
  rig.add(FLAG, Y, {}, rig.other.client);
  const [first, second] = [rig.client, rig.other.client].map(({ qp }) => hex(qp.number));
  expect(softwareNic.libertiesTaken().at(-1)).toEqual({
    liberty: 'queue-order',
    description: `the atomic on QP ${second} landed before the write that was posted earlier on QP ${first}`,
  });
});

test.each(['mlx5_soft0', 'efa_soft0'])('on a stepped %s, a seed gives the same run, step for step', (name) => {
  const rig = new Rig(steppedCard(name), { operations: ['send', 'read'] });
  function history(seed: number) {
    softwareNic.setSchedule('hostile', { seed });
    rig.clear();
    const states: string[] = [];
    const record = () => states.push(`${rig.local[X]} ${rig.remote[X]} ${rig.remote[Y]}`);
    for (let round = 0; round < 10; round++) {
      rig.local[Y] = 10 + round;
      rig.other.server.postRecv([rig.server.mr.range(X, WORD)]);
      rig.server.postRecv([rig.server.mr.range(Y, WORD)]);
      rig.post({ op: 'send', data: [rig.word(Y)] }, rig.other.client);
      rig.read(X, X);
      rig.post({ op: 'send', data: [rig.word(X)] });
      record();
    }
    for (let count = 0; count < 20; count++) rig.until(() => record() && rig.poll());
    rig.finish();
    for (const side of [rig.server, rig.other.server]) while (side.cq.poll());
    return { states, journal: softwareNic.libertiesTaken() };
  }
  const seeds = Array.from({ length: SEEDS }, (_, index) => index + 1);
  const first = seeds.map(history);
  expect(seeds.toReversed().map(history)).toEqual(first.toReversed());
  expect(new Set(first.map(({ states }) => states.join())).size).toBe(SEEDS);
});

test('work that the hostile device holds runs when the schedule is back in order', async () => {
  const rig = new Rig(steppedCard());
  softwareNic.setSchedule('hostile', { seed: 1, only: ['queue-order'] });
  rig.put(X);
  expect(rig.poll()).toBeUndefined();
  softwareNic.setSchedule('in-order');
  softwareNic.setMode('thread');
  expect((await rig.client.cq.next()).status).toBe('success');
});

test.each(['error', 'reset', 'close'])('a queue pair survives %s at any stage, and so does its neighbour', (ending) => {
  const device = steppedCard();
  const neighbour = new Rig(device);
  for (let seed = 1; seed <= 5 * SEEDS; seed++) {
    softwareNic.setSchedule('hostile', { seed, byteOrder: true });
    using pair = device.loopback({ signalAll: true });
    const { client, server } = pair;
    const kinds = ['read', 'write', 'write', 'read'] as const;
    client.qp.post(kinds.map((op, id) => ({ op, id, data: [client.mr], remote: server.mr })));
    neighbour.put(X, { value: seed });
    for (let stage = 0; stage < seed % 5; stage++) softwareNic.step({ once: true });
    if (ending === 'close') client.qp.close();
    else client.qp.modify({ state: ending as 'error' | 'reset' });
    neighbour.finish();
    expect(neighbour.remote[X]).toBe(seed);
    if (ending === 'error')
      expect(statuses(client.cq).join()).toMatch(/^(?=(\w+,){3}\w+$)(success,?)*(wr_flush_err,?)*$/);
    else expect(softwareNic.step()).toBe(0);
  }
});

describe('setSchedule refuses', () => {
  test.each([
    ['nasty', undefined, /schedule must be .*in-order.*hostile/],
    ['hostile', 7, /options must be an object/],
    ['hostile', { seed: -1 }, /seed must be/],
    ['hostile', { seed: 0.5 }, /seed must be/],
    ['hostile', { sead: 1 }, /sead/],
    ['hostile', { only: 'poison' }, /only must be/],
    ['hostile', { without: ['poisson' as Liberty] }, /poisson/],
    ['hostile', { byteOrder: 'no' }, /byteOrder must be/],
  ])('%s with %j', (schedule, options, message) => {
    expect(() => softwareNic.setSchedule(schedule as Schedule, options as never)).toThrow(message);
  });
});
