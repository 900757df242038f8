// Encodes a whole batch in one call, choosing for each request the quickest encoder that is sure of it.

import { isMeasured, longestFastMessage, measureSpans } from '../fast/reach';
import { encodeRequests } from '../fast/requests';
import { encodeColumns, encodeRows } from '../fast/series';
import { QueueContext } from '../records.generated';
import { admit, assembleRaw, assembleRequest, isForOtherTransport, rowAfterRaw } from './general';
import { job } from './job';
import { PostOption, PostStatus, QueueState, RequestRow, ROW_BYTES, RowKind } from './records.generated';
import { continuesRequest, kindOf, tagAt } from './rows';
import { expand, isColumns, isInSeries, isSeriesRow } from './series';
import { commit, place, refuse, runLength, stopOf } from './state';

/** The bits of an id that a request's own row holds. */
const ID_LOW_BITS: u64 = 31;

function encodeInFull(first: usize, position: u32, queue: QueueState, context: QueueContext, options: u32): PostStatus {
  let row = first;
  let id = u64(changetype<RequestRow>(row).id);
  if (continuesRequest(tagAt(row))) return PostStatus.StrayBuffer;
  if (kindOf(tagAt(row)) === RowKind.IdHigh) {
    row += ROW_BYTES;
    id = (id << ID_LOW_BITS) | changetype<RequestRow>(row).id;
  }
  const isRaw = kindOf(tagAt(row)) === RowKind.Raw;
  if (isRaw && (options & PostOption.Validate) !== 0 && isForOtherTransport(row, context))
    return PostStatus.OtherTransport;
  let status = isRaw ? assembleRaw(row, position, options) : assembleRequest(row, position, queue, context);
  if (status === PostStatus.Posted) status = admit(job().length, queue, context, options);
  if (status !== PostStatus.Posted) return status;
  if (job().blocks > stopOf(queue) - position) return PostStatus.Full;
  place(queue, position, job().size, job().blocks, id);
  return PostStatus.Posted;
}

/**
 * Deals with the job's next row, which the fast encoders have passed over, and sets how many `blocks` it took.
 * The module exports it only so that it is not inlined, which would slow down the loop below.
 */
export function encodeSlowly(position: u32, queue: QueueState, context: QueueContext, options: u32): PostStatus {
  const row = job().nextRow;
  job().blocks = 0;
  if (!isInSeries(row) && kindOf(tagAt(row)) === RowKind.Route) {
    job().route = row;
    job().nextRow = rowAfterRaw(row);
    return isForOtherTransport(row, context) ? PostStatus.OtherTransport : PostStatus.Posted;
  }
  if (position === stopOf(queue)) return PostStatus.Full;
  if (!isInSeries(row))
    return measureSpans(row, context) ? PostStatus.Posted : encodeInFull(row, position, queue, context, options);
  const expanded = expand(row);
  const nextRow = job().nextRow;
  const status = encodeInFull(expanded, position, queue, context, options);
  job().nextRow = nextRow;
  return status;
}

/**
 * Takes the rows from `rows` to `end`, where there must be room for a block's worth more. Commits all of them or none.
 * `stamp` must differ from any that the spans were measured under for another context, or before a key changed.
 */
export function encodeBatch(
  rows: usize,
  end: usize,
  spans: usize,
  stamp: u32,
  queue: QueueState,
  context: QueueContext,
  options: u32,
): PostStatus {
  changetype<RequestRow>(end).tag = RowKind.End;
  job().spans = spans;
  job().stamp = stamp;
  job().route = 0;
  job().taken = 0;
  job().longest = longestFastMessage(context, queue);
  const stop = stopOf(queue);
  let position = queue.producer;
  let last = position;
  let done: u32 = 0;

  for (let row = rows; row < end; row = job().nextRow) {
    if (tagAt(row) === RowKind.Series) {
      job().model = row + ROW_BYTES;
      if (!isMeasured(row + ROW_BYTES)) measureSpans(row + ROW_BYTES, context);
      row += 3 * ROW_BYTES;
      job().nextRow = row;
      if (!isInSeries(row)) continue;
    }
    const limit = runLength(queue, position, stop);
    let count: u32 = 0;
    if (limit === 0) count = 0;
    else if (isSeriesRow(row)) count = encodeRows(row, limit, position, queue);
    else if (isColumns(row)) count = encodeColumns(row, limit, position, queue);
    else count = encodeRequests(row, limit, position, queue);
    if (count !== 0) {
      position += count;
      last = position - 1;
      done += count;
    } else {
      job().nextRow = row;
      const status = encodeSlowly(position, queue, context, options);
      if (status !== PostStatus.Posted) return refuse(status, done);
      if (job().blocks !== 0) {
        last = position;
        position += job().blocks;
        done++;
      }
    }
  }
  return commit(queue, position, last, done);
}
