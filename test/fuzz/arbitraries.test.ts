import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mutatedWqe, validWqe, wqeRequest } from '../../src/fuzz/arbitraries.js';
import { decodeWqe, encodeEntry, validate } from '../../src/wqe/index.js';
import { mustRun } from '../support/process.js';

const seeded = { seed: 7, numRuns: 400 };

test('valid WQEs have no error, and cover every transport and opcode', () => {
  const samples = fc.sample(validWqe(), seeded);
  expect(samples.filter((sample) => !validate(sample).ok)).toEqual([]);
  expect(new Set(samples.map(({ transport }) => transport)).size).toBe(7);
  expect(new Set(samples.map(({ opcode }) => opcode)).size).toBe(15);
});

test("a slip in a user's encoder is found, and shrunk to its edge", () => {
  // It rounds the payload up before adding the 4-byte header.
  const ds = (length: number) => 1 + Math.ceil(length / 16);
  const oneInline = wqeRequest({ op: 'send', transport: 'rc' }).filter(
    ({ options }) => options.data.length === 1 && 'inline' in options.data[0],
  );
  const { counterexample } = fc.check(
    fc.property(oneInline, ({ options, wqe }) => wqe.ds === ds(options.data[0].inline.length)),
    seeded,
  );
  expect(counterexample?.[0].options.qpn).toBe(0);
  expect([13, 14, 15, 0]).toContain(counterexample?.[0].options.data[0].inline.length % 16);
});

test('mutated WQEs are often unsound, follow the seed, and survive decoding', () => {
  const samples = fc.sample(mutatedWqe(), seeded);
  expect(samples.filter((sample) => !validate(sample).ok).length).toBeGreaterThan(samples.length / 8);
  expect(fc.sample(mutatedWqe(), seeded).map(({ hex }) => hex)).toEqual(samples.map(({ hex }) => hex));
  for (const sample of samples) expect(encodeEntry(decodeWqe(sample))).toEqual(sample.bytes);
});

test('constraints that nothing meets are refused', () => {
  expect(() => wqeRequest({ op: 'read', transport: 'ud' })).toThrow(/op must be one of send, nop here/);
  expect(() => validWqe({ transport: 'tcp' as 'rc' })).toThrow(/transport must be one of/);
  expect(() => validWqe({ transport: [] })).toThrow(/empty/);
  expect(() => mutatedWqe({ maxMutations: 0 })).toThrow(RangeError);
});

test('they load nothing native', async () => {
  const program = `import fc from 'fast-check'; import { mutatedWqe } from 'wqekit/arbitraries'; console.log(fc.sample(mutatedWqe(), 5).length)`;
  const { stdout } = await mustRun([process.execPath, '--no-addons', '--input-type=module', '-e', program]);
  expect(stdout).toBe('5\n');
});
