// The validator passes each prepared WQE once. Its verdict still holds when a buffer moves or shrinks inside its
// memory region, so that is all that a post checks; any other change goes back to the validator.

import { inspectWqe } from '../check/index';
import * as layout from '../layout.generated';
import { BLOCK_BYTES, CTRL_SIZE, OCTOWORD_BYTES, Segment, Transport } from '../layout.generated';
import {
  ctrlFrom,
  dataFrom,
  ONLY_WARNINGS,
  PreparedEntry,
  PreparedTrait,
  QueueState,
  raddrFrom,
} from '../queue/records.generated';
import { blockAt, idAt } from '../queue/state';
import { NEXT_INDEX } from '../queue/vectors';
import { FastPath, QueueContext } from '../records.generated';
import { segmentAt, segmentCount } from '../report';
import { pointerLength } from '../sizes';
import { countHits, isPlain } from './plain';
import { localRoom, remoteRoom } from './reach';

export const ENTRY_BYTES = u32(offsetof<PreparedEntry>());

export function wqeOf(entry: PreparedEntry): usize {
  return changetype<usize>(entry) + entry.wqeDistance;
}

/** The payload bytes besides the first pointer's, from the segments of the last inspection. */
function otherBytes(entry: PreparedEntry): u64 {
  let bytes: u64 = 0;
  for (let position: u32 = 0, count = segmentCount(); position < count; position++) {
    const segment = segmentAt(position);
    const at = wqeOf(entry) + segment.offset;
    if (segment.type === Segment.Inline) bytes += layout.inlineByteCount(at);
    else if (segment.type === Segment.Data && u32(segment.offset) !== entry.dataAt) bytes += pointerLength(at);
  }
  return bytes;
}

/** Whether the three vector forms give back every bit of the WQE. */
function fitsVectorForms(entry: PreparedEntry): bool {
  const wqe = wqeOf(entry);
  const dataAt = CTRL_SIZE + (entry.raddrAt === 0 ? 0 : layout.RADDR_SIZE);
  const rest =
    layout.ctrlOpmod(wqe) | layout.ctrlReservedAt56(wqe) | layout.ctrlSignature(wqe) | layout.ctrlStreamId(wqe);
  return (
    rest === 0 &&
    entry.dataAt === dataAt &&
    layout.ctrlDs(wqe) * OCTOWORD_BYTES === dataAt + layout.DATA_SIZE &&
    (entry.raddrAt === 0 || layout.raddrReservedAt96(wqe + entry.raddrAt) === 0)
  );
}

/** Works out which changes need no new verdict. To be called again whenever the context or a key has changed. */
export function revalidatePrepared(entry: PreparedEntry, context: QueueContext): void {
  entry.maxLength = 0;
  entry.maxPlainLength = 0;
  if (entry.dataAt === 0 || !isPlain(context)) return;
  // An Ethernet frame also has a least length.
  if (context.transport === Transport.Eth || context.transport === Transport.Ipoib) return;
  if (inspectWqe(wqeOf(entry), entry.wqeLength, context) > ONLY_WARNINGS) return;
  const others = otherBytes(entry);

  // The rights that the WQE needs were checked just now.
  entry.localRoom = localRoom(context, 0, entry.lkey, entry.address, ~entry.address);
  entry.remoteRoom = u32.MAX_VALUE;
  if (entry.raddrAt !== 0) {
    const room = remoteRoom(context, 0, entry.rkey, entry.remoteAddress, ~entry.remoteAddress);
    entry.remoteRoom = room - u32(min<u64>(others, room));
  }
  entry.maxLength = layout.dataByteCount(wqeOf(entry) + entry.dataAt);
  if (fitsVectorForms(entry)) entry.maxPlainLength = entry.maxLength;
}

/** A length is never 0 here unless the WQE came with it, and then its limit is 0 too. */
// @inline
function staysInBounds(entry: PreparedEntry, maxLength: u32): bool {
  const length = entry.length;
  if (length - 1 >= maxLength) return false;
  if (entry.offset + length > entry.localRoom) return false;
  return entry.remoteOffset + length <= entry.remoteRoom;
}

export function keepsVerdict(entry: PreparedEntry): bool {
  if (!staysInBounds(entry, entry.maxLength)) return false;
  if ((entry.traits & PreparedTrait.Atomic) === 0) return true;
  return entry.length === entry.maxLength && (entry.remoteOffset & (entry.length - 1)) === 0;
}

/** Encodes up to `limit` plain entries into consecutive blocks, and returns how many. */
export function encodePlain(first: usize, limit: u32, position: u32, queue: QueueState): u32 {
  const nextIndex = v128.load(NEXT_INDEX);
  const blockStride = queue.blockStride;
  const idStride = queue.idStride;
  const zeros = i64x2.splat(0);
  const end = first + limit * ENTRY_BYTES;
  let index = i32x4.replace_lane(zeros, 1, position);
  let at = blockAt(queue, position);
  let id = idAt(queue, position);
  let next = first;
  do {
    const entry = changetype<PreparedEntry>(next);
    const raddr = i64x2.add(
      v128.load(next, offsetof<PreparedEntry>('remoteAddress')),
      v128.load32_zero(next, offsetof<PreparedEntry>('remoteOffset')),
    );
    const data = i64x2.add(
      v128.load(next, offsetof<PreparedEntry>('lkey')),
      i32x4.replace_lane(zeros, 2, entry.offset),
    );
    // The block is free, so it may be written before the entry is checked. V8 then keeps the shuffles in registers.
    v128.store(at, ctrlFrom(v128.or(v128.load(next), index)));
    v128.store(at, raddrFrom(raddr), CTRL_SIZE);
    // A SEND's data segment is stored over the remote address.
    v128.store(at + (entry.dataAt % BLOCK_BYTES), dataFrom(data));
    if (!staysInBounds(entry, entry.maxPlainLength)) break;
    store<u64>(id, entry.id);
    index = i32x4.add(index, nextIndex);
    at += blockStride;
    id += idStride;
    next += ENTRY_BYTES;
  } while (next !== end);
  const count = u32(next - first) / ENTRY_BYTES;
  countHits(FastPath.Prepared, count);
  return count;
}
