// Finds the queue pair that a CQE names. Numbers are handed out in order, so their low bits spread well.
import { Sink } from './records.generated';

const BUCKETS: u32 = 4096;
const TABLE = memory.data(BUCKETS * sizeof<usize>(), 16);

// @inline
function bucketOf(qpn: u32): usize {
  return TABLE + (qpn & (BUCKETS - 1)) * sizeof<usize>();
}

export function attachSink(sink: Sink): void {
  sink.nextInBucket = load<usize>(bucketOf(sink.qpn));
  store<usize>(bucketOf(sink.qpn), changetype<usize>(sink));
}

export function detachSink(sink: Sink): void {
  let link = bucketOf(sink.qpn);
  while (load<usize>(link) !== 0 && load<usize>(link) !== changetype<usize>(sink)) {
    link = load<usize>(link) + offsetof<Sink>('nextInBucket');
  }
  if (load<usize>(link) !== 0) store<usize>(link, sink.nextInBucket);
}

/** Two devices can use one number, so the completion queue must match too. Returns 0 if nothing does. */
// @inline
export function findSink(qpn: u32, cq: usize): usize {
  let found = load<usize>(bucketOf(qpn));
  while (found !== 0) {
    const sink = changetype<Sink>(found);
    if (sink.qpn === qpn && (sink.sendCq === cq || sink.receiveCq === cq)) break;
    found = sink.nextInBucket;
  }
  return found;
}
