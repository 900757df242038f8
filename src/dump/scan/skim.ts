import { AsciiText } from '../../sandbox/ascii-text.js';
import { ANY_DEVICE } from './devices.js';
import { stems } from './messages.js';
import { findRow, hasNotableRow } from './skim-rows.js';

/** The position of the next place of one kind at or after `from`, or -1. */
type Finder = (text: string, from: number) => number;

/** Every skimmer shares it, and so must put its own text back before each use. */
const ascii = new AsciiText();

const byPattern =
  (pattern: RegExp): Finder =>
  (text, from) => {
    pattern.lastIndex = from;
    return pattern.exec(text)?.index ?? -1;
  };

const byString =
  (part: string): Finder =>
  (text, from) =>
    text.indexOf(part, from);

/** Beside or under the word WQE or CQE, even hex that is too short for `findRow` counts. */
const IN_ITS_LINE = /\w* ?\[ *\w{1,4}\] *[=:] *(?:0x)?[\da-f]+\s*\n|(?:\w+\W{1,4}){1,5}(?:0x)?[\da-f]{32}/iy;
/** The next line is not known yet, or is only hex, or has an offset. */
const IN_NEXT_LINE =
  /\s*(?:$|[>|`*+"'{ -]{0,20}(?:(?:0x)?[\da-f]{2,}\b[ \t,]*)+(?![ \t,\w:.-])|(?:[^:\n]*:){1,6}?(?<=[\da-f]{4}>?:)\s+(?:0x)?[\da-f]{2,}\s)/iy;

function matchesAt(pattern: RegExp, text: string, at: number): boolean {
  pattern.lastIndex = at;
  return pattern.test(text);
}

/** `indexOf` on a rare letter is many times quicker than a pattern, so the patterns are tried only there. */
const byWord =
  (ending: string): Finder =>
  (text, from) => {
    for (let at = text.indexOf(ending, from); at >= 0; at = text.indexOf(ending, at + 1)) {
      if (!'cwCW'.includes(text.charAt(at - 1))) continue;
      const lineEnd = text.indexOf('\n', at);
      if (matchesAt(IN_ITS_LINE, text, at) || matchesAt(IN_NEXT_LINE, text, lineEnd)) return at;
      at = lineEnd;
    }
    return -1;
  };

const ROWS = 0;
const FINDERS: readonly Finder[] = [
  (text, from) => findRow(ascii.hold(text), from),
  (text, from) => stems.find(ascii.hold(text), from),
  ...['qe', 'QE'].map(byWord),
  ...['"hex"', '"HEX"', '"Hex"'].map(byString),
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
  readonly #next = new Int32Array(FINDERS_WITH_DEVICES.length);

  ignoreDeviceNames(): void {
    this.#finders = FINDERS;
  }

  /** `text` is whole lines. */
  start(text: string): void {
    this.#text = text;
    this.#next.fill(-1);
  }

  /** The start of the first such line at or after the line start `from`, or the text's length. */
  nextLine(from: number): number {
    const nearest = this.#nearest(from, ROWS);
    return nearest === this.#text.length ? nearest : this.#text.lastIndexOf('\n', nearest) + 1;
  }

  /** Whether the line holds more than hex that could be of anything. */
  isNotable(from: number, to: number): boolean {
    return this.#nearest(from, ROWS + 1) < to || hasNotableRow(ascii.hold(this.#text).bytes, from, to);
  }

  countLines(from: number, to: number): number {
    return ascii.hold(this.#text).countLineFeeds(from, to);
  }

  #nearest(from: number, firstFinder: number): number {
    const { length } = this.#text;
    let nearest = length;
    for (let index = firstFinder; index < this.#finders.length; index++) {
      let next = this.#next[index] as number;
      if (next < from) next = (this.#finders[index] as Finder)(this.#text, from);
      if (next < 0) next = length;
      this.#next[index] = next;
      if (next < nearest) nearest = next;
    }
    return nearest;
  }
}
