/** Searches a text for any of a few hundred phrases, reading only part of it. */

const MIN_STEM_LENGTH = 8;
const GRAM = 4;
/** Every stem has a whole gram at one of the places that are read. */
const STEP = MIN_STEM_LENGTH - GRAM + 1;
const BITS = 5;
const HASH_BITS = 16;

/** Letters count without their case. All digits are one class, and all other signs another, which is 0. */
const CLASSES = new Uint8Array(0x10000);
for (let letter = 0; letter < 26; letter++) CLASSES[0x41 + letter] = CLASSES[0x61 + letter] = 1 + letter;
CLASSES.fill(27, 0x30, 0x3a);
CLASSES['×'.charCodeAt(0)] = CLASSES['x'.charCodeAt(0)] as number;

const classAt = (text: string, at: number): number => CLASSES[text.charCodeAt(at)] as number;

function hashAt(text: string, at: number): number {
  const gram =
    classAt(text, at) |
    (classAt(text, at + 1) << BITS) |
    (classAt(text, at + 2) << (2 * BITS)) |
    (classAt(text, at + 3) << (3 * BITS));
  return Math.imul(gram, 0x9e3779b1) >>> (32 - HASH_BITS);
}

function startsAt(text: string, start: number, stem: string): boolean {
  if (start < 0 || start + stem.length > text.length) return false;
  for (let at = stem.length - 1; at >= 0; at--) if (classAt(text, start + at) !== classAt(stem, at)) return false;
  return true;
}

export class StemFinder {
  readonly #isUsed = new Uint8Array(2 ** HASH_BITS);
  readonly #byHash = new Map<number, { stem: string; offset: number }[]>();

  constructor(stems: readonly string[]) {
    const short = stems.find(({ length }) => length < MIN_STEM_LENGTH);
    if (short) throw new RangeError(`the stem "${short}" has fewer than ${MIN_STEM_LENGTH} characters`);
    // A paste may double the spaces, and a name in camel case has none.
    const spellings = stems.flatMap((stem) => [stem, stem.replaceAll(' ', '  '), stem.replaceAll(' ', '')]);
    for (const stem of new Set(spellings.filter(({ length }) => length >= MIN_STEM_LENGTH))) {
      for (let offset = 0; offset < STEP; offset++) {
        const hash = hashAt(stem, offset);
        if (!this.#isUsed[hash]) this.#byHash.set(hash, []);
        this.#isUsed[hash] = 1;
        this.#byHash.get(hash)?.push({ stem, offset });
      }
    }
  }

  /** A position inside the next stem that starts at or after `from`, or -1. */
  find(text: string, from = 0): number {
    const isUsed = this.#isUsed;
    for (let at = from; at + GRAM <= text.length; at += STEP) {
      const hash = hashAt(text, at);
      if (isUsed[hash] !== 0 && this.#isInStem(text, at, hash)) return at;
    }
    return -1;
  }

  #isInStem(text: string, at: number, hash: number): boolean {
    for (const { stem, offset } of this.#byHash.get(hash) ?? []) if (startsAt(text, at - offset, stem)) return true;
    return false;
  }
}
