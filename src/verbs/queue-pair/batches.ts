// What both kinds of queue pair need to post a Batch or a PreparedBatch.

import { Batch } from '../../batch/batch.js';
import { PreparedBatch } from '../../batch/prepared.js';
import { misuseError } from '../../batch/records.js';
import { PostOption, PostStatus } from '../../sandbox/records/queue.js';
import { sandbox } from '../../sandbox/sandbox.js';
import { readFindings } from '../../wqe/findings.js';
import { ValidationError } from '../native/errors.js';
import type { PostOptions } from '../request/types.js';

export function isBatch(requests: unknown): requests is Batch | PreparedBatch {
  return requests instanceof Batch || requests instanceof PreparedBatch;
}

export function postOptionBits(options: PostOptions | undefined): number {
  return options?.validate === false ? 0 : PostOption.validate;
}

export function invalidWqe(position: number): ValidationError {
  return new ValidationError(readFindings(), position);
}

/** The error for the `PostStatus` that the sandbox has just given. */
export function refusalOf(status: number): Error {
  return status === PostStatus.invalid ? invalidWqe(sandbox().exports.refusedRequest()) : misuseError(status);
}
