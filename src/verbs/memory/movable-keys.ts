// Keys whose memory is chosen later, by a request. Only the device knows when that request has run, or when a peer has
// invalidated the key, so the validator takes their ranges and rights on trust.

import { choice, integer, MAX_U16, requireRange } from '../../base/values.js';
import type { DomainBase } from '../device-info.js';
import { addon } from '../native/addon.js';
import { Resource } from '../resource.js';
import type { MemoryRange } from './device-keys.js';

const KEY_BYTE_MASK = 0xff;

/** A memory window. A `bindWindow` request puts it over part of a region, for remote access. */
export class MemoryWindow extends Resource {
  readonly type: 1 | 2;
  /** Posting an ordinary `bindWindow` sets this to `nextRkey`. After a raw bind, set it yourself. */
  rkey: number;
  readonly #pd: DomainBase;
  readonly #firstKey: number;

  /** @internal */
  constructor(pd: DomainBase, type: 1 | 2) {
    choice('the type of a window', type, [1, 2]);
    const { handle, rkey } = addon().allocWindow(pd.handle, type);
    super('memory window', handle, pd);
    this.type = type;
    this.rkey = rkey;
    this.#pd = pd;
    this.#firstKey = rkey;
    pd.device.keys.publish(this, { pd: pd.kernelHandle, key: rkey, kind: 'window', unchecked: true });
  }

  /** The key after the next bind: the same index, with the low byte one higher. */
  get nextRkey(): number {
    return ((this.rkey & ~KEY_BYTE_MASK) | ((this.rkey + 1) & KEY_BYTE_MASK)) >>> 0;
  }

  /** @internal */
  protected override onClosed(): void {
    this.#pd.device.keys.withdraw(this, this.#firstKey);
  }
}

/** An mlx5 key over a list or an interleaving of other keys' memory. `keyList` or `keyInterleaved` gives it a layout. */
export class IndirectKey extends Resource {
  readonly lkey: number;
  readonly rkey: number;
  readonly maxEntries: number;
  readonly #pd: DomainBase;

  /** @internal */
  constructor(pd: DomainBase, maxEntries: number) {
    const created = addon().createIndirectKey(pd.handle, integer('maxEntries', maxEntries, 1, MAX_U16 - 3));
    super('indirect key', created.handle, pd);
    this.lkey = created.lkey;
    this.rkey = created.rkey;
    this.maxEntries = created.maxEntries;
    this.#pd = pd;
    pd.device.keys.publish(this, {
      pd: pd.kernelHandle,
      key: this.lkey,
      kind: 'indirect',
      maxEntries: this.maxEntries,
      unchecked: true,
    });
  }

  /** Bytes of the layout, which is addressed from 0. */
  range(offset: number, length: number): MemoryRange {
    if (this.closed) throw this.closedError();
    requireRange('a key', offset, length, Number.MAX_SAFE_INTEGER);
    return { address: BigInt(offset), length, lkey: this.lkey, rkey: this.rkey };
  }

  /** @internal */
  protected override onClosed(): void {
    this.#pd.device.keys.withdraw(this, this.lkey);
  }
}
