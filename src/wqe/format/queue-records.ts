/** What TypeScript shares with assembly/queue. The generator gives the sandbox the same records and constants. */
import { record } from './records.js';

export const queueRecords = {
  // A batch is a run of 16-byte rows. Each request has one row, and each of its buffers another.
  // A tag holds a kind (the opcode or a RowKind), then fm_ce_se, then the slot of a span in its upper half.
  RequestRow: record({ id: 'u32', tag: 'u32', remoteOffset: 'u32', imm: 'u32' }),
  /** Follows an atomic's request row. */
  OperandRow: record({ swapAdd: 'u64', compare: 'u64' }),
  /** In an inline row the payload starts at `offset`, and runs on through as many rows as it needs. */
  BufferRow: record({ length: 'u32', tag: 'u32', offset: 'u32', spare: 'u32' }),
  /** A finished WQE, whose bytes fill the rows after this one. `blocks` 0 leaves the count to its ds. */
  RawRow: record({ id: 'u32', tag: 'u32', length: 'u32', blocks: 'u32' }),
  SpanEntry: record({ address: 'u64', length: 'u64', key: 'u32', spare: 'u32' }),

  /** Where WQEs go: a send ring, or the records that the addon hands to libmlx5. Counters are in blocks. */
  Sink: record({
    /** These three are the addon's `Notice`. */
    lastControl: 'u64',
    producer: 'u32',
    receiveProducer: 'u32',
    consumer: 'u32',
    /** The requests in the last batch. */
    lastCount: 'u32',
    capacity: 'u32',
    mask: 'u32',
    blocks: 'usize',
    blockStride: 'u32',
    /** Where a long WQE continues at `blocks`, or 0. */
    blocksEnd: 'usize',
    /** A request's id, with its number of further blocks in the top byte, for each block that starts a WQE. */
    ids: 'usize',
    idStride: 'u32',
    qpn: 'u32',
    /** fm_ce_se bits that every encoded request gets. */
    forcedFlags: 'u32',
    receiveRing: 'usize',
    receiveEntries: 'u32',
    receiveStride: 'u32',
    receiveConsumer: 'u32',
    receiveIds: 'usize',
    sendCq: 'usize',
    receiveCq: 'usize',
    nextInBucket: 'usize',
  }),

  PreparedEntry: record({
    /** Host-order forms of the three segments: see `vectorForms`. */
    index: 'u32',
    tag: 'u32',
    qpnAndDs: 'u32',
    imm: 'u32',
    remoteAddress: 'u64',
    rkey: 'u32',
    remoteOffset: 'u32',
    length: 'u32',
    lkey: 'u32',
    address: 'u64',
    id: 'u64',
    offset: 'u32',
    /** The validator's verdict holds while offsets plus length stay within the rooms, and length within these. */
    maxLength: 'u32',
    localRoom: 'u32',
    remoteRoom: 'u32',
    /** Like `maxLength`, but 0 unless those three segments are the whole WQE. */
    maxPlainLength: 'u32',
    /** Offsets of segments in the WQE, or 0 for one that it lacks. */
    dataAt: 'u32',
    raddrAt: 'u32',
    traits: 'u32',
    wqe: 'usize',
    wqeLength: 'u32',
  }),

  CompletionRing: record({
    ring: 'usize',
    entries: 'u32',
    stride: 'u32',
    doorbellRecord: 'usize',
    consumer: 'u32',
    failures: 'u32',
  }),
  /** A completion that was taken from the ring, with the CQE's last 48 bytes. */
  Polled: record({ id: 'u64', problem: 'u32', sink: 'usize', packet: 'v128', head: 'v128', tail: 'v128' }),
  CompletionDetails: record({
    cqeOpcode: 'u32',
    wqeOpcode: 'u32',
    qpn: 'u32',
    byteCount: 'u32',
    immediate: 'u32',
    syndrome: 'u32',
    vendorSyndrome: 'u32',
    hardwareSyndrome: 'u32',
    sourceQpn: 'u32',
    sourceLid: 'u32',
    hasGrh: 'u32',
    wqeCounter: 'u32',
  }),
};

/**
 * Segments in a form that vector arithmetic can change: host-order fields, as [name, byte in the vector, bytes].
 * The generator makes from each the one byte shuffle that gives the segment.
 */
export const vectorForms = {
  ctrl: [
    ['wqe_index', 0, 2],
    ['opcode', 4, 1],
    ['fm_ce_se', 5, 1],
    ['qpn', 8, 3],
    ['ds', 11, 1],
    ['imm', 12, 4],
  ],
  raddr: [
    ['raddr', 0, 8],
    ['rkey', 8, 4],
  ],
  data: [
    ['byte_count', 0, 4],
    ['lkey', 4, 4],
    ['addr', 8, 8],
  ],
  atomic: [
    ['swap_add', 0, 8],
    ['compare', 8, 8],
  ],
} as const;

/** Kinds from `data` up continue a request. `idHigh` comes ahead of a request whose id needs more than its row. */
export const RowKind = { idHigh: 0x7d, raw: 0x7e, end: 0x7f, data: 0x80, inline: 0x81 } as const;

export const PostOption = { validate: 1 << 0, keepIndex: 1 << 1 } as const;

export const PostStatus = {
  posted: 0,
  full: 1,
  invalid: 2,
  outsideLocalSpan: 3,
  outsideRemoteSpan: 4,
  tooLong: 5,
  strayBuffer: 6,
  needsRoute: 7,
  unsafeForLibrary: 8,
} as const;

export const PreparedTrait = { takesImm: 1 << 0, atomic: 1 << 1 } as const;

export const CqeProblem = { none: 0, error: 1, carriesData: 2, unexpected: 3 } as const;

export const queueEnums = { RowKind, PostOption, PostStatus, PreparedTrait, CqeProblem };

export const ROW_BYTES = 16;
export const TAG_FLAGS_SHIFT = 8;
export const TAG_SLOT_SHIFT = 16;
/** The most blocks that a 6-bit ds can cover. */
export const MAX_WQE_BLOCKS = 16;
/** A record for libmlx5 has a header of this size, which ends with the id. */
export const RECORD_HEADER_BYTES = 16;

export const queueConstants = { ROW_BYTES, TAG_FLAGS_SHIFT, TAG_SLOT_SHIFT, MAX_WQE_BLOCKS, RECORD_HEADER_BYTES };
