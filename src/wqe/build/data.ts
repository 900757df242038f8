import {
  integer,
  lkeyOf,
  type RemoteKey,
  requireBytes,
  required,
  requireList,
  rkeyOf,
  type U64,
  unsigned64,
} from '../../base/values.js';
import type { LocalBuffer } from '../../format/context.js';
import { appendInlineSegment, type Draft } from '../../sandbox/draft.js';
import { limitOf } from './limits.js';

/** A buffer in the peer's memory. */
export interface RemoteBuffer {
  readonly address: U64;
  readonly rkey: number;
}

/** A buffer in the peer's memory as a request may name it. */
export type PeerBuffer = RemoteBuffer | { readonly address: U64; readonly rkey: RemoteKey };

export interface InlineData {
  readonly inline: Uint8Array;
}

export interface GatherOptions {
  /** Bytes copied into the WQE, ahead of `data`. */
  readonly inline?: Uint8Array;
  /** Buffers and inline pieces, in order. Empty ones are left out. */
  readonly data?: readonly (LocalBuffer | InlineData)[];
}

/** The sandbox writes this length as 0, which is how the card wants it. */
export const MAX_POINTER_BYTES = limitOf('data', 'byte_count') + 1;
const MAX_INLINE_BYTES = limitOf('inline', 'byte_count');

export function appendPointer(draft: Draft, buffer: LocalBuffer): void {
  const length = integer('length', buffer.length, 0, MAX_POINTER_BYTES);
  if (length !== 0) draft.appendData(length, lkeyOf('lkey', buffer.lkey), unsigned64('address', buffer.address));
}

/** For a place where a pointer must stand, so that an empty one cannot be left out. */
export function appendRequiredPointer(draft: Draft, buffer: LocalBuffer, name: string): void {
  if (required(name, buffer).length === 0) throw new RangeError(`${name} must not be empty: a length of 0 means 2 GiB`);
  appendPointer(draft, buffer);
}

function appendInline(bytes: Uint8Array): void {
  const length = integer('the inline length', requireBytes('inline', bytes).length, 0, MAX_INLINE_BYTES);
  if (length !== 0) appendInlineSegment(bytes, length);
}

export function appendPieces(draft: Draft, data: readonly (LocalBuffer | InlineData)[]): void {
  const { length } = requireList('data', data);
  for (let position = 0; position < length; position++) {
    const piece = data[position] as LocalBuffer & Partial<InlineData>;
    if (required('an item of data', piece).inline === undefined) appendPointer(draft, piece);
    else appendInline(piece.inline as Uint8Array);
  }
}

export function appendGather(draft: Draft, { inline, data }: GatherOptions): void {
  if (inline !== undefined) appendInline(inline);
  if (data !== undefined) appendPieces(draft, data);
}

export function appendRemote(draft: Draft, remote: PeerBuffer): void {
  draft.appendRaddr(
    unsigned64('remote.address', required('remote', remote).address),
    rkeyOf('remote.rkey', remote.rkey),
  );
}
