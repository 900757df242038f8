/** Entries of receive queues and shared receive queues. They have no control segment. */

import { integer, lookUp, requireList } from '../../base/values.js';
import { OCTOWORD_BYTES } from '../../format/field.js';
import { sandbox } from '../../sandbox/sandbox.js';
import type { Sge } from '../context.js';
import { appendPointer } from './data.js';
import { namesOf, within } from './limits.js';

export interface ReceiveOptions {
  /** Empty buffers are left out. */
  readonly data: readonly Sge[];
  /** The queue's entry size: a power of two from 16 to 512. Default: the smallest that fits. */
  readonly stride?: number;
  /** Makes it an entry of a shared receive queue, linked to the entry with this index. */
  readonly next?: number;
  /** Signs it, for a receive queue with signatures on. `counter` is the queue's producer count. */
  readonly signature?: { readonly qpn: number; readonly counter: number };
}

const MAX_STRIDE = 512;

function draftBytes(): Uint8Array {
  const { exports, bytes } = sandbox();
  if (exports.draftSize() > MAX_STRIDE) {
    throw new RangeError(`the receive entry would take ${exports.draftSize()} bytes, and the limit is ${MAX_STRIDE}`);
  }
  return bytes.slice(exports.draftAddress(), exports.draftAddress() + exports.draftSize());
}

/** Only the data segments of a receive entry. */
export function buildPointers(data: readonly Sge[]): { bytes: Uint8Array; count: number } {
  const { exports } = sandbox();
  exports.beginDraft(0);
  for (const buffer of requireList('receive', data)) appendPointer(exports, buffer);
  return { bytes: draftBytes(), count: exports.draftSize() / OCTOWORD_BYTES };
}

function strideFor(used: number, given: number | undefined): number {
  const least = 2 ** Math.ceil(Math.log2(Math.max(used, OCTOWORD_BYTES)));
  if (given === undefined) return least;
  if (integer('stride', given, 0, MAX_STRIDE) >= least && (given & (given - 1)) === 0) return given;
  throw new RangeError(`stride must be a power of two from ${least} to ${MAX_STRIDE} to hold this entry, not ${given}`);
}

export function receive({ data, stride, next, signature }: ReceiveOptions): Uint8Array {
  if (next !== undefined && signature !== undefined) throw new TypeError('give next or signature, not both');
  const { exports } = sandbox();
  exports.beginDraft(0);
  if (next !== undefined) exports.appendSrqNext(within('srqNext', 'next', next), 0);
  if (signature !== undefined) exports.appendReceiveSignature(0);
  const header = exports.draftSize();
  for (const buffer of requireList('data', data)) appendPointer(exports, buffer);

  const size = strideFor(Math.max(draftBytes().length, header + OCTOWORD_BYTES), stride);
  if (exports.draftSize() < size)
    exports.appendTerminator(0, lookUp('lkey', 'terminate', namesOf('terminator', 'lkey')), 0n);
  exports.appendZeros(size - exports.draftSize());
  if (signature !== undefined) {
    const covered = Math.min(size, header + data.length * OCTOWORD_BYTES);
    exports.signReceive(covered, within('ctrl', 'qpn', signature.qpn), integer('counter', signature.counter));
  }
  return draftBytes();
}
