import { readBits } from './bits.js';
import { OCTOWORD_BYTES } from './field.js';
import { fieldOf } from './segments/index.js';

const DS = fieldOf('ctrl', 'ds');

/** The bytes that a card reads of the WQE at `offset`. With ds 0, that is still its control segment. */
export function claimedBytes(bytes: Uint8Array, offset: number): number {
  return Math.max(Number(readBits(bytes, offset, DS)), 1) * OCTOWORD_BYTES;
}

/** A copy of the WQE at `offset` in a send ring. Past the ring's end, it goes on at the start. */
export function wqeInRing(ring: Uint8Array, offset: number, length = claimedBytes(ring, offset)): Uint8Array {
  return new Uint8Array(length).map((_, at) => ring[(offset + at) % ring.length] as number);
}
