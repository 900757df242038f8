// One pass that lists and passes the ordinary, sound WQEs of RC and UC queues. It gives no verdicts: whatever it is not
// sure of goes to the full check, and test/sandbox/fast-check.test.ts holds the two to the same answers.
// Each condition has an `if` of its own, because V8 computes `a || b` as a value, which costs several times as much.

import { MAX_READ_BYTES } from '../check/control';
import { remoteRight } from '../check/peer';
import { looksLikeSwappedPointer } from '../check/slips';
import { findKey, keyAllows } from '../keys';
import * as layout from '../layout.generated';
import { OCTOWORD_BYTES, OpcodeTrait, Segment, Shape } from '../layout.generated';
import { allowedOn, hasNoRoute, hasTrait, shapeOf } from '../opcodes';
import { ContextFlag, KeyFlag, QueueContext, UNKNOWN } from '../records.generated';
import { addSegment, clearSegments } from '../report';
import { PLAIN_ATOMIC_BYTES, padToOctoword, TWO_GIB } from '../sizes';
import { isPlain } from './plain';

const NOT_SURE = u64.MAX_VALUE;

// @inline
function isPlainControl(at: usize, length: u32, context: QueueContext): bool {
  const opcode = layout.ctrlOpcode(at);
  const size = layout.ctrlDs(at) * OCTOWORD_BYTES;
  const unusualBits =
    layout.ctrlOpmod(at) |
    layout.ctrlReservedAt56(at) |
    layout.ctrlStreamId(at) |
    (layout.ctrlFmCeSe(at) & ~layout.CTRL_CE_BITS);
  if (unusualBits !== 0) return false;
  if (!allowedOn(opcode, context.transport)) return false;
  if (layout.ctrlQpn(at) !== context.qpn) if (context.qpn !== UNKNOWN) return false;
  if (size > min(min(context.maxWqeBytes, context.deviceMaxWqeBytes), min(length, MAX_READ_BYTES))) return false;
  if ((context.flags & ContextFlag.StaleBytes) !== 0) return true;
  if (size !== length) return false;
  return layout.ctrlImm(at) === 0 ? true : hasTrait(opcode, OpcodeTrait.UsesImm);
}

// @inline
function isPlainPointer(segment: usize, context: QueueContext, rights: u32): bool {
  const address = layout.dataAddress(segment);
  if (context.keys === 0) return !looksLikeSwappedPointer(address);
  const found = findKey(context.keys, layout.dataLkey(segment));
  return keyAllows(found, context.pd, rights, address, layout.dataByteCount(segment));
}

// @inline
function peerAccepts(at: usize, context: QueueContext, shape: Shape, bytes: u64): bool {
  if (shape === Shape.Send) return layout.ctrlOpcode(at) !== layout.Opcode.SEND_INVAL;
  const right = remoteRight(shape);
  if ((context.peerAccess & right) === 0) return false;
  if (context.peerKeys === 0) return true;
  const raddr = at + layout.CTRL_SIZE;
  const found = findKey(context.peerKeys, layout.raddrRkey(raddr));
  return keyAllows(found, context.peerPd, right, layout.raddrAddress(raddr), bytes);
}

/** The length of the message, or NOT_SURE. */
// @inline
function plainLength(at: usize, first: usize, end: usize, context: QueueContext, rights: u32): u64 {
  let total: u64 = 0;
  let pointers: u32 = 0;
  let inlineBytes: u32 = 0;
  let segment = first;
  while (segment < end) {
    // For an inline segment this takes in the reserved bits too, and they make it overrun the WQE.
    const bytes = layout.dataByteCount(segment);
    if (bytes === 0) return NOT_SURE;
    total += bytes;
    if (layout.dataInline(segment) === 0) {
      if (!isPlainPointer(segment, context, rights)) return NOT_SURE;
      pointers++;
      addSegment(Segment.Data, u32(segment - at), layout.DATA_SIZE);
      segment += layout.DATA_SIZE;
    } else {
      if (rights !== 0) return NOT_SURE;
      if (bytes > u32(end - segment) - layout.INLINE_SIZE) return NOT_SURE;
      inlineBytes += bytes;
      const size = padToOctoword(layout.INLINE_SIZE + bytes);
      addSegment(Segment.Inline, u32(segment - at), size);
      segment += size;
    }
  }
  if (pointers > context.maxSge) return NOT_SURE;
  if (inlineBytes > context.maxInline) return NOT_SURE;
  return total;
}

/** The caller must still check the WQE's place in its ring. */
// @inline
export function isPlainlySound(at: usize, length: u32, context: QueueContext): bool {
  if (length < layout.CTRL_SIZE) return false;
  if (!hasNoRoute(context.transport)) return false;
  if (!isPlain(context, ContextFlag.Ring)) return false;
  const opcode = layout.ctrlOpcode(at);
  if (!hasTrait(opcode, OpcodeTrait.Common)) return false;
  const shape = shapeOf(opcode);
  if (!isPlainControl(at, length, context)) return false;

  const end = at + layout.ctrlDs(at) * OCTOWORD_BYTES;
  const raddr = at + layout.CTRL_SIZE;
  let data = shape === Shape.Send ? raddr : raddr + layout.RADDR_SIZE;
  if (data > end) return false;
  clearSegments();
  addSegment(Segment.Ctrl, 0, layout.CTRL_SIZE);
  if (shape !== Shape.Send) {
    if (looksLikeSwappedPointer(layout.raddrAddress(raddr))) return false;
    addSegment(Segment.Raddr, layout.CTRL_SIZE, layout.RADDR_SIZE);
  }
  if (shape === Shape.Atomic) {
    addSegment(Segment.Atomic, u32(data - at), layout.ATOMIC_SIZE);
    data += layout.ATOMIC_SIZE;
    if (data + layout.DATA_SIZE !== end) return false;
    if (layout.dataByteCount(data) !== PLAIN_ATOMIC_BYTES) return false;
    if (layout.raddrAddress(raddr) % PLAIN_ATOMIC_BYTES !== 0) return false;
  }
  const bytes = plainLength(at, data, end, context, hasTrait(opcode, OpcodeTrait.Scatters) ? KeyFlag.LocalWrite : 0);
  if (bytes > min(context.maxMessageBytes, TWO_GIB)) return false;
  const size = u32(end - at);
  if (length > size) addSegment(Segment.Trailing, size, length - size);
  return (context.flags & ContextFlag.Peer) === 0 ? true : peerAccepts(at, context, shape, bytes);
}
