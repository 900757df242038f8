/** Entries of receive queues and shared receive queues. They have no control segment. */

import { integer, lookUp, requireList } from '../../base/values.js';
import type { LocalBuffer } from '../../format/context.js';
import { OCTOWORD_BYTES } from '../../format/field.js';
import { beginDraft, draftBytes } from '../../sandbox/draft.js';
import { appendPointer } from './data.js';
import { namesOf, within } from './limits.js';

export interface ReceiveWqeOptions {
  /** Empty buffers are left out. */
  readonly data: readonly LocalBuffer[];
  /** The queue's entry size: a power of two from 16 to 512. Default: the smallest that fits. */
  readonly stride?: number;
  /** Makes it an entry of a shared receive queue, linked to the entry with this index. */
  readonly next?: number;
  /** Signs it, for a receive queue with signatures on. `counter` is the queue's producer count. */
  readonly signature?: { readonly qpn: number; readonly counter: number };
}

const MAX_STRIDE = 512;

function strideFor(used: number, given: number | undefined): number {
  if (used > MAX_STRIDE)
    throw new RangeError(`the receive entry would take ${used} bytes, and the limit is ${MAX_STRIDE}`);
  const least = 2 ** Math.ceil(Math.log2(Math.max(used, OCTOWORD_BYTES)));
  if (given === undefined) return least;
  if (integer('stride', given, 0, MAX_STRIDE) >= least && (given & (given - 1)) === 0) return given;
  throw new RangeError(`stride must be a power of two from ${least} to ${MAX_STRIDE} to hold this entry, not ${given}`);
}

function receive({ data, stride, next, signature }: ReceiveWqeOptions): Uint8Array {
  if (next !== undefined && signature !== undefined) throw new TypeError('give next or signature, not both');
  const draft = beginDraft(0);
  if (next !== undefined) draft.appendSrqNext(within('srqNext', 'next', next), 0);
  if (signature !== undefined) draft.appendReceiveSignature(0);
  const header = draft.draftSize();
  for (const buffer of requireList('data', data)) appendPointer(draft, buffer);

  const size = strideFor(Math.max(draft.draftSize(), header + OCTOWORD_BYTES), stride);
  if (draft.draftSize() < size)
    draft.appendTerminator(0, lookUp('lkey', 'terminate', namesOf('terminator', 'lkey')), 0n);
  draft.appendZeros(size - draft.draftSize());
  if (signature !== undefined) {
    const covered = Math.min(size, header + data.length * OCTOWORD_BYTES);
    draft.signReceive(covered, within('ctrl', 'qpn', signature.qpn), integer('counter', signature.counter));
  }
  return draftBytes();
}

export default { receive };
