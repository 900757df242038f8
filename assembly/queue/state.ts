// The ring writer. The producer counter moves only when a whole batch is in place, and only free blocks are written.
import { BLOCK_BYTES, ctrlDs, ctrlOpcode, OCTOWORD_BYTES } from '../layout.generated';
import { COUNTER_MASK } from '../sizes';
import { ctrlFrom, MAX_WQE_BLOCKS, PostStatus, QueueState, RECORD_HEADER_BYTES } from './records.generated';
import { controlForm } from './vectors';

export const FURTHER_BLOCKS_SHIFT: u64 = 56;
export const ID_MASK: u64 = (u64(1) << FURTHER_BLOCKS_SHIFT) - 1;

export const SCRATCH_BYTES: u32 = MAX_WQE_BLOCKS * BLOCK_BYTES;
/** Where a WQE that needs the full validator is put together, in one piece. */
export const SCRATCH = memory.data(SCRATCH_BYTES, 64);

let refused: u32 = 0;

/** The position in its batch of the last request that was refused. */
export function refusedRequest(): u32 {
  return refused;
}

export function refuse(status: PostStatus, request: u32): PostStatus {
  refused = request;
  return status;
}

/** The card reports 16 bits of a counter, so the consumer has no more. */
// @inline
export function outstandingBlocks(queue: QueueState): u32 {
  return (queue.producer - queue.consumer) & COUNTER_MASK;
}

/** The counter of the first block that is not free. */
// @inline
export function stopOf(queue: QueueState): u32 {
  return queue.producer + queue.capacity - outstandingBlocks(queue);
}

/** How many blocks from `position` are free and in one piece. */
// @inline
export function runLength(queue: QueueState, position: u32, stop: u32): u32 {
  return min(stop - position, queue.capacity - (position & queue.mask));
}

// @inline
export function blockAt(queue: QueueState, position: u32): usize {
  return queue.blocks + (position & queue.mask) * queue.blockStride;
}

// @inline
export function idAt(queue: QueueState, position: u32): usize {
  return queue.ids + (position & queue.mask) * queue.idStride;
}

// @inline
export function blocksOfEntry(entry: u64): u32 {
  return u32(entry >> FURTHER_BLOCKS_SHIFT) + 1;
}

// @inline
export function isRing(queue: QueueState): bool {
  return queue.blocksEnd !== 0;
}

/** Copies `bytes` from the scratch area to `blocks` free blocks, continuing at the ring's start if need be. */
export function place(queue: QueueState, position: u32, bytes: u32, blocks: u32, id: u64): void {
  let at = blockAt(queue, position);
  for (let offset: u32 = 0; offset < bytes; offset += OCTOWORD_BYTES, at += OCTOWORD_BYTES) {
    if (at === queue.blocksEnd) at = queue.blocks;
    v128.store(at, v128.load(SCRATCH + offset));
  }
  store<u64>(idAt(queue, position), id | (u64(blocks - 1) << FURTHER_BLOCKS_SHIFT));
}

/** Makes the blocks up to `position` the card's. `last` is where the batch's last WQE starts. */
// @inline
export function commit(queue: QueueState, position: u32, last: u32, count: u32): PostStatus {
  // The doorbell names the true queue and index even when an unvalidated WQE does not, or it could wake another's.
  const wqe = blockAt(queue, last);
  queue.lastControl = i64x2.extract_lane(ctrlFrom(controlForm(ctrlOpcode(wqe), 0, last, queue.qpn, ctrlDs(wqe))), 0);
  queue.producer = position;
  queue.lastCount = count;
  return PostStatus.Posted;
}

/** Gives each WQE in a queue that is not a ring the header that the addon expects. Returns their total size. */
export function frameRecords(queue: QueueState): u32 {
  const stride = queue.blockStride;
  const start = queue.blocks - RECORD_HEADER_BYTES;
  const end = start + queue.producer * stride;
  const idOffset = queue.ids - start;
  for (let record = start; record < end; ) {
    const entry = load<u64>(record + idOffset);
    if (entry <= ID_MASK) {
      store<u64>(record, stride);
      record += stride;
    } else {
      store<u64>(record, blocksOfEntry(entry) * stride);
      store<u64>(record + idOffset, entry & ID_MASK);
      record += blocksOfEntry(entry) * stride;
    }
  }
  return u32(end - start);
}
