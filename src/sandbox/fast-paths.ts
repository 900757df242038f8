import { FastPath } from './records/check.js';
import { sandbox } from './sandbox.js';

/** How many WQEs a fast path has taken on this thread, modulo 2^32. */
export function fastPathHits(path: keyof typeof FastPath): number {
  return sandbox().exports.fastPathHits(FastPath[path]) >>> 0;
}
