// Each of these reads a caller's value once, and gives a checked copy that no getter stands behind.
import {
  integer,
  listOf,
  lkeyOf,
  MAX_U16,
  requireBytes,
  required,
  rkeyOf,
  safeInteger,
  unsigned64,
} from '../../base/values.js';
import type { LocalBuffer } from '../../format/context.js';
import { BLOCK_BYTES } from '../../format/field.js';
import { MAX_WQE_BLOCKS } from '../../sandbox/records/queue.js';
import type { PeerBuffer } from '../../wqe/build/data.js';
import { type RemoteBuffer, type Sge, Wqe } from '../../wqe/index.js';

export type RawWqe = Wqe | Uint8Array;

export interface ReceiveOptions {
  /** Comes back in the completion. Any whole number below 2^53; the default is 0. */
  readonly id?: number;
}

export interface Buffer extends Sge {
  readonly address: bigint;
}

/** A WQE writes this length as 0. libmlx5 would write it as the inline flag. */
const LONGEST_BUFFER = 2 ** 31;
const LONGEST_WQE = MAX_WQE_BLOCKS * BLOCK_BYTES;

export function bufferOf(given: LocalBuffer, longest = LONGEST_BUFFER): Buffer {
  const { address, length, lkey } = required('a buffer', given);
  return {
    address: unsigned64("a buffer's address", address),
    length: integer("a buffer's length", length, 0, longest),
    lkey: lkeyOf("a buffer's lkey", lkey),
  };
}

export function remoteOf(given: PeerBuffer | undefined): RemoteBuffer & { readonly address: bigint } {
  return { address: unsigned64('remote.address', given?.address), rkey: rkeyOf('remote.rkey', given?.rkey) };
}

export function bytesOf(name: string, given: Uint8Array): Uint8Array {
  integer(`the length of ${name}`, requireBytes(name, given).length, 0, MAX_U16);
  return new Uint8Array(given);
}

export function idOf(id: number | undefined): number {
  return id === undefined ? 0 : safeInteger('id', id);
}

export function rawOf(wqe: RawWqe): RawWqe {
  if (wqe instanceof Wqe) return wqe;
  // No ds reaches the bytes beyond.
  if (wqe instanceof Uint8Array) return new Uint8Array(wqe.length > LONGEST_WQE ? wqe.subarray(0, LONGEST_WQE) : wqe);
  throw new TypeError('a raw WQE must be a Wqe or a Uint8Array');
}

export interface CheckedReceive {
  readonly kind: 'receive';
  readonly id: number;
  readonly flags: 0;
  readonly entries: readonly Buffer[];
}

export function checkReceive(data: readonly LocalBuffer[], options: ReceiveOptions | undefined): CheckedReceive {
  const entries = listOf('data', data, (buffer) => bufferOf(buffer, LONGEST_BUFFER - 1));
  return { kind: 'receive', id: idOf(options?.id), flags: 0, entries };
}
