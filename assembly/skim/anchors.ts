// Finds where one of a set of anchors may stand in a log. An anchor is eight characters of a phrase. Letters count
// without their case, and all other characters are alike.

const ANCHOR_LENGTH: usize = 8;
const GRAM_LENGTH: usize = 4;
/** Every anchor has a whole gram at one of the places that are read. */
const STEP: usize = ANCHOR_LENGTH - GRAM_LENGTH + 1;
const HASH_BITS = 16;
const GOLDEN_RATIO: u32 = 0x9e3779b1;
/**
 * The filter has a byte for each hash. A gram sets the bit of its distance from its anchor's start, and a whole anchor
 * sets this one.
 */
const WHOLE: u32 = 1 << (STEP as u32);

export function anchorFilterBytes(): u32 {
  return 1 << HASH_BITS;
}

/** Four characters at once: each letter becomes its place in the alphabet, and all else 0. */
// @inline
function gramAt(at: usize): u32 {
  const word = load<u32>(at);
  const places = word & 0x1f1f1f1f;
  // A letter has bit 6 set, and a place of at most 26, so adding 5 does not carry into bit 5.
  const isLetter = (word >> 6) & ~((places + 0x05050505) >> 5) & 0x01010101;
  return places & ((isLetter << 5) - isLetter);
}

// @inline
function hashOf(value: u32): u32 {
  return (value * GOLDEN_RATIO) >> (32 - HASH_BITS);
}

// @inline
export function hashAnchor(at: usize): u32 {
  return hashOf((gramAt(at) << 3) ^ gramAt(at + GRAM_LENGTH));
}

function mark(entry: usize, bit: u32): void {
  store<u8>(entry, load<u8>(entry) | bit);
}

export function addAnchor(filter: usize, at: usize): void {
  for (let distance: usize = 0; distance < STEP; distance++) {
    mark(filter + hashOf(gramAt(at + distance)), 1 << (distance as u32));
  }
  mark(filter + hashAnchor(at), WHOLE);
}

// @inline
function distancesOf(filter: usize, gram: usize): u32 {
  return load<u8>(filter + hashOf(gramAt(gram))) & (WHOLE - 1);
}

/** The first place at or after `from` that has an anchor's hash, or `end`. */
export function findAnchor(filter: usize, from: usize, end: usize): usize {
  for (let gram = from + STEP - 1; gram + GRAM_LENGTH <= end; gram += STEP) {
    let distances = distancesOf(filter, gram);
    if (distances === 0) continue;
    // An anchor that has this gram also has those two characters to either side, except past its ends.
    distances &= ((distancesOf(filter, gram + 2) >> 2) | 0b11000) & ((distancesOf(filter, gram - 2) << 2) | 0b00011);
    while (distances !== 0) {
      const furthest = 31 - clz(distances);
      if ((load<u8>(filter + hashAnchor(gram - furthest)) & WHOLE) !== 0) return gram - furthest;
      distances ^= 1 << furthest;
    }
  }
  return end;
}
