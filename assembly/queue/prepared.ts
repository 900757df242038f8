// Reads prepared WQEs, and posts them with what has been changed in each since.

import { inspectWqe } from '../check/index';
import { ENTRY_BYTES, encodePlain, keepsVerdict, wqeOf } from '../fast/prepared';
import * as layout from '../layout.generated';
import { OCTOWORD_BYTES, Opcode, OpcodeTrait, Segment } from '../layout.generated';
import { hasTrait } from '../opcodes';
import { QueueContext } from '../records.generated';
import { segmentAt, segmentCount } from '../report';
import { blocksOf } from '../sizes';
import { admit } from './general';
import {
  ONLY_WARNINGS,
  PostStatus,
  PreparedEntry,
  PreparedTrait,
  QueueState,
  TAG_FLAGS_SHIFT,
} from './records.generated';
import { commit, place, refuse, runLength, SCRATCH, stopOf } from './state';
import { joinQpnAndDs } from './vectors';

/** Validates the entry's WQE and reads from it what can be changed. Returns the validator's verdict. */
export function readPrepared(entry: PreparedEntry, context: QueueContext): u32 {
  const wqe = wqeOf(entry);
  const verdict = inspectWqe(wqe, entry.wqeLength, context);
  if (verdict > ONLY_WARNINGS) return verdict;
  const opcode = layout.ctrlOpcode(wqe);
  entry.tag = opcode | (layout.ctrlFmCeSe(wqe) << TAG_FLAGS_SHIFT);
  entry.qpnAndDs = joinQpnAndDs(layout.ctrlQpn(wqe), layout.ctrlDs(wqe));
  entry.imm = layout.ctrlImm(wqe);
  if (opcode === Opcode.SEND_IMM || opcode === Opcode.RDMA_WRITE_IMM) entry.traits |= PreparedTrait.TakesImm;
  if (!hasTrait(opcode, OpcodeTrait.Message)) return verdict;
  if (hasTrait(opcode, OpcodeTrait.Atomic)) entry.traits |= PreparedTrait.Atomic;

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

function assemble(entry: PreparedEntry, size: u32, index: u32): PostStatus {
  for (let offset: u32 = 0; offset < size; offset += OCTOWORD_BYTES)
    v128.store(SCRATCH + offset, v128.load(wqeOf(entry) + offset));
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
    const ds = layout.ctrlDs(wqeOf(entry));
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
