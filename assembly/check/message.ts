// Rules on operations that send a message: sends, writes, reads and atomics.

import * as layout from '../layout.generated';
import { Fault, Opcode, OpcodeTrait, Segment, Shape, Slip, Transport } from '../layout.generated';
import { hasTrait } from '../opcodes';
import { ContextFlag, KeyFlag, QueueContext, SegmentRecord } from '../records.generated';
import { markUnpredictable, report, segmentAt, segmentCount } from '../report';
import { isZeroOctoword, maskedOperandBytes, PLAIN_ATOMIC_BYTES, pointerLength, TWO_GIB } from '../sizes';
import { checkAddressOrder, checkBuffer, reportZeroCount } from './buffers';
import { checkRemoteTarget, checkSource } from './fetches';
import { checkPeer, Message } from './peer';
import { checkAddressVector, checkEthernet } from './route';

const MESSAGE = memory.data(offsetof<Message>(), 16);

function checkInline(at: usize, offset: u32, context: QueueContext, scatters: bool): u32 {
  const segment = at + offset;
  const bytes = layout.inlineByteCount(segment);
  if (scatters) report(Fault.InlineNotAllowed, offset);
  if (layout.inlineReservedAt1(segment) !== 0)
    report(Fault.InlineLengthBits, offset, layout.terminatorByteCount(segment));
  else if (bytes === 0 && !scatters && (context.flags & ContextFlag.StaleBytes) === 0) {
    if (layout.dataLkey(segment) !== 0 && layout.dataAddress(segment) !== 0) report(Fault.PointerReadAsInline, offset);
  }
  return bytes;
}

/** An empty octoword after inline data is what rounding the payload before adding its header leaves. */
function zeroCountSlip(at: usize, segment: SegmentRecord, previous: SegmentRecord): Slip {
  return previous.type === Segment.Inline && isZeroOctoword(at + segment.offset) ? Slip.InlineRounding : Slip.None;
}

function checkAtomic(at: usize, context: QueueContext, shape: Shape, message: Message, results: u32): void {
  const size = shape === Shape.Atomic ? PLAIN_ATOMIC_BYTES : maskedOperandBytes(layout.ctrlOpmod(at));
  if (size === 0 || size > PLAIN_ATOMIC_BYTES) markUnpredictable();
  if (size === 0) return;
  if (shape === Shape.MaskedAtomic && (context.atomicSizes & size) === 0) report(Fault.MaskedSize, 0, size);
  const address = layout.raddrAddress(at + message.raddr);
  if ((address & (size - 1)) !== 0) report(Fault.AtomicMisaligned, message.raddr, address, size);
  if (results > 1) report(Fault.AtomicResultCount, 0, results);
  else if (layout.dataInline(at + message.last) === 0 && message.length !== size) {
    report(Fault.AtomicResultLength, message.last, message.length, size);
  }
  message.length = size;
}

function checkLength(at: usize, context: QueueContext, message: Message): void {
  const opcode = layout.ctrlOpcode(at);
  const limit = min(context.maxMessageBytes, TWO_GIB);
  const oneDatagram =
    (context.transport === Transport.Ud || context.transport === Transport.Ipoib) && opcode !== Opcode.TSO;
  if (oneDatagram && context.mtu < limit && message.length > context.mtu) {
    report(Fault.AboveMtu, message.last, message.length, context.mtu);
  } else if (context.maxMessageBytes <= TWO_GIB && message.length > limit) {
    report(Fault.AboveMaxMessage, message.last, message.length, limit);
  } else if (message.length > TWO_GIB) markUnpredictable();
}

export function checkMessage(at: usize, context: QueueContext, shape: Shape): void {
  const message = changetype<Message>(MESSAGE);
  message.route = 0;
  message.raddr = 0;
  message.last = 0;
  const opcode = layout.ctrlOpcode(at);
  const scatters = hasTrait(opcode, OpcodeTrait.Scatters);
  let length: u64 = 0;
  let pointers: u32 = 0;
  let inlines: u32 = 0;
  let inlineBytes: u32 = 0;

  for (let position: u32 = 1, count = segmentCount(); position < count; position++) {
    const segment = segmentAt(position);
    const type = i32(segment.type);
    const offset = u32(segment.offset);
    if (type === Segment.Data) {
      if (layout.dataByteCount(at + offset) === 0)
        reportZeroCount(offset, zeroCountSlip(at, segment, segmentAt(position - 1)));
      const bytes = pointerLength(at + offset);
      checkBuffer(at, offset, context, scatters ? KeyFlag.LocalWrite : 0, bytes);
      if (!scatters) checkSource(at, offset, context);
      length += bytes;
      pointers++;
      message.last = offset;
    } else if (type === Segment.Raddr) {
      message.raddr = offset;
      if (context.peerKeys === 0) checkAddressOrder(offset, layout.raddrAddress(at + offset));
    } else if (type === Segment.Inline) {
      inlineBytes += checkInline(at, offset, context, scatters);
      inlines++;
      message.last = offset;
    } else if (type === Segment.Eth || type === Segment.EthVlan) length += checkEthernet(at, offset, context);
    else if (type === Segment.Xrc) message.route = offset;
    else if (type === Segment.Av || type === Segment.DcAv) {
      message.route = offset;
      checkAddressVector(at, offset, context);
    }
  }

  message.length = length + inlineBytes;
  if (hasTrait(opcode, OpcodeTrait.Atomic)) checkAtomic(at, context, shape, message, pointers + inlines);
  else {
    if (pointers > context.maxSge) report(Fault.TooManyPointers, 0, pointers, context.maxSge);
    if (inlineBytes > context.maxInline) report(Fault.TooMuchInline, 0, inlineBytes, context.maxInline);
    if (message.length > min(context.mtu, min(context.maxMessageBytes, TWO_GIB))) checkLength(at, context, message);
  }
  if (message.raddr !== 0 && shape !== Shape.Read) checkRemoteTarget(at, message.raddr, context, message.length);
  if ((context.flags & ContextFlag.Peer) !== 0) checkPeer(at, context, shape, message);
}
