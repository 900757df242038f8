import { sandbox } from './sandbox.js';

/** The exports of assembly/queue. Records are passed by address, and a status is a `PostStatus`. */
export interface QueueExports {
  encodeBatch(
    rows: number,
    end: number,
    spans: number,
    stamp: number,
    sink: number,
    context: number,
    options: number,
  ): number;
  frameRecords(sink: number): number;
  refusedRequest(): number;
  readPrepared(entry: number, context: number): number;
  clearPrepared(entry: number, context: number): void;
  encodePrepared(entries: number, count: number, sink: number, context: number, options: number): number;
  setReceiveBuffer(position: number, length: number, lkey: number, address: bigint): void;
  postReceive(sink: number, buffers: number, id: number): number;
  attachSink(sink: number): void;
  detachSink(sink: number): void;
  pollCompletions(cq: number, out: number, limit: number): number;
  dropCompletions(cq: number, qpn: number): void;
  describeCompletion(polled: number): number;
  polledByteCount(polled: number): number;
  polledImmediate(polled: number): number;
}

export function queueExports(): QueueExports {
  return sandbox().exports as unknown as QueueExports;
}
