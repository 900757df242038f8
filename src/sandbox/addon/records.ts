/** What TypeScript and the addon exchange through the sandbox's memory. The addon's structs are generated from these. */
import { operationNames } from '../../format/operations.js';
import { record } from '../records/layout.js';

export const recordKinds = ['raw', ...operationNames, 'receive'] as const;
export type RecordKind = (typeof recordKinds)[number];

export const RECORD_ALIGNMENT = 16;

export const addonRecords = {
  /**
   * A post is a run of records, and each starts with this. `flags` are `ibv_send_flags`, but in a raw record they are
   * the kind of request that the WQE stands for, if any. The WQE follows, or else `RequestFields`.
   */
  RecordHeader: record({ size: 'u32', kind: 'u16', flags: 'u16', id: 'u64' }),
  /** `entryCount` buffers or interleaved entries follow, and then `byteCount` bytes of inline data or TSO header. */
  RequestFields: record({
    /** The remote address, or the start of a window. */
    address: 'u64',
    /** The value to compare or to add, or the length of a window. */
    operand: 'u64',
    swap: 'u64',
    dcKey: 'u64',
    /** The remote key, or the present key of a window. */
    rkey: 'u32',
    /** The immediate, the key to invalidate, or the new key of a window. */
    immediate: 'u32',
    addressHandle: 'u32',
    /** Of the queue pair, DC target or XRC receive queue. */
    remoteNumber: 'u32',
    qkey: 'u32',
    /** Of a window or an indirect key. */
    keyHandle: 'u32',
    regionHandle: 'u32',
    access: 'u32',
    entryCount: 'u32',
    byteCount: 'u32',
    repeat: 'u32',
    mss: 'u32',
  }),
  /** On mlx5, a failed send's WQE follows. */
  CompletionFields: record({
    id: 'u64',
    status: 'u32',
    opcode: 'u32',
    vendorError: 'u32',
    byteLength: 'u32',
    /** Or the invalidated key, as `flags` say. */
    immediate: 'u32',
    qpn: 'u32',
    sourceQpn: 'u32',
    sourceLid: 'u32',
    /** `ibv_wc_flags`. */
    flags: 'u32',
    isReceive: 'u32',
    wqeLength: 'u32',
    hasSourceGid: 'u32',
    /** 0 unless the queue was made for them. */
    timestamp: 'u64',
    sourceGid: 'v128',
  }),
};

/** As `ibv_sge` and `mlx5dv_mr_interleaved`, which the addon passes on as they are. */
export const bufferRecord = record({ address: 'u64', length: 'u32', lkey: 'u32' });
export const interleavedRecord = record({ address: 'u64', length: 'u32', skip: 'u32', lkey: 'u32', padding: 'u32' });
