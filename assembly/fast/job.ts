/**
 * What the encoders of one batch share. It lies at a fixed address, where the hot loops compare against it without
 * spending a register.
 */
@unmanaged
export class Job {
  spans: usize;
  /** A span that carries this stamp was measured against this queue's keys as they are now. */
  stamp: u32;
  longest: u32;
  /** Where the last run of requests ended. */
  nextRow: usize;
}

const JOB = memory.data(offsetof<Job>(), 16);

// @inline
export function job(): Job {
  return changetype<Job>(JOB);
}
