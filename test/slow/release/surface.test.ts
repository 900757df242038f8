import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packageRoot } from '../../../src/setup/paths.js';
import { breaks, surfaceOf } from './surface.mjs';

const released = JSON.parse(readFileSync(new URL('fixtures/1cc2e11.json', import.meta.url), 'utf8'));

test('every export, member, flag and rule of the last release is still there', async () => {
  expect(breaks(released, await surfaceOf(packageRoot, released))).toEqual([]);
});

test('a removal or a new required argument is a break, and an addition is not', () => {
  const pinned = { 'f()': ['void'], 'f(0).depth': ['number', 'undefined'] };
  expect(breaks(pinned, { ...pinned, 'f(0).size': ['number'], 'f(1)': ['string', 'undefined'] })).toEqual([]);
  expect(breaks(pinned, { 'f()': ['void'], 'f(0).depth': ['number'], 'f(1)': ['string'] })).toEqual([
    'f(0).depth has lost undefined',
    'f(1) is a new required argument',
  ]);
});
