// What both kinds of queue pair need to post a Batch or a PreparedBatch.
import { Batch } from '../wqe/batch.js';
import { queueExports } from '../wqe/batch-exports.js';
import { PreparedBatch } from '../wqe/batch-prepared.js';
import { misuseError } from '../wqe/batch-records.js';
import { readFindings } from '../wqe/findings.js';
import { PostOption, PostStatus } from '../wqe/format/queue-records.js';
import { ValidationError } from './errors.js';
import type { PostOptions } from './requests.js';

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
  return status === PostStatus.invalid ? invalidWqe(queueExports().refusedRequest()) : misuseError(status);
}
