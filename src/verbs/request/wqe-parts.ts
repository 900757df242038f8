// What libmlx5 supplies by itself when it builds a WQE, and our own encoder must be given.
import type { InlineData } from '../../wqe/build/data.js';
import type { MemoryRange } from '../memory/device-keys.js';
import type { ProtectionDomain } from '../memory/protection-domain.js';
import type { MemoryRegion } from '../memory/region.js';
import type { Buffer } from './values.js';

// What the strictest cards want of each frame inside the WQE.
const INLINE_HEADER_BYTES = 18;
const STATUS_BYTES = 64;

type Piece = Buffer | InlineData;

const statusRegions = new WeakMap<ProtectionDomain, MemoryRegion>();

/** The aligned buffer that a memcpy gives the card for its own use. */
export function memcpyStatus(pd: ProtectionDomain): MemoryRange {
  const region = statusRegions.get(pd) ?? pd.allocMr(2 * STATUS_BYTES, { access: ['localWrite'] });
  statusRegions.set(pd, region);
  return region.range(Number(-region.address & BigInt(STATUS_BYTES - 1)), STATUS_BYTES);
}

/** Moves the first bytes of a frame out of its pieces, into the header that the Ethernet segment carries. */
export function splitFrame(pd: ProtectionDomain, frame: readonly Piece[]): { header: Uint8Array; rest: Piece[] } {
  const header: number[] = [];
  const rest = frame.map((piece): Piece => {
    const wanted = INLINE_HEADER_BYTES - header.length;
    if ('inline' in piece) {
      header.push(...piece.inline.subarray(0, wanted));
      return { inline: piece.inline.subarray(wanted) };
    }
    const length = Math.min(piece.length, wanted);
    const bytes = length > 0 ? pd.hostBytes({ ...piece, length }) : [];
    if (!bytes) throw new RangeError("a frame's header must lie in a region of host memory, to be copied from there");
    header.push(...bytes);
    return { address: piece.address + BigInt(length), length: piece.length - length, lkey: piece.lkey };
  });
  return { header: Uint8Array.from(header), rest };
}
