import { mkdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { isUpToDate, runStep, runSteps } from '../../src/setup/compiler.js';
import { withLock } from '../../src/setup/lock.js';
import { scratchFolder } from '../support/process.js';

function sourceWithHeader(body: string) {
  const folder = join(scratchFolder(), 'a $folder #1');
  mkdirSync(folder);
  writeFileSync(join(folder, 'a.h'), '');
  writeFileSync(join(folder, 'a.cpp'), `#include "a.h"\n${body}\n`);
  return {
    header: join(folder, 'a.h'),
    step: { output: join(folder, 'a.o'), inputs: [join(folder, 'a.cpp')], flags: ['-c'] },
  };
}

test('a step is stale until it has run, and again when a header or a flag changes', async () => {
  const { header, step } = sourceWithHeader('int answer;');
  expect(isUpToDate(step)).toBe(false);
  await runStep(step);
  expect(isUpToDate(step)).toBe(true);
  expect(isUpToDate({ ...step, flags: ['-c', '-O1'] })).toBe(false);
  const later = new Date(Date.now() + 60_000);
  utimesSync(header, later, later);
  expect(isUpToDate(step)).toBe(false);
});

test("a failed step rejects with the compiler's words and stays stale", async () => {
  const { step } = sourceWithHeader('#error planted');
  await expect(runSteps([step], () => {})).rejects.toThrow(/planted/);
  expect(isUpToDate(step)).toBe(false);
});

test('a lock admits one holder at a time', async () => {
  const lock = join(scratchFolder(), 'lock');
  const events: string[] = [];
  const hold = () =>
    withLock(lock, async () => {
      events.push('in');
      await sleep(20);
      events.push('out');
    });
  await Promise.all([hold(), hold()]);
  expect(events).toEqual(['in', 'out', 'in', 'out']);
});

test("a killed holder's lock is taken over", async () => {
  const lock = join(scratchFolder(), 'lock');
  mkdirSync(lock);
  utimesSync(lock, 1, 1);
  expect(await withLock(lock, async () => 'ran')).toBe('ran');
});
