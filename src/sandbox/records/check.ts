/** What TypeScript shares with the validator in assembly/check. */
import { record } from './layout.js';

/** A verdict counts warnings in its low 16 bits and errors above them, so one above this has an error. */
export const ONLY_WARNINGS = 0xffff;

/** In a u32 member: not known, or no limit. */
export const UNKNOWN = 0xffff_ffff;

export const records = {
  QueueContext: record({
    transport: 'u32',
    flags: 'u32',
    qpn: 'u32',
    pd: 'u32',
    keys: 'usize',
    maxWqeBytes: 'u32',
    maxSge: 'u32',
    maxInline: 'u32',
    mtu: 'u32',
    streams: 'u32',
    deviceMaxWqeBytes: 'u32',
    maxMessageBytes: 'u32',
    maxMemcpyBytes: 'u32',
    minInlineHeader: 'u32',
    /** The supported sizes of masked atomics, ORed together. */
    atomicSizes: 'u32',
    ringBlocks: 'u32',
    producer: 'u32',
    consumer: 'u32',
    previousIndex: 'u32',
    unsignaledBlocks: 'u32',
    peerKeys: 'usize',
    peerPd: 'u32',
    peerQpn: 'u32',
    peerSrqn: 'u32',
    peerLid: 'u32',
    peerAccess: 'u32',
    peerQkey: 'u32',
    /** The peer's next receive entry, as data segments. */
    receive: 'usize',
    receiveCount: 'u32',
    copyLength: 'u32',
    peerDcKey: 'u64',
    /** Destination of the last unfenced memcpy. */
    copyAddress: 'u64',
    /** Indexes of the last four keys changed with no fence since. */
    changedKeys: 'v128',
    /** A ring of the last FetchedRanges with no fence since, or 0 if READs and atomics are not followed. */
    fetches: 'usize',
    fetchRoom: 'u32',
    fetchCount: 'u32',
  }),
  /** Memory that a READ or an atomic has yet to fill, or with a `responder`, that a READ has yet to read. */
  FetchedRange: record({ responder: 'u32', key: 'u32', address: 'u64', length: 'u64' }),
  KeyTable: record({ entries: 'usize', shift: 'u32', mask: 'u32' }),
  KeyEntry: record({ key: 'u32', flags: 'u16', capacity: 'u16', start: 'u64', length: 'u64', pd: 'u32', qpn: 'u32' }),
  SegmentRecord: record({ type: 'u16', offset: 'u16', size: 'u32' }),
  FindingRecord: record({ fault: 'u16', slip: 'u16', segment: 'u32', found: 'u64', expected: 'u64' }),
  Report: record({
    findings: 'usize',
    findingCount: 'u32',
    segments: 'usize',
    segmentCount: 'u32',
    /** Nonzero when nobody knows what a card does with this WQE, sound or not. */
    unpredictable: 'u32',
  }),
};

export const ContextFlag = {
  staleBytes: 1 << 0,
  signatures: 1 << 1,
  roce: 1 << 2,
  noCompactAv: 1 << 3,
  peer: 1 << 4,
  peerUnreachable: 1 << 5,
  peerQkey: 1 << 6,
  peerDcKey: 1 << 7,
  ring: 1 << 8,
  unfenced: 1 << 9,
  fetching: 1 << 10,
  peerIsOneOfMany: 1 << 11,
} as const;

/** The four rights have the values of `ibv_access_flags`. */
export const KeyFlag = {
  localWrite: 1 << 0,
  remoteWrite: 1 << 1,
  remoteRead: 1 << 2,
  remoteAtomic: 1 << 3,
  used: 1 << 4,
  free: 1 << 5,
  region: 1 << 6,
  unchecked: 1 << 7,
  noRemoteInvalidate: 1 << 8,
  takesOffsets: 1 << 9,
} as const;

/** The shortcuts in assembly/fast. Each counts the WQEs that it takes. */
export const FastPath = { check: 0, build: 1, requests: 2, series: 3, prepared: 4 } as const;
