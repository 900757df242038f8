// Splits any bytes into the segments of a send WQE. The segments always cover the whole buffer.

import * as layout from '../layout.generated';
import { OCTOWORD_BYTES, Opcode, OpcodeTrait, Segment, Shape, Transport } from '../layout.generated';
import { hasNoRoute, hasTrait, shapeOf } from '../opcodes';
import { maskedOperandBytes, padToOctoword } from '../sizes';
import { add, finish, here, more, Shortfall, start, take, takeRest, takeVariable } from './cursor';
import { walkUmr } from './umr';

function walkAddressVector(type: Segment): void {
  const vector = here();
  if (take(type, layout.AV_SIZE) && layout.avExt(vector) !== 0) take(Segment.AvExtension, layout.AV_EXTENSION_SIZE);
}

function walkEthernet(): void {
  if (!more() || layout.ethInsertVlan(here()) !== 0) take(Segment.EthVlan, layout.ETH_VLAN_SIZE);
  else takeVariable(Segment.Eth, padToOctoword(layout.ETH_SIZE + layout.ethHeaderSize(here())), Shortfall.InlineHeader);
}

function walkTransport(transport: u32): void {
  if (transport === Transport.Xrc) take(Segment.Xrc, layout.XRC_SIZE);
  else if (transport === Transport.Ud) walkAddressVector(Segment.Av);
  else if (transport === Transport.Dci) walkAddressVector(Segment.DcAv);
  else if (transport === Transport.Eth) walkEthernet();
  else if (transport === Transport.Ipoib) {
    walkAddressVector(Segment.Av);
    take(Segment.Padding, OCTOWORD_BYTES);
    walkEthernet();
  }
}

// @inline
function walkDataSegments(): void {
  while (more()) {
    if (layout.dataInline(here()) === 0) add(Segment.Data, layout.DATA_SIZE);
    else {
      const size = padToOctoword(layout.INLINE_SIZE + layout.inlineByteCount(here()));
      takeVariable(Segment.Inline, size, Shortfall.InlineData);
    }
  }
}

function walkMaskedAtomic(opcode: u32, opmod: u32): void {
  const bytes = maskedOperandBytes(opmod);
  const swaps = opcode === Opcode.ATOMIC_MASKED_CS;
  if (bytes === 0) {
    takeRest(Segment.Operands);
    return;
  }
  let type = Segment.Operands;
  if (bytes === 4) type = swaps ? Segment.MaskedCs32 : Segment.MaskedFa32;
  if (bytes === 8) type = swaps ? Segment.MaskedCs64 : Segment.MaskedFa64;
  take(type, padToOctoword(bytes * (swaps ? 4 : 2)));
  walkResult();
}

function walkResult(): void {
  if (more()) walkDataSegments();
  else take(Segment.Data, layout.DATA_SIZE);
}

function walkWait(opmod: u32): void {
  if (opmod === layout.OPMOD_WAIT_COMPLETION) take(Segment.Wait, layout.WAIT_SIZE);
  else if (opmod <= layout.OPMOD_WAIT_TIME) take(Segment.WaitValue, layout.WAIT_VALUE_SIZE);
  else takeRest(Segment.Body);
}

function walkTagMatching(): void {
  const segment = here();
  if (take(Segment.Tm, layout.TM_SIZE) && layout.tmOperation(segment) === layout.TM_OPERATION_APPEND)
    walkDataSegments();
}

/** The segments that the table of shapes lists. */
function walkFixedBody(shape: Shape): void {
  const body = layout.BODY_TABLE + shape * layout.BODY_BYTES;
  for (let at = body + 1, left = load<u8>(body); left > 0; left--, at += 2) {
    const size = u32(load<u8>(at, 1));
    if (size === 0) takeRest(load<u8>(at));
    else take(load<u8>(at), size);
  }
}

/** Operations that stay on this side, and so have no transport segment. */
function walkLocalOperation(shape: Shape, opmod: u32, transport: u32): void {
  const isTls = opmod === layout.OPMOD_UMR_TLS_SEND || opmod === layout.OPMOD_UMR_TLS_RECEIVE;
  if (isTls && (shape === Shape.Psv || shape === Shape.Umr)) takeRest(Segment.Tls);
  else if (shape === Shape.Umr) walkUmr(transport);
  else if (shape === Shape.Wait) walkWait(opmod);
  else if (shape === Shape.TagMatching) walkTagMatching();
  else walkFixedBody(shape);
}

export function walkWqe(at: usize, length: u32, transport: u32): void {
  if (length < layout.CTRL_SIZE) {
    start(at, 0);
    finish(length, Segment.Partial);
    return;
  }
  const claimed = max(layout.ctrlDs(at) * OCTOWORD_BYTES, layout.CTRL_SIZE);
  start(at, min(claimed, length & ~(OCTOWORD_BYTES - 1)));
  add(Segment.Ctrl, layout.CTRL_SIZE);

  const opcode = layout.ctrlOpcode(at);
  const shape = shapeOf(opcode);
  if (hasTrait(opcode, OpcodeTrait.Message)) {
    if (!hasNoRoute(transport)) walkTransport(transport);
    if (hasTrait(opcode, OpcodeTrait.Remote)) take(Segment.Raddr, layout.RADDR_SIZE);
    if (shape === Shape.MaskedAtomic) walkMaskedAtomic(opcode, layout.ctrlOpmod(at));
    else if (shape === Shape.Atomic) {
      take(Segment.Atomic, layout.ATOMIC_SIZE);
      walkResult();
    } else walkDataSegments();
  } else walkLocalOperation(shape, layout.ctrlOpmod(at), transport);
  finish(length, length < claimed ? Segment.Partial : Segment.Trailing);
}
