/** Searches a text for any of a few hundred phrases, reading only part of it. */

const MIN_STEM_LENGTH = 8;
const GRAM = 4;
/** Every stem has a whole gram at one of the places that are read. */
const STEP = MIN_STEM_LENGTH - GRAM + 1;
const [FIRST_GRAM, LAST_GRAM] = [1, 1 << (STEP - 1)];
const HASH_BITS = 16;
const NOT_HEX = /[g-wyz]/i;

/** Letters count without their case. All digits are one class, and all other signs another, which is 0. */
const CLASSES = new Uint8Array(0x100);
for (let letter = 0; letter < 26; letter++) CLASSES[0x41 + letter] = CLASSES[0x61 + letter] = 1 + letter;
CLASSES.fill(27, 0x30, 0x3a);

const encoder = new TextEncoder();

/** Holds a text with one byte for each character, since loops over bytes are several times quicker. */
export class AsciiBuffer {
  #room = new Uint8Array(0);

  /** The result is valid until the next call. */
  of(text: string): Uint8Array {
    if (this.#room.length < text.length) this.#room = new Uint8Array(2 * text.length);
    const { read, written } = encoder.encodeInto(text, this.#room);
    if (read !== text.length || written !== read)
      encoder.encodeInto(text.replaceAll('×', 'x').replace(/[\u0080-\uffff]/g, ' '), this.#room);
    return this.#room.subarray(0, text.length);
  }
}

const classAt = (text: Uint8Array, at: number): number => CLASSES[text[at] as number] as number;
const hashOf = (value: number): number => Math.imul(value, 0x9e3779b1) >>> (32 - HASH_BITS);
const viewOf = (text: Uint8Array): DataView => new DataView(text.buffer, text.byteOffset, text.length);

/** Four characters at once: each letter becomes its place in the alphabet, and all else 0. */
function gramAt(text: DataView, at: number): number {
  const word = text.getInt32(at, true);
  const places = word & 0x1f1f1f1f;
  // A letter has bit 6 set, and a place of at most 26, so adding 5 does not carry into bit 5.
  const isLetter = (word >> 6) & ~((places + 0x05050505) >> 5) & 0x01010101;
  return places & ((isLetter << 5) - isLetter);
}

const keyAt = (text: DataView, at: number): number => hashOf((gramAt(text, at) << 3) ^ gramAt(text, at + GRAM));

function startsAt(text: Uint8Array, start: number, stem: Uint8Array): boolean {
  if (start < 0 || start + stem.length > text.length) return false;
  for (let at = stem.length - 1; at >= 0; at--) if (classAt(text, start + at) !== classAt(stem, at)) return false;
  return true;
}

/** Letters from the commonest in logs, which are full of hex, to the rarest. */
const BY_RARITY = 'eacdfbtonirslmpuhgxkvwyzjq';

const rarityOf = (character: string): number =>
  BY_RARITY.includes(character) ? BY_RARITY.length + BY_RARITY.indexOf(character) : 0;

/**
 * Where the stem's key starts: the eight characters that other text is least likely to resemble. Each stem that has a
 * key is compared wherever that key turns up, so a key counts for less the more stems have it already.
 */
function keyOffsetOf(stem: string, stemsWithKeyAt: (offset: number) => number): number {
  const rarities = Array.from(stem.toLowerCase(), (character) => rarityOf(character));
  const rarityAt = (at: number): number =>
    rarities.slice(at, at + MIN_STEM_LENGTH).reduce((sum, each) => sum + each) / (1 + stemsWithKeyAt(at));
  let best = 0;
  for (let at = 1; at + MIN_STEM_LENGTH <= stem.length; at++) if (rarityAt(at) > rarityAt(best)) best = at;
  return best;
}

export class StemFinder {
  /** For each gram, a bit for each distance from its start at which some key has it. */
  readonly #offsets = new Uint8Array(2 ** HASH_BITS);
  readonly #isKey = new Uint8Array(2 ** HASH_BITS);
  readonly #byKey = new Map<number, { stem: Uint8Array; keyOffset: number }[]>();
  readonly #line = new AsciiBuffer();

  #stems: readonly string[];

  constructor(stems: readonly string[]) {
    const short = stems.find(({ length }) => length < MIN_STEM_LENGTH);
    if (short) throw new RangeError(`the stem "${short}" has fewer than ${MIN_STEM_LENGTH} characters`);
    this.#stems = stems;
  }

  /** Waits for the first search, since a command that is given only hex never makes one. */
  #fillTables(): void {
    const stems = this.#stems;
    this.#stems = [];
    // A paste may double the spaces, and a name in camel case has none.
    const spellings = stems.flatMap((stem) => [stem, stem.replaceAll(' ', '  '), stem.replaceAll(' ', '')]);
    for (const spelling of new Set(spellings)) if (spelling.length >= MIN_STEM_LENGTH) this.#add(spelling);
  }

  #add(spelling: string): void {
    const stem = encoder.encode(spelling);
    const view = viewOf(stem);
    const keyOffset = keyOffsetOf(spelling, (offset) => this.#byKey.get(keyAt(view, offset))?.length ?? 0);
    for (let offset = 0; offset < STEP; offset++) {
      const hash = hashOf(gramAt(view, keyOffset + offset));
      this.#offsets[hash] = (this.#offsets[hash] as number) | (1 << offset);
    }
    const key = keyAt(view, keyOffset);
    this.#isKey[key] = 1;
    this.#byKey.set(key, [...(this.#byKey.get(key) ?? []), { stem, keyOffset }]);
  }

  isIn(line: string): boolean {
    return NOT_HEX.test(line) && this.find(this.#line.of(line), 0) >= 0;
  }

  /** A position inside the next stem that starts at or after `from`, or -1. */
  find(text: Uint8Array, from: number): number {
    if (this.#stems.length > 0) this.#fillTables();
    const [table, view, last] = [this.#offsets, viewOf(text), text.length - GRAM];
    for (let at = from; at <= last; at += STEP) {
      const offsets = table[hashOf(gramAt(view, at))] as number;
      if (offsets === 0) continue;
      // A key that has this gram also has its neighbours, except past its ends.
      const next = at < last ? (table[hashOf(gramAt(view, at + 1))] as number) >> 1 : 0;
      const previous = at > 0 ? (table[hashOf(gramAt(view, at - 1))] as number) << 1 : 0;
      const likely = offsets & (next | LAST_GRAM) & (previous | FIRST_GRAM);
      if (likely !== 0 && this.#isInStem(text, view, at, likely)) return at;
    }
    return -1;
  }

  #isInStem(text: Uint8Array, view: DataView, at: number, offsets: number): boolean {
    for (let start = at; offsets !== 0 && start >= 0; start--, offsets >>= 1) {
      if ((offsets & 1) === 0 || start + MIN_STEM_LENGTH > text.length) continue;
      const key = keyAt(view, start);
      if (this.#isKey[key] === 0) continue;
      for (const { stem, keyOffset } of this.#byKey.get(key) ?? [])
        if (startsAt(text, start - keyOffset, stem)) return true;
    }
    return false;
  }
}
