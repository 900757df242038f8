/** What TypeScript shares with assembly/queue. The generator gives the sandbox the same records and constants. */
import { ONLY_WARNINGS } from './check.js';
import { record } from './layout.js';

export const queueRecords = {
  // A batch is a run of 16-byte rows. Each request has one row, and each of its buffers another.
  // A tag holds a kind (the opcode or a RowKind), then fm_ce_se, then the slot of a span in its upper half.
  RequestRow: record({ tag: 'u32', id: 'u32', remoteOffset: 'u32', imm: 'u32' }),
  /** Follows an atomic's request row. */
  OperandRow: record({ swapAdd: 'u64', compare: 'u64' }),
  /** Inline data has its length in the tag, as the slot. The payload starts at `offset`, and runs on through more rows. */
  BufferRow: record({ tag: 'u32', length: 'u32', offset: 'u32', spare: 'u32' }),
  /** A whole request of a series. No tag has its top bit set, and this length has. */
  SeriesRow: record({ markedLength: 'u32', id: 'u32', remoteOffset: 'u32', offset: 'u32' }),
  /**
   * `count` requests of a series. Columns of remote offsets, offsets and, if `length` is 0, lengths follow. The
   * tag has the last request's flags and, as its slot, the number of rows in each column.
   */
  ColumnsRow: record({ tag: 'u32', firstId: 'u32', count: 'u32', length: 'u32' }),
  /**
   * A finished WQE, whose bytes fill the rows after this one. `blocks` 0 leaves the count to its ds. In place of flags,
   * its tag has 1 more than the transport that it was built for, or 0.
   */
  RawRow: record({ tag: 'u32', id: 'u32', length: 'u32', blocks: 'u32' }),
  SpanEntry: record({
    /** The sandbox fills in these five: the segment that points at the first byte, and how far each use may reach. */
    form: 'v128',
    stamp: 'u32',
    readRoom: 'u32',
    writeRoom: 'u32',
    atomicRoom: 'u32',
    address: 'u64',
    length: 'u64',
    key: 'u32',
    spare: 'u64',
  }),

  /** Where WQEs go: a send ring, or the records that the addon hands to libmlx5. Counters are in blocks. */
  QueueState: record({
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
    tag: 'u32',
    index: 'u32',
    qpnAndDs: 'u32',
    imm: 'u32',
    remoteAddress: 'u64',
    rkey: 'u32',
    remoteOffset: 'u32',
    lkey: 'u32',
    length: 'u32',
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
    /** From this entry to its WQE, so that the two can move together. */
    wqeDistance: 'u32',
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
  Polled: record({ id: 'u64', problem: 'u32', queue: 'usize', packet: 'v128', head: 'v128', tail: 'v128' }),
};

/**
 * Segments in a form that vector arithmetic can change: host-order fields, as [name, byte in the vector, bytes].
 * The generator makes from each the one byte shuffle that gives the segment.
 */
export const vectorForms = {
  ctrl: [
    ['opcode', 0, 1],
    ['fm_ce_se', 1, 1],
    ['wqe_index', 4, 2],
    ['qpn', 8, 3],
    ['ds', 11, 1],
    ['imm', 12, 4],
  ],
  raddr: [
    ['raddr', 0, 8],
    ['rkey', 8, 4],
  ],
  data: [
    ['lkey', 0, 4],
    ['byte_count', 4, 4],
    ['addr', 8, 8],
  ],
  atomic: [
    ['swap_add', 0, 8],
    ['compare', 8, 8],
  ],
} as const;

/**
 * Kinds from `data` up continue a request. `idHigh` comes ahead of a request whose id needs more than its row, and
 * `series` ahead of a request with one buffer that is only the model for the series rows after it. `route` is laid out
 * as `raw` is, and holds an empty send whose transport segment the requests after it get.
 */
export const RowKind = {
  columns: 0x7a,
  route: 0x7b,
  series: 0x7c,
  idHigh: 0x7d,
  raw: 0x7e,
  end: 0x7f,
  data: 0x80,
  inline: 0x81,
} as const;

export const PostOption = { validate: 1, keepIndex: 2 } as const;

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
  otherTransport: 9,
  hugeBuffer: 10,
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

export const queueConstants = {
  ONLY_WARNINGS,
  ROW_BYTES,
  TAG_FLAGS_SHIFT,
  TAG_SLOT_SHIFT,
  MAX_WQE_BLOCKS,
  RECORD_HEADER_BYTES,
};
