import { ctrl } from './control.js';
import { OCTOWORD_BYTES } from './field.js';

/** The bytes that a card reads of the WQE at `offset`. With ds 0, that is still its control segment. */
export function claimedBytes(bytes: Uint8Array, offset: number): number {
  return Math.max(ctrl.ds(bytes, offset), 1) * OCTOWORD_BYTES;
}

/** A copy of the WQE at `offset` in a send ring. Past the ring's end, it goes on at the start. */
export function wqeInRing(ring: Uint8Array, offset: number, length = claimedBytes(ring, offset)): Uint8Array {
  return new Uint8Array(length).map((_, at) => ring[(offset + at) % ring.length] as number);
}
