import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { loadFormat } from '../../scripts/generate/format.mjs';
import { referencePages } from '../../scripts/generate/reference.mjs';
import { fieldOf, layoutOf, layouts } from '../../src/format/segments/index.js';
import { CtrlFlag } from '../../src/wqe/index.js';
import { buildProgram } from '../support/native.js';
import { mustRun } from '../support/process.js';

describe("against a compiled probe of the system's mlx5dv.h", () => {
  let lines: string[][];
  beforeAll(async () => {
    const { stdout } = await mustRun([await buildProgram(['test/wqe/libmlx5/probe.c'])]);
    lines = stdout.split('\n').map((line) => line.split(' '));
  });

  function probed(kind: string, least: number) {
    const rows = lines
      .filter(([first]) => first === kind)
      .map(([, name, ...values]) => ({ name, values: values.map(Number) }));
    expect(rows.length).toBeGreaterThanOrEqual(least);
    return rows;
  }

  test('each field takes the bytes of its struct member', () => {
    for (const { name, values } of probed('field', 80)) {
      const [type, first, , last = first] = name.split('.');
      const start = fieldOf(type, first).bitOffset >> 3;
      const end = Math.ceil((fieldOf(type, last).bitOffset + fieldOf(type, last).width) / 8);
      expect([start, end - start], name).toEqual(values);
    }
  });

  test('each segment has the size of its struct', () => {
    for (const { name, values } of probed('size', 15)) {
      expect(
        name.split('+').reduce((sum, type) => sum + layoutOf(type).size, 0),
        name,
      ).toBe(values[0]);
    }
  });

  test('opcodes and flags have the values of its constants', () => {
    for (const { name, values } of probed('value', 40)) {
      const [type, field, choice] = name.split('.');
      expect({ ...fieldOf(type, field).values, ...fieldOf(type, field).bits }[choice], name).toBe(values[0]);
    }
    expect(CtrlFlag).toEqual(Object.fromEntries(probed('flag', 4).map(({ name, values }) => [name, values[0]])));
  });
});

test('every segment of a fixed size is a whole number of octowords, with no name used twice', () => {
  for (const { type, size, payload, fields, packed } of layouts) {
    if (payload === undefined) expect(size % (type === 'mtt' ? 8 : 16), type).toBe(0);
    const all = [...fields, ...packed];
    expect(new Set(all.map(({ name }) => name)).size, type).toBe(all.length);
    expect(new Set(all.map(({ key }) => key)).size, type).toBe(all.length);
  }
});

test('the reference pages are current: if not, run `node scripts/generate.mjs --docs`', async () => {
  const pages = Object.entries(referencePages(await loadFormat()));
  expect(pages.map(([path]) => path)).toEqual(['docs/reference/segments.md', 'docs/reference/rules.md']);
  for (const [path, text] of pages) expect(readFileSync(path, 'utf8'), path).toBe(text);
});
