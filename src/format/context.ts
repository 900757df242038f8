import type { LocalKey, U64 } from '../base/values.js';
import type { Transport } from './opcodes.js';

/** A local buffer. */
export interface Sge {
  readonly address: U64;
  readonly length: number;
  readonly lkey: number;
}

/** A local buffer as a request may name it. */
export type LocalBuffer = Sge | (Omit<Sge, 'lkey'> & { readonly lkey: LocalKey });

export type LocalAddress = Omit<LocalBuffer, 'length'>;

export const ALL_RIGHTS = ['localWrite', 'remoteRead', 'remoteWrite', 'remoteAtomic'] as const;
export type Access = (typeof ALL_RIGHTS)[number];

/** A UD receive always begins with room for a global route header. */
export const GRH_BYTES = 40;

/** A memory key. Whatever is left out is not checked. */
export interface KeyInfo {
  readonly key: number;
  readonly address?: U64;
  readonly length?: U64;
  /** Reading locally is always allowed. */
  readonly access?: readonly Access[];
  readonly pd?: number;
  /** The queue pair that a type 2 window is bound to. */
  readonly qpn?: number;
  /** Created or invalidated, and not configured since. */
  readonly free?: boolean;
  /** Room for a UMR's list, in 16-byte entries. */
  readonly maxEntries?: number;
  /** A `region` cannot be changed by a UMR or invalidated. */
  readonly kind?: 'region' | 'window' | 'indirect';
  /** Whether a peer may invalidate it. Not so a type 1 window, nor an indirect key created without asking for that. */
  readonly remoteInvalidate?: boolean;
}

export interface DeviceProfile {
  readonly maxWqeBytes?: number;
  readonly maxMessageBytes?: number;
  readonly maxMemcpyBytes?: number;
  /** Bytes of each Ethernet frame that must be inline. */
  readonly minInlineHeader?: number;
  readonly compactAv?: boolean;
  /** Operand sizes of the masked atomics that it has. */
  readonly atomicSizes?: readonly number[];
}

const driversMessageLimit = 2 ** 30;

/** Only what drivers assume of a whole generation. Limits that vary with firmware are left out. */
export const deviceProfiles = {
  'connectx-4': { maxMessageBytes: driversMessageLimit, minInlineHeader: 18 },
  'connectx-4-lx': { maxMessageBytes: driversMessageLimit, minInlineHeader: 18 },
  'connectx-5': { maxMessageBytes: driversMessageLimit },
  'connectx-6': { maxMessageBytes: driversMessageLimit },
  'connectx-7': { maxMessageBytes: driversMessageLimit },
} as const satisfies Record<string, DeviceProfile>;

export interface PeerContext {
  readonly keys?: readonly KeyInfo[];
  readonly pd?: number;
  /** Its queue pair or DC target. */
  readonly qpn?: number;
  readonly srqn?: number;
  readonly lid?: number;
  /** Its queue pair's `qp_access_flags`. */
  readonly access?: readonly Access[];
  readonly qkey?: number;
  readonly dcKey?: U64;
  readonly reachable?: boolean;
  /** The queue has other peers too. A WQE whose route names another is sound, and is not checked against this one. */
  readonly oneOfMany?: boolean;
  /** Its next receive entry, or null if it has none. */
  readonly receive?: readonly Sge[] | null;
}

/** Counters are in 64-byte blocks, and only their low 16 bits count. */
export interface RingContext {
  readonly blocks?: number;
  /** Where the next WQE goes. Give it only for a ring that you write directly: libmlx5 fills in the index itself. */
  readonly producer?: number;
  /** The first block that the card still owns. */
  readonly consumer?: number;
  /** The 8 bytes of the doorbell record. Only `validateRing` reads it. */
  readonly doorbellRecord?: Uint8Array;
}

/** What is known about the queue. Whatever is left out is not checked. */
export interface ValidationContext {
  /** Default: the WQE's own, or a guess from its bytes. */
  readonly transport?: Transport;
  readonly qpn?: number;
  readonly pd?: number;
  /** The size that the queue reserves for each WQE. */
  readonly maxWqeBytes?: number;
  readonly maxSge?: number;
  readonly maxInline?: number;
  /** In bytes. */
  readonly mtu?: number;
  readonly linkLayer?: 'ib' | 'roce';
  readonly signatures?: boolean;
  /** The number of streams of a DCI. */
  readonly streams?: number;
  /** The bytes come from a ring, where unused fields keep old contents. */
  readonly staleBytes?: boolean;
  readonly device?: keyof typeof deviceProfiles | DeviceProfile;
  /** All the local keys: any other is an error. */
  readonly keys?: readonly KeyInfo[];
  readonly ring?: RingContext;
  readonly peer?: PeerContext;
}
