// What can be posted. Fields have the names that the WQE builders use.

import type { RemoteKey } from '../../base/values.js';
import type { LocalAddress, LocalBuffer } from '../../format/context.js';
import type { ControlOptions } from '../../wqe/build/control.js';
import type { PeerBuffer } from '../../wqe/build/data.js';
import type { Access, U64 } from '../../wqe/index.js';
import type { AddressHandle } from '../address-handle.js';
import type { IndirectKey, MemoryWindow } from '../memory/movable-keys.js';
import type { MemoryRegion } from '../memory/region.js';
import type { RawWqe, ReceiveOptions } from './values.js';

export type { RawWqe, ReceiveOptions };

export interface PostOptions {
  /** False posts raw WQEs without validation. What would corrupt this process is refused all the same. */
  readonly validate?: boolean;
}

export interface RawPostOptions extends PostOptions, ReceiveOptions {
  /** On a direct queue pair, leaves `wqe_index` as it is given. */
  readonly keepIndex?: boolean;
  /** On a direct queue pair, how far the producer counter moves. By default it is what ds says, and at least 1. */
  readonly blocks?: number;
}

/** Where a request goes, on the transports that are not tied to one peer. `endpoint.route` is one. */
export interface RequestRoute {
  /** UD and DC. */
  readonly ah?: AddressHandle;
  readonly remoteQpn?: number;
  readonly qkey?: number;
  /** XRC. */
  readonly srqn?: number;
  /** DC. */
  readonly dctn?: number;
  readonly dcKey?: U64;
  readonly streamId?: number;
}

/** A named fence or completion mode needs an mlx5 queue pair that takes raw WQEs. */
interface Flags extends ReceiveOptions, Pick<ControlOptions, 'fence' | 'completion'> {
  /** Without it only a failure gives a completion, and the request's room returns with a later one's. */
  readonly signaled?: boolean;
}

interface Routed extends Flags {
  readonly route?: RequestRoute | undefined;
}

interface Payload extends Routed {
  readonly data?: readonly LocalBuffer[];
  /** Bytes to copy into the WQE. They go ahead of `data`, but only mlx5 can send both. */
  readonly inline?: Uint8Array;
  readonly imm?: number;
  readonly solicited?: boolean;
}

export interface SendOptions extends Omit<Payload, 'data'> {
  /** A key for the receiver to invalidate. */
  readonly invalidateRkey?: RemoteKey;
  /** On raw Ethernet, has the card fill in the IP and TCP or UDP checksums. */
  readonly checksum?: boolean;
}

/** `length` bytes are taken from the buffer in each cycle, and then `skip` are passed over. */
export type InterleavedEntry = LocalBuffer & { readonly skip?: number };

interface KeyLayout extends Flags {
  readonly key: IndirectKey | number;
  readonly access: readonly Access[];
}

export type OrdinaryRequest =
  | (Payload & SendOptions & { readonly op: 'send' })
  | (Payload & { readonly op: 'write'; readonly remote: PeerBuffer })
  | (Routed & { readonly op: 'read'; readonly remote: PeerBuffer; readonly data: readonly LocalBuffer[] })
  | (Routed & {
      readonly op: 'compareSwap';
      readonly remote: PeerBuffer;
      readonly compare: U64;
      readonly swap: U64;
      readonly result: LocalBuffer;
    })
  | (Routed & { readonly op: 'fetchAdd'; readonly remote: PeerBuffer; readonly add: U64; readonly result: LocalBuffer })
  | (Flags & {
      readonly op: 'bindWindow';
      readonly window: MemoryWindow | number;
      readonly region: MemoryRegion | number;
      readonly offset?: number;
      readonly length?: number;
      readonly access: readonly Access[];
    })
  | (Flags & { readonly op: 'localInvalidate'; readonly key: RemoteKey })
  | (Flags & {
      readonly op: 'tso';
      readonly header: Uint8Array;
      readonly mss: number;
      readonly data: readonly LocalBuffer[];
      readonly checksum?: boolean;
    })
  | (Flags & {
      readonly op: 'memcpy';
      readonly source: LocalAddress;
      readonly destination: LocalAddress;
      readonly length: number;
    })
  | (KeyLayout & { readonly op: 'keyList'; readonly entries: readonly LocalBuffer[] })
  | (KeyLayout & {
      readonly op: 'keyInterleaved';
      readonly entries: readonly InterleavedEntry[];
      readonly repeat: number;
    });

/** An item of a batch. A raw WQE needs the wrapper only to have an id. */
export type Request = OrdinaryRequest | RawWqe | (ReceiveOptions & { readonly op: 'raw'; readonly wqe: RawWqe });
