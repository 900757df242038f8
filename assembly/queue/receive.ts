// The receive ring's writer.
import { DATA_SIZE, OCTOWORD_BYTES, putData, putTerminator, TERMINATOR_LKEY_TERMINATE } from '../layout.generated';
import { PostStatus, QueueState } from './records.generated';
import { SCRATCH, SCRATCH_BYTES } from './state';

/** Sets one buffer of the receive that `postReceive` posts next. */
export function setReceiveBuffer(position: u32, length: u32, lkey: u32, address: u64): void {
  if (position < SCRATCH_BYTES / DATA_SIZE) putData(SCRATCH + position * DATA_SIZE, length, lkey, address);
}

/** `id` is a whole number. It comes as a float, which JavaScript can pass without making a BigInt. */
export function postReceive(queue: QueueState, buffers: u32, id: f64): PostStatus {
  if (queue.receiveProducer - queue.receiveConsumer === queue.receiveEntries) return PostStatus.Full;
  if (buffers > min(queue.receiveStride, SCRATCH_BYTES) / DATA_SIZE) return PostStatus.TooLong;
  const slot = queue.receiveProducer++ & (queue.receiveEntries - 1);
  const entry = queue.receiveRing + slot * queue.receiveStride;
  const size = buffers * DATA_SIZE;
  for (let offset: u32 = 0; offset < size; offset += OCTOWORD_BYTES)
    v128.store(entry + offset, v128.load(SCRATCH + offset));
  // Without this the card would go on to the pointers of an earlier receive.
  if (size < queue.receiveStride) putTerminator(entry + size, 0, TERMINATOR_LKEY_TERMINATE, 0);
  store<u64>(queue.receiveIds + slot * sizeof<u64>(), u64(id));
  return PostStatus.Posted;
}
