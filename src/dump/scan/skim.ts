import { MAX_HASH_DIGITS } from '../hex/row.js';
import { ANY_DEVICE } from './devices.js';
import { stems } from './messages.js';

/** The position of the next place of one kind at or after `from`, or -1. */
type Finder = (text: string, from: number) => number;

const byPattern =
  (pattern: RegExp): Finder =>
  (text, from) => {
    pattern.lastIndex = from;
    return pattern.exec(text)?.index ?? -1;
  };

/** `indexOf` on a rare letter is many times quicker than a pattern, so the letters before it are checked afterwards. */
const byStem =
  (stem: string, before = ''): Finder =>
  (text, from) => {
    let at = text.indexOf(stem, from);
    while (at >= 0 && before && !before.includes(text.charAt(at - 1))) at = text.indexOf(stem, at + 1);
    return at;
  };

const FINDERS: readonly Finder[] = [
  (text, from) => stems.find(text, from),
  // Under the word WQE or CQE, even short rows count.
  ...['qe', 'QE'].map((stem) => byStem(stem, 'cwCW')),
  ...['"hex"', '"HEX"', '"Hex"'].map((stem) => byStem(stem)),
  findRow,
];
const FINDERS_WITH_DEVICES = [...FINDERS, byPattern(ANY_DEVICE)];

/**
 * Finds the next place in a large piece of text that is worth reading line by line. Nearly all of a big log is not,
 * and this is what keeps reading it close to the cost of splitting it into lines.
 */
export class Skimmer {
  #finders: readonly Finder[] = FINDERS_WITH_DEVICES;
  #text = '';
  /** What each finder found last. */
  #next: number[] = [];

  ignoreDeviceNames(): void {
    this.#finders = FINDERS;
  }

  start(text: string): void {
    this.#text = text;
    this.#next = [];
  }

  /** The start of the first such line at or after the line start `from`, or the text's length. */
  nextLine(from: number): number {
    const text = this.#text;
    let nearest = text.length;
    for (const [index, find] of this.#finders.entries()) {
      let next = this.#next[index] ?? -1;
      if (next < from) next = find(text, from);
      if (next < 0) next = text.length;
      this.#next[index] = next;
      nearest = Math.min(nearest, next);
    }
    return nearest === text.length ? nearest : text.lastIndexOf('\n', nearest) + 1;
  }
}

/** Eight bytes, each after a space. A pointer and the number of its stack frame stay below it. */
const MIN_RUN = 24;
const MIN_ROW_DIGITS = 16;
const MIN_LONE_DIGITS = 32;
const MIN_ARRAY_ELEMENTS = 8;

const DIGIT = 1;
const RADIX = 2;
const SEPARATOR = 3;
const CLASSES = new Uint8Array(0x10000);
for (const character of '0123456789abcdefABCDEF') CLASSES[character.charCodeAt(0)] = DIGIT;
for (const character of 'xX') CLASSES[character.charCodeAt(0)] = RADIX;
for (const character of ',\\ \t\u00a0\ufffd') CLASSES[character.charCodeAt(0)] = SEPARATOR;

/** Looks backwards from where a run of hex would have to end, so that it reads only a few characters in every 24. */
function findRow(text: string, from: number): number {
  for (let last = from + MIN_RUN - 1; last < text.length; ) {
    const beforeRun = last - MIN_RUN;
    let at = last;
    while (at > beforeRun && CLASSES[text.charCodeAt(at)] !== 0) at--;
    if (at === beforeRun) at = endOfRunWithoutRow(text, beforeRun + 1);
    if (at < 0) return last;
    last = at + MIN_RUN;
  }
  return -1;
}

/** Padding and lone pointers make long runs too. A row has groups of one width, or many groups; it gives -1. */
function endOfRunWithoutRow(text: string, start: number): number {
  let width = 0;
  let lastWidth = 0;
  let equalDigits = 0;
  let groups = 0;
  for (let at = start; ; at++) {
    const kind = at < text.length ? CLASSES[text.charCodeAt(at)] : 0;
    if (kind === DIGIT) {
      // A number that may be a hash is no row, as in `isLikelyHash`.
      if (++width > MAX_HASH_DIGITS || (width === MIN_LONE_DIGITS && text.startsWith('00', at + 1 - width))) return -1;
      continue;
    }
    if (width > 0 && kind !== RADIX) {
      equalDigits = width === lastWidth ? equalDigits + width : width;
      if ((width === lastWidth && equalDigits >= MIN_ROW_DIGITS) || ++groups >= MIN_ARRAY_ELEMENTS) return -1;
      lastWidth = width;
    }
    width = 0;
    if (kind === 0) return at;
  }
}

export function countLines(text: string, from: number, to: number): number {
  let count = 0;
  for (let at = text.indexOf('\n', from); at >= 0 && at < to; at = text.indexOf('\n', at + 1)) count++;
  return count;
}
