// The gate of every fast path that accepts a WQE without the full validator, and the count of what each path takes.
import { ContextFlag, FastPath, QueueContext, UNKNOWN } from '../records.generated';

/** A flag that is not listed sends every WQE to the full validator, so a rule that brings a new flag is never skipped. */
const PLAIN_FLAGS =
  ContextFlag.StaleBytes |
  ContextFlag.Roce |
  ContextFlag.NoCompactAv |
  ContextFlag.Peer |
  ContextFlag.PeerIsOneOfMany |
  ContextFlag.PeerQkey |
  ContextFlag.PeerDcKey;

/** Whether a verdict depends only on a WQE's own bytes and keys. The caller itself runs the rules of `checkedFlags`. */
// @inline
export function isPlain(context: QueueContext, checkedFlags: u32 = 0): bool {
  return ((context.flags & ~(PLAIN_FLAGS | checkedFlags)) | (context.receiveCount ^ UNKNOWN)) === 0;
}

const HITS = memory.data(8 * sizeof<u32>(), 16);

// @inline
export function countHits(path: FastPath, count: u32): void {
  store<u32>(HITS + path * sizeof<u32>(), load<u32>(HITS + path * sizeof<u32>()) + count);
}

export function fastPathHits(path: FastPath): u32 {
  return load<u32>(HITS + path * sizeof<u32>());
}
