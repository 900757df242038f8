// A receive that is given as the bytes of its entry, as `wqe.receive()` builds them.

import type { QueueContext } from '../../sandbox/queue-context.js';
import { MAX_POINTER_BYTES } from '../../wqe/build/data.js';
import { decodeReceiveIn } from '../../wqe/decode.js';
import { isError } from '../../wqe/findings.js';
import type { Sge } from '../../wqe/index.js';
import { ValidationError } from '../errors.js';
import { bytesOf } from './values.js';

/** Validates an entry against the queue pair's keys, and gives its buffers. Its stride need not be the queue's. */
export function buffersOfEntry(entry: Uint8Array, context: QueueContext): Sge[] {
  const { segments, findings } = decodeReceiveIn(bytesOf('a receive entry', entry), context);
  // Posting the buffers would supply the missing terminator, and so hide the mistake.
  if (findings.some((finding) => isError(finding) || finding.rule === 'receive-unterminated'))
    throw new ValidationError(findings, 0, 'the receive was not posted');
  return segments
    .filter((segment) => segment.type === 'data')
    .map(({ address = 0, byteCount, lkey = 0 }) => ({
      address: BigInt(address),
      length: byteCount || MAX_POINTER_BYTES,
      lkey,
    }));
}
