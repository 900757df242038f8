import { integer, requireBytes, required, requireList, type U64, unsigned64 } from '../../base/values.js';
import type { SandboxExports } from '../../sandbox/exports.js';
import { sandbox } from '../../sandbox/sandbox.js';
import type { Sge } from '../context.js';
import { limitOf } from './limits.js';

/** A buffer in the peer's memory. */
export interface RemoteBuffer {
  readonly address: U64;
  readonly rkey: number;
}

export interface InlineData {
  readonly inline: Uint8Array;
}

export interface GatherOptions {
  /** Bytes copied into the WQE, ahead of `data`. */
  readonly inline?: Uint8Array;
  /** Buffers and inline pieces, in order. Empty ones are left out. */
  readonly data?: readonly (Sge | InlineData)[];
}

/** The sandbox writes this length as 0, which is how the card wants it. */
export const MAX_POINTER_BYTES = limitOf('data', 'byte_count') + 1;
const MAX_INLINE_BYTES = limitOf('inline', 'byte_count');

export function appendPointer(exports: SandboxExports, buffer: Sge): void {
  const length = integer('length', buffer.length, 0, MAX_POINTER_BYTES);
  if (length !== 0) exports.appendData(length, integer('lkey', buffer.lkey), unsigned64('address', buffer.address));
}

/** For a place where a pointer must stand, so that an empty one cannot be left out. */
export function appendRequiredPointer(exports: SandboxExports, buffer: Sge, name: string): void {
  if (required(name, buffer).length === 0) throw new RangeError(`${name} must not be empty: a length of 0 means 2 GiB`);
  appendPointer(exports, buffer);
}

export function appendInline(exports: SandboxExports, bytes: Uint8Array): void {
  const length = integer('the inline length', requireBytes('inline', bytes).length, 0, MAX_INLINE_BYTES);
  if (length !== 0) sandbox().bytes.set(bytes, exports.appendInline(length));
}

export function appendPieces(exports: SandboxExports, data: readonly (Sge | InlineData)[]): void {
  const { length } = requireList('data', data);
  for (let position = 0; position < length; position++) {
    const piece = data[position] as Sge & Partial<InlineData>;
    if (required('an item of data', piece).inline === undefined) appendPointer(exports, piece);
    else appendInline(exports, piece.inline as Uint8Array);
  }
}

export function appendGather(exports: SandboxExports, { inline, data }: GatherOptions): void {
  if (inline !== undefined) appendInline(exports, inline);
  if (data !== undefined) appendPieces(exports, data);
}

export function appendRemote(exports: SandboxExports, remote: RemoteBuffer): void {
  exports.appendRaddr(
    unsigned64('remote.address', required('remote', remote).address),
    integer('remote.rkey', remote.rkey),
  );
}
