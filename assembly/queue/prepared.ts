// Prepared WQEs. The validator passes each once. Its verdict still holds when a buffer moves or shrinks inside its
// memory region, so that is all that a post checks; any other change goes back to the validator.
import { inspectWqe } from '../check/index';
import * as layout from '../layout.generated';
import { CTRL_SIZE, OCTOWORD_BYTES, Opcode, Segment, Shape, Transport } from '../layout.generated';
import { shapeOf } from '../opcodes';
import { ContextFlag, QueueContext, UNKNOWN } from '../records.generated';
import { segmentAt, segmentCount } from '../report';
import { blocksOf, pointerLength } from '../sizes';
import { admit } from './admit';
import { localRoom, remoteRoom } from './reach';
import {
  CTRL_SHUFFLE,
  DATA_SHUFFLE,
  ONLY_WARNINGS,
  PostStatus,
  PreparedEntry,
  PreparedTrait,
  QueueState,
  RADDR_SHUFFLE,
  TAG_FLAGS_SHIFT,
} from './records.generated';
import { blockAt, commit, idAt, place, refuse, runLength, SCRATCH, stopOf } from './sink';
import { joinQpnAndDs, NEXT_INDEX, storeSegment } from './vectors';

const ENTRY_BYTES = u32(offsetof<PreparedEntry>());

/** With these, a verdict depends on more than the WQE's own buffers. */
const STATEFUL_FLAGS = ContextFlag.Signatures | ContextFlag.Ring | ContextFlag.Unfenced;

function isMessage(shape: Shape): bool {
  return shape >= Shape.Send && shape <= Shape.MaskedAtomic;
}

/** Validates the entry's WQE and reads from it what can be changed. Returns the validator's verdict. */
export function readPrepared(entry: PreparedEntry, context: QueueContext): u32 {
  const wqe = entry.wqe;
  const verdict = inspectWqe(wqe, entry.wqeLength, context);
  if (verdict > ONLY_WARNINGS) return verdict;
  const opcode = layout.ctrlOpcode(wqe);
  const shape = shapeOf(opcode);
  entry.tag = opcode | (layout.ctrlFmCeSe(wqe) << TAG_FLAGS_SHIFT);
  entry.qpnAndDs = joinQpnAndDs(layout.ctrlQpn(wqe), layout.ctrlDs(wqe));
  entry.imm = layout.ctrlImm(wqe);
  if (opcode === Opcode.SEND_IMM || opcode === Opcode.RDMA_WRITE_IMM) entry.traits |= PreparedTrait.TakesImm;
  if (!isMessage(shape)) return verdict;
  if (shape >= Shape.Atomic) entry.traits |= PreparedTrait.Atomic;

  for (let position: u32 = 0, count = segmentCount(); position < count; position++) {
    const segment = segmentAt(position);
    const at = wqe + segment.offset;
    if (segment.type === Segment.Raddr) {
      entry.raddrAt = segment.offset;
      entry.remoteAddress = layout.raddrAddress(at);
      entry.rkey = layout.raddrRkey(at);
    } else if (segment.type === Segment.Data && entry.dataAt === 0) {
      entry.dataAt = segment.offset;
      entry.length = layout.dataByteCount(at);
      entry.lkey = layout.dataLkey(at);
      entry.address = layout.dataAddress(at);
    }
  }
  return verdict;
}

/** The payload bytes besides the first pointer's, from the segments of the last inspection. */
function otherBytes(entry: PreparedEntry): u64 {
  let bytes: u64 = 0;
  for (let position: u32 = 0, count = segmentCount(); position < count; position++) {
    const segment = segmentAt(position);
    const at = entry.wqe + segment.offset;
    if (segment.type === Segment.Inline) bytes += layout.inlineByteCount(at);
    else if (segment.type === Segment.Data && u32(segment.offset) !== entry.dataAt) bytes += pointerLength(at);
  }
  return bytes;
}

/** Whether the three vector forms give back every bit of the WQE. */
function isPlain(entry: PreparedEntry): bool {
  const wqe = entry.wqe;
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
  if (entry.dataAt === 0 || (context.flags & STATEFUL_FLAGS) !== 0 || context.receiveCount !== UNKNOWN) return;
  // An Ethernet frame also has a least length.
  if (context.transport === Transport.Eth || context.transport === Transport.Ipoib) return;
  if (inspectWqe(entry.wqe, entry.wqeLength, context) > ONLY_WARNINGS) return;
  const others = otherBytes(entry);

  // The rights that the WQE needs were checked just now.
  entry.localRoom = localRoom(context, 0, entry.lkey, entry.address, ~entry.address);
  entry.remoteRoom = u32.MAX_VALUE;
  if (entry.raddrAt !== 0) {
    const room = remoteRoom(context, 0, entry.rkey, entry.remoteAddress, ~entry.remoteAddress);
    entry.remoteRoom = room - u32(min<u64>(others, room));
  }
  entry.maxLength = layout.dataByteCount(entry.wqe + entry.dataAt);
  if (isPlain(entry)) entry.maxPlainLength = entry.maxLength;
}

/** A length is never 0 here unless the WQE came with it, and then its limit is 0 too. */
// @inline
function staysInBounds(entry: PreparedEntry, maxLength: u32): bool {
  const length = entry.length;
  if (length - 1 >= maxLength) return false;
  if (entry.offset + length > entry.localRoom) return false;
  return entry.remoteOffset + length <= entry.remoteRoom;
}

function keepsVerdict(entry: PreparedEntry): bool {
  if (!staysInBounds(entry, entry.maxLength)) return false;
  if ((entry.traits & PreparedTrait.Atomic) === 0) return true;
  return entry.length === entry.maxLength && (entry.remoteOffset & (entry.length - 1)) === 0;
}

/** Encodes up to `limit` plain entries into consecutive blocks, and returns how many. */
function encodePlain(first: usize, limit: u32, position: u32, queue: QueueState): u32 {
  const ctrlShuffle = v128.load(CTRL_SHUFFLE);
  const raddrShuffle = v128.load(RADDR_SHUFFLE);
  const dataShuffle = v128.load(DATA_SHUFFLE);
  const nextIndex = v128.load(NEXT_INDEX);
  const blockStride = queue.blockStride;
  const idStride = queue.idStride;
  const zeros = i64x2.splat(0);
  const end = first + limit * ENTRY_BYTES;
  let index = i32x4.replace_lane(zeros, 1, position);
  let at = blockAt(queue, position);
  let id = idAt(queue, position);
  let next = first;
  for (; next !== end; next += ENTRY_BYTES, at += blockStride, id += idStride) {
    const entry = changetype<PreparedEntry>(next);
    if (!staysInBounds(entry, entry.maxPlainLength)) break;
    const raddr = i64x2.add(
      v128.load(next, offsetof<PreparedEntry>('remoteAddress')),
      v128.load32_zero(next, offsetof<PreparedEntry>('remoteOffset')),
    );
    const data = i64x2.add(
      v128.load(next, offsetof<PreparedEntry>('lkey')),
      i32x4.replace_lane(zeros, 2, entry.offset),
    );
    storeSegment(at, v128.or(v128.load(next), index), ctrlShuffle);
    // A SEND's data segment is stored over this one.
    storeSegment(at + CTRL_SIZE, raddr, raddrShuffle);
    storeSegment(at + entry.dataAt, data, dataShuffle);
    store<u64>(id, entry.id);
    index = i32x4.add(index, nextIndex);
  }
  return u32(next - first) / ENTRY_BYTES;
}

function assemble(entry: PreparedEntry, size: u32, index: u32): PostStatus {
  for (let offset: u32 = 0; offset < size; offset += OCTOWORD_BYTES)
    v128.store(SCRATCH + offset, v128.load(entry.wqe + offset));
  layout.setCtrlIndex(SCRATCH, index);
  layout.setCtrlImm(SCRATCH, entry.imm);
  if (entry.address + entry.offset < entry.address) return PostStatus.OutsideLocalSpan;
  if (entry.remoteAddress + entry.remoteOffset < entry.remoteAddress) return PostStatus.OutsideRemoteSpan;
  if (entry.dataAt !== 0)
    layout.putData(SCRATCH + entry.dataAt, entry.length, entry.lkey, entry.address + entry.offset);
  if (entry.raddrAt !== 0) layout.setRaddrAddress(SCRATCH + entry.raddrAt, entry.remoteAddress + entry.remoteOffset);
  return PostStatus.Posted;
}

/** Commits all `count` entries, or none. */
export function encodePrepared(
  entries: usize,
  count: u32,
  queue: QueueState,
  context: QueueContext,
  options: u32,
): PostStatus {
  const stop = stopOf(queue);
  let position = queue.producer;
  let last = position;
  for (let done: u32 = 0; done < count; ) {
    const entry = changetype<PreparedEntry>(entries + done * ENTRY_BYTES);
    const limit = entry.maxPlainLength === 0 ? 0 : min(count - done, runLength(queue, position, stop));
    const plain = limit === 0 ? 0 : encodePlain(changetype<usize>(entry), limit, position, queue);
    if (plain !== 0) {
      done += plain;
      position += plain;
      last = position - 1;
      continue;
    }
    const ds = layout.ctrlDs(entry.wqe);
    const size = ds * OCTOWORD_BYTES;
    let status = assemble(entry, size, position);
    if (status === PostStatus.Posted && !keepsVerdict(entry)) status = admit(size, queue, context, options);
    if (status === PostStatus.Posted && blocksOf(ds) > stop - position) status = PostStatus.Full;
    if (status !== PostStatus.Posted) return refuse(status, done);
    place(queue, position, size, blocksOf(ds), entry.id);
    last = position;
    position += blocksOf(ds);
    done++;
  }
  return commit(queue, position, last, count);
}
