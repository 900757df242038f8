// Finds the queue pair that a CQE names. Numbers are handed out in order, so their low bits spread well.
import { QueueState } from './records.generated';

const BUCKETS: u32 = 4096;
const TABLE = memory.data(BUCKETS * sizeof<usize>(), 16);

// @inline
function bucketOf(qpn: u32): usize {
  return TABLE + (qpn & (BUCKETS - 1)) * sizeof<usize>();
}

export function attachQueue(queue: QueueState): void {
  queue.nextInBucket = load<usize>(bucketOf(queue.qpn));
  store<usize>(bucketOf(queue.qpn), changetype<usize>(queue));
}

export function detachQueue(queue: QueueState): void {
  let link = bucketOf(queue.qpn);
  while (load<usize>(link) !== 0 && load<usize>(link) !== changetype<usize>(queue)) {
    link = load<usize>(link) + offsetof<QueueState>('nextInBucket');
  }
  if (load<usize>(link) !== 0) store<usize>(link, queue.nextInBucket);
}

/** Two devices can use one number, so the completion queue must match too. Returns 0 if nothing does. */
// @inline
export function findQueue(qpn: u32, cq: usize): usize {
  let found = load<usize>(bucketOf(qpn));
  while (found !== 0) {
    const queue = changetype<QueueState>(found);
    if (queue.qpn === qpn && (queue.sendCq === cq || queue.receiveCq === cq)) break;
    found = queue.nextInBucket;
  }
  return found;
}
