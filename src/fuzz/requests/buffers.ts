// The memory that a request names: anywhere at all, or inside an area that is really registered.
import { OCTOWORD_BYTES } from '../../format/field.js';
import { layoutOf } from '../../format/segments/index.js';
import type { RemoteBuffer, Sge } from '../../wqe/index.js';
import type { Choices } from './choices.js';
import type { Area, Limits } from './constraints.js';
import { bits, bufferLengths, byteString, edgy, inlineLengths, listLengths, wideBits } from './edges.js';

export type Buffer64 = Sge & { readonly address: bigint };
export type Piece = Sge | { readonly inline: Uint8Array };

const INLINE_HEADER_BYTES = layoutOf('inline').size;
/** From here on the longest message would run past the end of the address space. */
const LAST_ADDRESSES = 2n ** 64n - 2n ** 31n;

function address(choices: Choices, length: number, area: Area | undefined, alignment: number): bigint {
  if (area) {
    const skipped = Number(-area.address & BigInt(alignment - 1));
    const places = Math.floor((area.length - skipped - length) / alignment);
    return area.address + BigInt(skipped + alignment * choices.upTo('offset', places, edgy));
  }
  const drawn = wideBits(choices, 'address');
  const start = drawn > LAST_ADDRESSES && drawn + BigInt(length) > 2n ** 64n ? 2n ** 64n - BigInt(length) : drawn;
  return alignment === 1 ? start : start - (start % BigInt(alignment));
}

export function localBuffer(choices: Choices, length: number, area?: Area, alignment = 1): Buffer64 {
  return { address: address(choices, length, area, alignment), length, lkey: area?.key ?? bits(choices, 'lkey', 32) };
}

export function remoteBuffer(choices: Choices, length: number, area?: Area, alignment = 1): RemoteBuffer {
  return { address: address(choices, length, area, alignment), rkey: area?.key ?? bits(choices, 'rkey', 32) };
}

export function lengthUpTo(choices: Choices, max: number): number {
  return 1 + choices.upTo('length', max - 1, bufferLengths);
}

export function lengthOf(pieces: readonly Piece[]): number {
  let length = 0;
  for (const piece of pieces) length += 'inline' in piece ? piece.inline.length : piece.length;
  return length;
}

/** What one list of buffers must keep to, beside the user's limits. */
export interface ListRules {
  /** The octowords that are left in the WQE. */
  readonly room: number;
  readonly maxLength: number;
  readonly minPieces: number;
  readonly allowsInline: boolean;
  readonly allowsEmpty: boolean;
  readonly area: Area | undefined;
}

/** A gather or scatter list. Each piece leaves an octoword and a byte for every piece after it. */
export function pieces(choices: Choices, limits: Limits, rules: ListRules): Piece[] {
  const { area, allowsEmpty } = rules;
  const mode = rules.allowsInline ? limits.inline : 'none';
  const isAlone = mode === 'only' || (mode === 'alone' && limits.minBuffers <= 1 && choices.chance('inline', 0.4));
  let room = rules.room;
  let bytesLeft = Math.min(rules.maxLength, limits.maxLength);
  let inlineLeft = limits.maxInline;
  const most = Math.min(isAlone ? 1 : limits.maxBuffers, room, bytesLeft);
  const least = Math.min(Math.max(limits.minBuffers, rules.minPieces, Number(isAlone)), most);
  const items = choices.list('data', least, most, listLengths(least));
  const made: Piece[] = [];
  let previous: Buffer64 | undefined;
  for (const item of items) {
    const later = items.length - made.length - 1;
    const isEmpty = allowsEmpty && item.chance('empty', 0.06);
    if (isAlone || (mode === 'mixed' && inlineLeft > 0 && item.chance('inline', 0.25))) {
      const max = Math.min((room - later) * OCTOWORD_BYTES - INLINE_HEADER_BYTES, inlineLeft, bytesLeft - later);
      const length = isEmpty ? 0 : 1 + item.upTo('length', max - 1, inlineLengths);
      made.push({ inline: byteString(item, 'bytes', length) });
      room -= Math.ceil((INLINE_HEADER_BYTES + length) / OCTOWORD_BYTES);
      inlineLeft -= length;
      bytesLeft -= length;
      continue;
    }
    const length = isEmpty ? 0 : lengthUpTo(item, Math.min(bytesLeft - later, area?.length ?? bytesLeft));
    const buffer = localBuffer(item, length, area);
    // An encoder that joins neighbouring buffers must notice that their keys differ.
    const end = previous && !area && item.chance('adjacent', 0.05) && previous.address + BigInt(previous.length);
    previous = end && end < LAST_ADDRESSES ? { ...buffer, address: end } : buffer;
    made.push(previous);
    room--;
    bytesLeft -= length;
  }
  return made;
}
