// Distributions that favour the values at which encoders go wrong.
import { OCTOWORD_BYTES } from '../../format/field.js';
import { type Choices, type Distribution, uniform } from './choices.js';

/** The ends of the range and the neighbours of powers of two, as often as all else together. */
export const edgy: Distribution = (random, max) => {
  const kind = random.below(10);
  if (kind < 5) return uniform(random, max);
  if (kind === 5) return random.below(4);
  if (kind < 8) return random.chance(0.6) ? max : max - random.below(4);
  return ((1 << random.below(32 - Math.clz32(max))) >>> 0) + random.between(-1, 1);
};

/** For a length less one: usually that of a real message, and otherwise an edge. */
export const bufferLengths: Distribution = (random, max) =>
  random.chance(0.5) ? uniform(random, Math.min(max, 1 << random.between(3, 16))) : edgy(random, max);

/** Inline data follows a 4-byte header, so its size steps both at multiples of 16 and 4 bytes before them. */
const INLINE_STEPS = [-5, -4, -3, -1, 0, 1];

/** For an inline length less one. */
export const inlineLengths: Distribution = (random, max) => {
  const kind = random.below(20);
  if (kind < 2) return max - random.below(2);
  if (kind < 7) return uniform(random, Math.min(max, kind === 2 ? max : 64));
  const octowords = random.between(1, kind < 9 ? Math.ceil((max + 1) / OCTOWORD_BYTES) : 4);
  return octowords * OCTOWORD_BYTES + random.pick(INLINE_STEPS) - 1;
};

/** Most requests have few buffers, and some have as many as fit. */
export function listLengths(min: number): Distribution {
  return (random, extra) => {
    const kind = random.below(100);
    if (kind < 4) return 0;
    if (kind < 8) return extra;
    if (kind < 10) return uniform(random, extra);
    return (kind < 65 ? 1 : random.between(2, 4)) - min;
  };
}

export function bits(choices: Choices, name: string, width: number): number {
  return choices.upTo(name, width === 32 ? 0xffff_ffff : (1 << width) - 1, edgy);
}

export function wideBits(choices: Choices, name: string, width = 64): bigint {
  const words = choices.group(name);
  const high = width > 32 ? bits(words, 'high', width - 32) : 0;
  return BigInt.asUintN(64, (BigInt(high) << 32n) | BigInt(bits(words, 'low', 32)));
}

/** The simplest bytes count up from 1, so that a missing or misplaced one still shows. */
export function byteString(choices: Choices, name: string, length: number): Uint8Array {
  const seed = choices.upTo(name, 0xffff);
  const bytes = new Uint8Array(length);
  for (let at = 0; at < length; at++) bytes[at] = at + 1 + (Math.imul(Math.imul(seed, at + 1), 0x9e3779b1) >>> 24);
  return bytes;
}

export function subset<Name extends string>(choices: Choices, names: readonly Name[]): Name[] {
  return names.filter((name) => choices.chance(name));
}
