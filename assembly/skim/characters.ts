// Searches of a log that look at sixteen characters at once, and so read up to fifteen bytes past `end`.

const LANES: u32 = 16;
const LINE_FEED: u8 = 0x0a;
/** Bit n in lane n. */
const POWERS_OF_TWO = memory.data<u8>([1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0]);

/** A bit for each lane that matched and is before `end`. */
// @inline
function bitsOf(matches: v128, at: usize, end: usize): u32 {
  return i8x16.bitmask(matches) & ((1 << min((end - at) as u32, LANES)) - 1);
}

export function countLineFeeds(from: usize, end: usize): u32 {
  const lineFeeds = i8x16.splat(LINE_FEED);
  let count: u32 = 0;
  for (let at = from; at < end; at += LANES) count += popcnt(bitsOf(i8x16.eq(v128.load(at), lineFeeds), at, end));
  return count;
}

/**
 * The start of the first run of `length` characters of a set, or `end`. `length` must be above 16. The set has a byte
 * for each low half of a character, with a bit for each high half.
 */
export function findRun(set: usize, from: usize, end: usize, length: u32): usize {
  const members = v128.load(set);
  const powers = v128.load(POWERS_OF_TWO);
  const lowHalves = i8x16.splat(0x0f);
  let run: u32 = 0;
  for (let at = from; at < end; at += LANES) {
    const characters = v128.load(at);
    const high = i8x16.swizzle(powers, v128.and(i16x8.shr_u(characters, 4), lowHalves));
    const isMember = i8x16.eq(v128.and(i8x16.swizzle(members, v128.and(characters, lowHalves)), high), high);
    const others = ~bitsOf(isMember, at, end);
    const leading = ctz(others);
    if (run + leading >= length) return at - run;
    run = select(run + LANES, clz(others << LANES), leading === LANES);
  }
  return end;
}
