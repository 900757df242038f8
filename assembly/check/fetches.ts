// READs and atomics that later WQEs may pass. They are followed only among WQEs that are known to be posted together,
// since otherwise the program may have waited for their completions.

import * as layout from '../layout.generated';
import { Fault, OCTOWORD_BYTES, Opcode, OpcodeTrait, Transport } from '../layout.generated';
import { hasTrait } from '../opcodes';
import { ContextFlag, FetchedRange, QueueContext } from '../records.generated';
import { report } from '../report';
import { pointerLength } from '../sizes';

function rangeAt(context: QueueContext, position: u32): FetchedRange {
  return changetype<FetchedRange>(context.fetches + (position % context.fetchRoom) * offsetof<FetchedRange>());
}

function addRange(context: QueueContext, responder: u32, key: u32, address: u64, length: u64): void {
  const range = rangeAt(context, context.fetchCount++);
  range.responder = responder;
  range.key = key;
  range.address = address;
  range.length = length;
  context.flags |= ContextFlag.Fetching;
}

/** The small fence waits only for local operations. */
function isFenced(at: usize): bool {
  return layout.ctrlFm(at) > layout.CTRL_FM_SMALL;
}

function raddrOffset(at: usize, context: QueueContext): u32 {
  if (context.transport === Transport.Xrc) return layout.CTRL_SIZE + layout.XRC_SIZE;
  if (context.transport !== Transport.Dci) return layout.CTRL_SIZE;
  return (
    layout.CTRL_SIZE + layout.DC_AV_SIZE + (layout.avExt(at + layout.CTRL_SIZE) === 0 ? 0 : layout.AV_EXTENSION_SIZE)
  );
}

/** Tells a queue's responders apart. It is never 0, which stands for local memory. */
function responderOf(at: usize, context: QueueContext): u32 {
  const route = at + layout.CTRL_SIZE;
  if (context.transport === Transport.Xrc) return (layout.xrcSrqn(route) << 1) | 1;
  if (context.transport !== Transport.Dci) return 1;
  return ((layout.avDestination(route) << 1) ^ (layout.avRlid(route) << 16)) | 1;
}

function findRange(context: QueueContext, responder: u32, key: u32, address: u64, length: u64): usize {
  for (let position: u32 = 0; position < min(context.fetchCount, context.fetchRoom); position++) {
    const range = rangeAt(context, position);
    const overlaps = address - range.address < range.length || range.address - address < length;
    // Two keys may give the same address to different memory.
    if (overlaps && range.key === key && range.responder === responder) return changetype<usize>(range);
  }
  return 0;
}

/** For a buffer that the WQE at `at` sends or copies. */
export function checkSource(at: usize, segment: u32, context: QueueContext): void {
  if ((context.flags & ContextFlag.Fetching) === 0 || isFenced(at)) return;
  const pointer = at + segment;
  const found = findRange(context, 0, layout.dataLkey(pointer), layout.dataAddress(pointer), pointerLength(pointer));
  if (found !== 0) report(Fault.MissingReadFence, 0, changetype<FetchedRange>(found).address);
}

/** For a WRITE or an atomic. */
export function checkRemoteTarget(at: usize, raddr: u32, context: QueueContext, length: u64): void {
  if ((context.flags & ContextFlag.Fetching) === 0 || isFenced(at) || length === 0) return;
  const address = layout.raddrAddress(at + raddr);
  const found = findRange(context, responderOf(at, context), layout.raddrRkey(at + raddr), address, length);
  if (found !== 0) report(Fault.WritePassesRead, 0, changetype<FetchedRange>(found).address);
}

export function followFetches(at: usize, context: QueueContext): void {
  if (isFenced(at)) {
    context.fetchCount = 0;
    context.flags &= ~ContextFlag.Fetching;
  }
  const opcode = layout.ctrlOpcode(at);
  const raddr = raddrOffset(at, context);
  const size = layout.ctrlDs(at) * OCTOWORD_BYTES;
  if (!hasTrait(opcode, OpcodeTrait.Scatters) || size <= raddr + layout.RADDR_SIZE) return;
  const reads = opcode === Opcode.RDMA_READ;
  let length: u64 = 0;
  // An atomic's one pointer comes last.
  for (
    let offset = reads ? raddr + layout.RADDR_SIZE : size - layout.DATA_SIZE;
    offset < size;
    offset += layout.DATA_SIZE
  ) {
    const pointer = at + offset;
    addRange(context, 0, layout.dataLkey(pointer), layout.dataAddress(pointer), pointerLength(pointer));
    length += pointerLength(pointer);
  }
  if (reads)
    addRange(context, responderOf(at, context), layout.raddrRkey(at + raddr), layout.raddrAddress(at + raddr), length);
}
