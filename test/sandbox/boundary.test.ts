import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

/** The files through which code could reach the module's memory, allocate in it, or learn where a member lies. */
const INNER = /\/sandbox\/(sandbox|allocation|heap|wasm\.generated|records\/layout|batch\/memory)\.js'/;
const LAYOUTS =
  /\b(queueRecords|addonRecords|records)\b[^;]* from '[\w./]+\/sandbox\/(records\/\w+|addon\/records)\.js'/;

test('only src/sandbox reaches its memory or the layouts of its records', () => {
  const sources = readdirSync('src', { recursive: true, encoding: 'utf8' }).filter((name) => /\.c?ts$/.test(name));
  const outside = sources.filter((name) => !name.startsWith('sandbox/'));
  const reachesIn = (path: string) => [INNER, LAYOUTS].map((pattern) => pattern.test(readFileSync(path, 'utf8')));
  expect(outside.length).toBeGreaterThan(100);
  expect(outside.filter((name) => reachesIn(`src/${name}`).includes(true))).toEqual([]);
  // A test may, and this one does in both ways.
  expect(reachesIn('test/batch/ring.ts')).toEqual([true, true]);
});
