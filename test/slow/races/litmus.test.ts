import { expect, test } from 'vitest';
import { LITMUS_TESTS } from '../../races/litmus.js';
import { runnerOf } from '../../races/outcomes.js';

const SEEDS = 1000;

test.each(LITMUS_TESTS)('$name: every allowed outcome appears, and no other ($source)', (litmus) => {
  const { good, race } = litmus;
  expect(runnerOf(litmus).outcomes(SEEDS)).toEqual([good, ...(race?.bad ?? [])].sort());
});

test.each(LITMUS_TESTS.filter(({ race }) => race))('$name: $race.cure leaves the good outcome alone', (litmus) => {
  expect(runnerOf(litmus).outcomes(SEEDS, {}, true)).toEqual([litmus.good]);
});
