import { checkWqe } from '../check/index';
import { QueueContext } from '../records.generated';
import { isSafeFor } from './general';
import { ONLY_WARNINGS, PostOption, PostStatus, QueueState } from './records.generated';
import { SCRATCH } from './sink';

/** Whether the `length` bytes in the scratch area may be posted. On `Invalid`, the report holds the findings. */
export function admit(length: u32, queue: QueueState, context: QueueContext, options: u32): PostStatus {
  const validates = (options & PostOption.Validate) !== 0;
  if (validates && checkWqe(SCRATCH, length, context) > ONLY_WARNINGS) return PostStatus.Invalid;
  return isSafeFor(queue, length) ? PostStatus.Posted : PostStatus.UnsafeForLibrary;
}
