/** Searches a text for any of a few hundred phrases, reading only part of it. */
import { ANCHOR_LENGTH, AnchorFilter, AsciiText } from '../../sandbox/ascii-text.js';

const HALF_ANCHOR = ANCHOR_LENGTH / 2;
const NOT_HEX = /[g-wyz]/i;

/** Letters count without their case. All digits are one class, and all other signs another, which is 0. */
const CLASSES = new Uint8Array(0x100);
for (let letter = 0; letter < 26; letter++) CLASSES[0x41 + letter] = CLASSES[0x61 + letter] = 1 + letter;
CLASSES.fill(27, 0x30, 0x3a);

const classAt = (text: Uint8Array, at: number): number => CLASSES[text[at] as number] as number;

function startsAt(text: Uint8Array, start: number, stem: Uint8Array): boolean {
  if (start < 0 || start + stem.length > text.length) return false;
  // From both ends, since the anchor that has already matched may be at either.
  for (let first = 0, last = stem.length - 1; first <= last; first++, last--) {
    if (classAt(text, start + first) !== classAt(stem, first)) return false;
    if (classAt(text, start + last) !== classAt(stem, last)) return false;
  }
  return true;
}

/** Letters from the commonest in logs, which are full of hex, to the rarest. */
const BY_RARITY = 'eacdfbtonirslmpuhgxkvwyzjq';

const rarityOf = (character: string): number =>
  BY_RARITY.includes(character) ? BY_RARITY.length + BY_RARITY.indexOf(character) : 0;

/** Every stretch of a stem that could be its anchor. */
const stretchesOf = (stem: string): string[] =>
  Array.from({ length: stem.length - ANCHOR_LENGTH + 1 }, (_, at) => stem.slice(at, at + ANCHOR_LENGTH));

/**
 * Where the stem's anchor starts: the stretch that other text is least likely to resemble. One that many stems have, such
 * as a part of "completion", is common in logs too.
 */
function anchorOffsetOf(stem: string, stemsWith: ReadonlyMap<string, number>): number {
  const rarities = stretchesOf(stem).map(
    (stretch) => Array.from(stretch, rarityOf).reduce((sum, each) => sum + each) / (stemsWith.get(stretch) as number),
  );
  return rarities.indexOf(Math.max(...rarities));
}

interface Anchored {
  readonly stem: Uint8Array;
  readonly anchorOffset: number;
}

export class StemFinder {
  readonly #stems: readonly string[];
  readonly #byAnchor = new Map<number, Anchored[]>();
  readonly #line = new AsciiText();
  #filter: AnchorFilter | undefined;

  constructor(stems: readonly string[]) {
    const short = stems.find(({ length }) => length < ANCHOR_LENGTH);
    if (short) throw new RangeError(`the stem "${short}" has fewer than ${ANCHOR_LENGTH} characters`);
    this.#stems = stems.map((stem) => stem.toLowerCase());
  }

  isIn(line: string): boolean {
    return NOT_HEX.test(line) && this.find(this.#line.hold(line), 0) >= 0;
  }

  /** A position at or after `from` that is inside the next stem, or -1. */
  find(text: AsciiText, from: number): number {
    // It waits for the first search, since a command that is given only hex never makes one.
    this.#filter ??= this.#newFilter();
    // A stem may start with the end of the line before.
    let at = text.findAnchor(this.#filter, Math.max(from - HALF_ANCHOR, 0));
    for (; at < text.bytes.length; at = text.findAnchor(this.#filter, at + 1)) {
      for (const { stem, anchorOffset } of this.#stemsAt(text, at))
        if (startsAt(text.bytes, at - anchorOffset, stem)) return at + HALF_ANCHOR;
    }
    return -1;
  }

  #stemsAt(text: AsciiText, at: number): readonly Anchored[] {
    return this.#byAnchor.get(text.hashAnchor(at)) ?? [];
  }

  #newFilter(): AnchorFilter {
    const [filter, text] = [new AnchorFilter(), new AsciiText()];
    // A paste may double the spaces, and a name in camel case has none.
    const spelled = this.#stems.flatMap((stem) => [stem, stem.replaceAll(' ', '  '), stem.replaceAll(' ', '')]);
    const spellings = [...new Set(spelled)].filter(({ length }) => length >= ANCHOR_LENGTH);
    const stemsWith = new Map<string, number>();
    for (const stretch of spellings.flatMap(stretchesOf)) stemsWith.set(stretch, (stemsWith.get(stretch) ?? 0) + 1);
    for (const spelling of spellings) {
      const stem = text.hold(spelling).bytes.slice();
      const anchorOffset = anchorOffsetOf(spelling, stemsWith);
      text.addAnchor(filter, anchorOffset);
      this.#byAnchor.set(text.hashAnchor(anchorOffset), [...this.#stemsAt(text, anchorOffset), { stem, anchorOffset }]);
    }
    return filter;
  }
}
