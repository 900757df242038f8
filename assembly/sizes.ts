import {
  BLOCK_BYTES,
  dataByteCount,
  OCTOWORD_BYTES,
  OPMOD_ATOMIC_MASKED_CS_BY_REFERENCE,
  OPMOD_ATOMIC_MASKED_CS_BYTES4,
} from './layout.generated';

export const TWO_GIB: u32 = 0x80000000;
export const PLAIN_ATOMIC_BYTES: u32 = 8;
export const COUNTER_MASK: u32 = 0xffff;

export function padToOctoword(bytes: u32): u32 {
  return (bytes + OCTOWORD_BYTES - 1) & ~(OCTOWORD_BYTES - 1);
}

export function blocksOf(ds: u32): u32 {
  return (ds * OCTOWORD_BYTES + BLOCK_BYTES - 1) / BLOCK_BYTES;
}

/** The bytes that a data segment covers. */
export function pointerLength(segment: usize): u32 {
  const count = dataByteCount(segment);
  return count === 0 ? TWO_GIB : count;
}

/** The operand size that a masked atomic's opmod gives, or 0 if it gives none. */
export function maskedOperandBytes(opmod: u32): u32 {
  const sized = opmod >= OPMOD_ATOMIC_MASKED_CS_BYTES4 && opmod < OPMOD_ATOMIC_MASKED_CS_BY_REFERENCE;
  return sized ? 4 << (opmod - OPMOD_ATOMIC_MASKED_CS_BYTES4) : 0;
}

export function isZeroOctoword(at: usize): bool {
  return !v128.any_true(v128.load(at));
}

/** The XOR of all the bytes in a whole number of octowords. */
export function xorOfBytes(at: usize, size: u32): u32 {
  let lanes = i64x2.splat(0);
  for (let offset: u32 = 0; offset < size; offset += OCTOWORD_BYTES) lanes = v128.xor(lanes, v128.load(at + offset));
  return xorOfWord(u64(i64x2.extract_lane(lanes, 0) ^ i64x2.extract_lane(lanes, 1)));
}

export function xorOfWord(word: u64): u32 {
  let folded = word ^ (word >> 32);
  folded ^= folded >> 16;
  return u32(folded ^ (folded >> 8)) & 0xff;
}
