// The sandbox's searches, against patterns that say the same.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDump } from '../../src/dump/index.js';
import { StemFinder } from '../../src/dump/scan/stems.js';
import { AsciiText, CharacterSet } from '../../src/sandbox/ascii-text.js';

const SEEDED = { seed: 1, numRuns: 2000 };
const ascii = new AsciiText();

/** Texts made of these parts, each with a place in it. */
const textsOf = (...parts: string[]) =>
  fc
    .array(fc.constantFrom(...parts), { maxLength: 40, size: 'max' })
    .map((chosen) => chosen.join(''))
    .chain((text) => fc.tuple(fc.constant(text), fc.nat(text.length)));

test('lines are counted between any two places', () => {
  fc.assert(
    fc.property(textsOf('\n', 'a', 'é', '😀', 'some words'), fc.nat(200), ([text, from], length) => {
      const to = Math.min(from + length, text.length);
      expect(ascii.hold(text).countLineFeeds(from, to)).toBe(text.slice(from, to).split('\n').length - 1);
    }),
    SEEDED,
  );
});

test('a run is found wherever it lies, and not past the end of the text', () => {
  const set = new CharacterSet('0a~ \t');
  fc.assert(
    fc.property(textsOf('0', 'a\t', '~ ~ ~ ~', '0000000000000000', 'A', '!', 'p'), ([text, from]) => {
      const found = text.slice(from).search(/[0a~ \t]{24}/);
      expect(ascii.hold(text).findRun(set, from, 24)).toBe(found < 0 ? text.length : from + found);
    }),
    SEEDED,
  );
});

test('a stem is found in any case and spelling, and a part of one is not', () => {
  const stems = new StemFinder(['wc status', 'bad completion', 'got completion']);
  const pattern = /wc[^a-z\d]{0,2}status|(?:bad|got)[^a-z\d]{0,2}completion/i;
  fc.assert(
    fc.property(textsOf('wc', 'WC_', 'status', 'statu', 'Bad', 'got ', 'completion', ' ', '7', 'x', '.'), ([text]) => {
      expect(stems.find(ascii.hold(text), 0) >= 0).toBe(pattern.test(text));
    }),
    SEEDED,
  );
});

test('a log that is read from inside onProblem does not disturb the first', () => {
  const filler = 'an ordinary line\n'.repeat(50);
  const log = `mlx5: a: got completion with error:\n${filler}${'bad wc status 12\n'.concat(filler).repeat(3)}`;
  let problems = 0;
  const onProblem = () => {
    problems++;
    parseDump('other words\n'.repeat(5000));
  };
  const entries = parseDump(log, { onProblem });
  expect(problems).toBe(1);
  expect(entries.map(({ origin }) => origin.line)).toEqual([52, 103, 154]);
});
