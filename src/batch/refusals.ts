import { MAX_WQE_BYTES } from '../format/field.js';
import { MAX_RING_BLOCKS } from '../sandbox/batch/record-queue.js';
import { PostStatus } from '../sandbox/records/queue.js';
import { refusedRequest } from '../sandbox/rings/work-rings.js';

const REFUSALS: Readonly<Record<number, string>> = {
  [PostStatus.outsideLocalSpan]: 'has a buffer that runs past the end of its span',
  [PostStatus.outsideRemoteSpan]: 'runs past the end of its remote span',
  [PostStatus.hugeBuffer]: 'has a buffer of 2 GiB or more',
  [PostStatus.tooLong]: `needs more than the ${MAX_WQE_BYTES} bytes that a WQE can have`,
  [PostStatus.strayBuffer]: 'is a buffer that follows no send(), write(), read() or atomic',
  [PostStatus.needsRoute]: 'has no route, which every transport but RC and UC needs; call route() before it',
  [PostStatus.otherTransport]: 'has the route of another transport',
  [PostStatus.unsafeForLibrary]: 'has ds 0, or fewer bytes than its ds claims, which libmlx5 cannot post safely',
  [PostStatus.full]: `lies beyond the ${MAX_RING_BLOCKS} blocks of the largest ring`,
};

/** The error for a status that needs no more than the request's position to explain. */
export function misuseError(status: number): RangeError {
  return new RangeError(`request ${refusedRequest()} of the batch ${REFUSALS[status]}`);
}
