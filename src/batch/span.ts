import { integer, type LocalKey, lkeyOf, type RemoteKey, rkeyOf, unsigned64 } from '../base/values.js';

const ADDRESS_SPACE = 1n << 64n;

/** A memory region, part of one, or a peer's buffer. */
export interface SpanSource {
  readonly address: bigint | number;
  /** Without it, the span has no end of its own. */
  readonly length?: number;
  readonly lkey?: LocalKey;
  readonly rkey?: RemoteKey;
}

/**
 * Memory that a batch's requests point into, by offset. Make it once and reuse it: its 64-bit address and its keys
 * are read here, so that a request needs only small integers.
 */
export class Span {
  readonly address: bigint;
  readonly length: number;
  readonly lkey: number | undefined;
  readonly rkey: number | undefined;
  /** @internal The table that last took this span under its lkey, and its slot there, shifted for a tag. */
  localTable = 0;
  /** @internal */
  localSlot = 0;
  /** @internal */
  remoteTable = 0;
  /** @internal */
  remoteSlot = 0;

  constructor({ address, length, lkey, rkey }: SpanSource) {
    this.address = unsigned64('address', address);
    const room = Math.min(Number(ADDRESS_SPACE - this.address), Number.MAX_SAFE_INTEGER);
    this.length = length === undefined ? room : integer('length', length, 0, room);
    if (lkey === undefined && rkey === undefined) throw new TypeError('a span needs an lkey or an rkey');
    this.lkey = lkey === undefined ? undefined : lkeyOf('lkey', lkey);
    this.rkey = rkey === undefined ? undefined : rkeyOf('rkey', rkey);
  }
}
