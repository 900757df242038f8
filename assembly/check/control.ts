// Rules on the control segment and on the WQE's size.

import { wqeSignature } from '../encode/segments';
import * as layout from '../layout.generated';
import { Fault, OCTOWORD_BYTES, Opcode, OpcodeTrait, Shape, Slip, Transport } from '../layout.generated';
import { allowedOn, definesOpmod, hasTrait, shapeOf } from '../opcodes';
import { ContextFlag, QueueContext, UNKNOWN } from '../records.generated';
import { report } from '../report';
import { COUNTER_MASK, padToOctoword } from '../sizes';
import { neededEnd, Shortfall, shortfall, shortfallSegment } from '../walk/cursor';
import { avExplains, controlSlip, dsSlip, usedOctowords } from './slips';

export const MAX_READ_BYTES: u32 = 512;
const MAX_DC_BYTES: u32 = 256;

/** Whether the opcode is known and allowed, so that the body means something. */
export function checkOpcode(at: usize, length: u32, context: QueueContext): bool {
  const opcode = layout.ctrlOpcode(at);
  const shape = shapeOf(opcode);
  if (shape === Shape.Unknown) {
    report(Fault.UnknownOpcode, 0, opcode, 0, controlSlip(at, length, context));
    return false;
  }
  const opmod = layout.ctrlOpmod(at);
  if (!definesOpmod(opcode, opmod)) {
    const sizeless = shape === Shape.MaskedAtomic && (opmod & layout.OPMOD_ATOMIC_MASKED_CS_BYTES4) === 0;
    const slip = opmod === 0 || sizeless ? Slip.None : controlSlip(at, length, context, Slip.IndexInOpmod);
    report(sizeless ? Fault.MaskedOpmod : Fault.UndefinedOpmod, 0, opmod, opcode, slip);
  }
  if (allowedOn(opcode, context.transport)) return true;
  report(Fault.WrongTransport, 0, opcode, context.transport);
  return false;
}

function checkFlags(at: usize, context: QueueContext): void {
  const fence = layout.ctrlFm(at);
  if (fence > layout.CTRL_FM_FENCE_AND_SMALL) report(Fault.UndefinedFence, 0, fence, 0, Slip.FencesOred);
  if (fence === layout.CTRL_FM_STRONG && context.transport !== Transport.Rc) report(Fault.StrongOrderingOffRc, 0);
  if ((layout.ctrlReservedAt91(at) | layout.ctrlReservedAt95(at)) !== 0) {
    report(Fault.ReservedInFlags, 0, layout.ctrlFmCeSe(at));
  }
  const opcode = layout.ctrlOpcode(at);
  if (layout.ctrlSe(at) !== 0 && !hasTrait(opcode, OpcodeTrait.ConsumesReceive))
    report(Fault.PointlessSolicited, 0, opcode);
}

function checkStream(stream: u32, context: QueueContext): void {
  if (context.transport === Transport.Dci) {
    if (stream >= context.streams) report(Fault.StreamOutOfRange, 0, stream, context.streams);
    // In a ring these bytes may be an earlier lap's, as they are in UCX on UD.
  } else if ((context.flags & ContextFlag.StaleBytes) === 0) report(Fault.StreamOffDci, 0, stream);
}

function reportQpn(at: usize, length: u32, context: QueueContext): void {
  const misplaced = context.producer !== UNKNOWN && layout.ctrlIndex(at) !== (context.producer & COUNTER_MASK);
  const slip = controlSlip(at, length, context, misplaced ? Slip.Overwritten : Slip.None);
  report(Fault.QpnMismatch, 0, layout.ctrlQpn(at), context.qpn, slip);
}

export function checkControlFields(at: usize, length: u32, context: QueueContext): void {
  if (layout.ctrlQpn(at) !== context.qpn && context.qpn !== UNKNOWN) reportQpn(at, length, context);
  if (layout.ctrlReservedAt56(at) !== 0) {
    report(Fault.ReservedAboveDs, 0, 0, 0, controlSlip(at, length, context, Slip.DsOverflow));
  }
  if ((layout.ctrlFmCeSe(at) & ~layout.CTRL_CE_BITS) !== 0) checkFlags(at, context);
  if (layout.ctrlStreamId(at) !== 0) checkStream(layout.ctrlStreamId(at), context);

  const opcode = layout.ctrlOpcode(at);
  if (layout.ctrlImm(at) !== 0 && (context.flags & ContextFlag.StaleBytes) === 0) {
    if (!hasTrait(opcode, OpcodeTrait.UsesImm) && shapeOf(opcode) !== Shape.Unknown)
      report(Fault.UnusedImmediate, 0, layout.ctrlImm(at), opcode);
  }
  const size = layout.ctrlDs(at) * OCTOWORD_BYTES;
  if ((context.flags & ContextFlag.Signatures) !== 0 && size !== 0 && size <= length) {
    const right = wqeSignature(at, size);
    if (layout.ctrlSignature(at) !== right) report(Fault.BadSignature, 0, layout.ctrlSignature(at), right);
  }
}

function inlineSlip(at: usize, length: u32, context: QueueContext): Slip {
  const size = layout.ctrlDs(at) * OCTOWORD_BYTES;
  const bytes = layout.inlineByteCount(at + shortfallSegment);
  if (size === shortfallSegment + padToOctoword(bytes)) return Slip.InlineRounding;
  if (neededEnd > layout.MAX_WQE_BYTES && avExplains(context, neededEnd, layout.MAX_WQE_BYTES))
    return Slip.AvNotCounted;
  return dsSlip(at, length, context, neededEnd / OCTOWORD_BYTES);
}

function reportShortfall(at: usize, length: u32, context: QueueContext): void {
  const ds = layout.ctrlDs(at);
  const needed = neededEnd / OCTOWORD_BYTES;
  const segment = at + shortfallSegment;
  const slip = dsSlip(at, length, context, needed);
  if (shortfall === Shortfall.InlineData) {
    report(
      Fault.InlinePastDs,
      shortfallSegment,
      layout.inlineByteCount(segment),
      needed,
      inlineSlip(at, length, context),
    );
  } else if (shortfall === Shortfall.InlineHeader) {
    report(Fault.HeaderPastDs, shortfallSegment, layout.ethHeaderSize(segment), needed, slip);
  } else if (shortfall === Shortfall.TranslationList) report(Fault.ListPastDs, shortfallSegment, ds, needed, slip);
  else {
    const used = usedOctowords(at, length);
    report(Fault.DsTooSmall, 0, ds, needed, used > needed ? dsSlip(at, length, context, used) : slip);
  }
}

function checkLimit(fault: Fault, size: u32, limit: u32, context: QueueContext): void {
  if (size > limit) report(fault, 0, size, limit, avExplains(context, size, limit) ? Slip.AvNotCounted : Slip.None);
}

/** Whether ds, the buffer and the walk agree, so that the body is all there. */
export function checkSize(at: usize, length: u32, context: QueueContext, opcodeSound: bool): bool {
  const ds = layout.ctrlDs(at);
  const size = ds * OCTOWORD_BYTES;
  if (ds === 0) {
    report(Fault.DsZero, 0, 0, 0, dsSlip(at, length, context, usedOctowords(at, length)));
    return false;
  }
  if (size > length) report(Fault.BufferShort, 0, length, size, controlSlip(at, length, context));
  checkLimit(Fault.AboveDevice, size, context.deviceMaxWqeBytes, context);
  checkLimit(Fault.AboveQueue, size, context.maxWqeBytes, context);
  if (size > MAX_READ_BYTES && size <= context.deviceMaxWqeBytes && layout.ctrlOpcode(at) === Opcode.RDMA_READ) {
    report(Fault.ReadTooLarge, 0, size, MAX_READ_BYTES);
  }
  if (
    size > MAX_DC_BYTES &&
    context.transport === Transport.Dci &&
    hasTrait(layout.ctrlOpcode(at), OpcodeTrait.Message)
  ) {
    report(Fault.LargeOnDci, 0, size, MAX_DC_BYTES);
  }
  if (shortfall !== Shortfall.None) {
    if (opcodeSound && neededEnd > size) reportShortfall(at, length, context);
    return false;
  }
  if (length > size && (context.flags & ContextFlag.StaleBytes) === 0) {
    const used = usedOctowords(at, length);
    if (used > ds) report(Fault.BytesBeyondDs, 0, ds, used, dsSlip(at, length, context, used));
  }
  return size <= length;
}
