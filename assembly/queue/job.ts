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
  /** The request that heads the current series, and the last route row or 0. */
  model: usize;
  route: usize;
  /** The first row that is not done, and how many requests are done if it has columns. */
  nextRow: usize;
  taken: u32;
  /** Of the WQE in the scratch area: the bytes that the validator sees, the bytes to post, and their blocks. */
  length: u32;
  size: u32;
  blocks: u32;
}

const JOB = memory.data(offsetof<Job>(), 16);

// @inline
export function job(): Job {
  return changetype<Job>(JOB);
}
