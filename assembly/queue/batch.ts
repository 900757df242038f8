// Encodes a whole batch in one call, choosing for each request the quickest encoder that is sure of it.

import { job } from '../fast/job';
import { longestFastMessage, measureSpans } from '../fast/reach';
import { encodeRequests } from '../fast/requests';
import { encodeSeries, expand, isSeriesRow } from '../fast/series';
import { QueueContext } from '../records.generated';
import { ASSEMBLED, Assembled, admit, assembleRaw, assembleRequest, isForOtherTransport, rowAfterRaw } from './general';
import { PostOption, PostStatus, QueueState, RequestRow, ROW_BYTES, RowKind } from './records.generated';
import { continuesRequest, kindOf, tagAt } from './rows';
import { commit, place, refuse, runLength, stopOf } from './state';

/** The bits of an id that a request's own row holds. */
const ID_LOW_BITS: u64 = 31;

/** Leaves the blocks that it took, and the row after the request, in `ASSEMBLED`. */
function encodeInFull(
  first: usize,
  route: usize,
  position: u32,
  queue: QueueState,
  context: QueueContext,
  options: u32,
): PostStatus {
  let row = first;
  let id = u64(changetype<RequestRow>(row).id);
  if (continuesRequest(tagAt(row))) return PostStatus.StrayBuffer;
  if (kindOf(tagAt(row)) === RowKind.IdHigh) {
    row += ROW_BYTES;
    id = (id << ID_LOW_BITS) | changetype<RequestRow>(row).id;
  }
  const assembled = changetype<Assembled>(ASSEMBLED);
  const isRaw = kindOf(tagAt(row)) === RowKind.Raw;
  if (isRaw && (options & PostOption.Validate) !== 0 && isForOtherTransport(row, context))
    return PostStatus.OtherTransport;
  let status = isRaw
    ? assembleRaw(row, position, options)
    : assembleRequest(row, route, job().spans, position, queue, context);
  if (status === PostStatus.Posted) status = admit(assembled.length, queue, context, options);
  if (status !== PostStatus.Posted) return status;
  if (assembled.blocks > stopOf(queue) - position) return PostStatus.Full;
  place(queue, position, assembled.size, assembled.blocks, id);
  return PostStatus.Posted;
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
  job().longest = longestFastMessage(context, queue);
  const stop = stopOf(queue);
  let position = queue.producer;
  let last = position;
  let done: u32 = 0;
  let model: usize = 0;
  let route: usize = 0;

  for (let row = rows; row < end; ) {
    const isInSeries = isSeriesRow(tagAt(row));
    if (tagAt(row) === RowKind.Series) {
      model = row + ROW_BYTES;
      row = model + 2 * ROW_BYTES;
      measureSpans(model, spans, stamp, context);
      continue;
    }
    if (!isInSeries && kindOf(tagAt(row)) === RowKind.Route) {
      if (isForOtherTransport(row, context)) return refuse(PostStatus.OtherTransport, done);
      route = row;
      row = rowAfterRaw(row);
      continue;
    }
    if (position === stop) return refuse(PostStatus.Full, done);

    const limit = runLength(queue, position, stop);
    const count = isInSeries
      ? encodeSeries(model, row, limit, position, queue)
      : encodeRequests(row, limit, position, queue);
    if (count !== 0) {
      row = isInSeries ? row + count * ROW_BYTES : job().nextRow;
      position += count;
      last = position - 1;
      done += count;
    } else if (isInSeries || !measureSpans(row, spans, stamp, context)) {
      const status = encodeInFull(isInSeries ? expand(model, row) : row, route, position, queue, context, options);
      if (status !== PostStatus.Posted) return refuse(status, done);
      row = isInSeries ? row + ROW_BYTES : changetype<Assembled>(ASSEMBLED).nextRow;
      last = position;
      position += changetype<Assembled>(ASSEMBLED).blocks;
      done++;
    }
  }
  return commit(queue, position, last, done);
}
