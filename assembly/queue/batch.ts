// Encodes a whole batch in one call, choosing for each request the quickest encoder that is sure of it.
import { QueueContext } from '../records.generated';
import { admit } from './admit';
import { ASSEMBLED, Assembled, assembleRaw, assembleRequest } from './general';
import { allowsQuickEncoding, encodeOneBlock } from './quick';
import { forgetSpans } from './reach';
import { PostStatus, RequestRow, ROW_BYTES, RowKind, Sink } from './records.generated';
import { encodeRepeats, isRepeated, PAIR_BYTES } from './repeat';
import { continuesRequest, kindOf, tagAt } from './rows';
import { blockAt, commit, idAt, place, refuse, runLength, stopOf } from './sink';

/** The bits of an id that a request's own row holds. */
const ID_LOW_BITS: u64 = 31;

function encodeInFull(
  row: usize,
  spans: usize,
  id: u64,
  position: u32,
  sink: Sink,
  context: QueueContext,
  options: u32,
): PostStatus {
  const tag = tagAt(row);
  if (continuesRequest(tag)) return PostStatus.StrayBuffer;
  const assembled = changetype<Assembled>(ASSEMBLED);
  let status =
    kindOf(tag) === RowKind.Raw
      ? assembleRaw(row, position, options)
      : assembleRequest(row, spans, position, sink, context);
  if (status === PostStatus.Posted) status = admit(assembled.length, sink, context, options);
  if (status !== PostStatus.Posted) return status;
  if (assembled.blocks > stopOf(sink) - position) return PostStatus.Full;
  place(sink, position, assembled.size, assembled.blocks, id);
  return PostStatus.Posted;
}

/** Takes the rows from `rows` to `end`, where there must be room for one more. Commits all of them or none. */
export function encodeBatch(
  rows: usize,
  end: usize,
  spans: usize,
  sink: Sink,
  context: QueueContext,
  options: u32,
): PostStatus {
  changetype<RequestRow>(end).tag = RowKind.End;
  forgetSpans();
  const mayBeQuick = allowsQuickEncoding(context, sink);
  const stop = stopOf(sink);
  let position = sink.producer;
  let last = position;
  let done: u32 = 0;

  for (let row = rows; row < end; done++) {
    if (position === stop) return refuse(PostStatus.Full, done);
    let id = u64(changetype<RequestRow>(row).id);
    if (kindOf(tagAt(row)) === RowKind.IdHigh) {
      row += ROW_BYTES;
      id = (id << ID_LOW_BITS) | changetype<RequestRow>(row).id;
    }

    let next = mayBeQuick ? encodeOneBlock(row, spans, blockAt(sink, position), position, sink, context) : 0;
    if (next !== 0) {
      store<u64>(idAt(sink, position++), id);
      if (isRepeated(row, next)) {
        const repeats = encodeRepeats(row, runLength(sink, position, stop), position, sink, context);
        position += repeats;
        done += repeats;
        next += repeats * PAIR_BYTES;
      }
      last = position - 1;
    } else {
      const status = encodeInFull(row, spans, id, position, sink, context, options);
      if (status !== PostStatus.Posted) return refuse(status, done);
      last = position;
      position += changetype<Assembled>(ASSEMBLED).blocks;
      next = changetype<Assembled>(ASSEMBLED).nextRow;
    }
    row = next;
  }
  return commit(sink, position, last, done);
}
