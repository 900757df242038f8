// Rules on address vectors and Ethernet segments.
import * as layout from '../layout.generated';
import { Fault, Opcode, Transport } from '../layout.generated';
import { ContextFlag, QueueContext } from '../records.generated';
import { markUnpredictable, report } from '../report';

const L2_HEADER_BYTES: u32 = 14;

export function checkAddressVector(at: usize, offset: u32, context: QueueContext): void {
  if (layout.avExt(at + offset) !== 0) return;
  if ((context.flags & ContextFlag.Roce) !== 0) report(Fault.CompactOnRoce, offset);
  else if ((context.flags & ContextFlag.NoCompactAv) !== 0) report(Fault.CompactUnsupported, offset);
}

/** Returns the length of the inline header. */
export function checkEthernet(at: usize, offset: u32, context: QueueContext): u32 {
  const segment = at + offset;
  const header = layout.ethInsertVlan(segment) === 0 ? layout.ethHeaderSize(segment) : 0;
  const mss = layout.ethMss(segment);
  const opcode = layout.ctrlOpcode(at);
  if (opcode === Opcode.SEND) {
    if (mss !== 0) report(Fault.MssOnSend, offset, mss);
    if (header < context.minInlineHeader && context.transport === Transport.Eth) {
      report(Fault.HeaderBelowMinimum, offset, header, context.minInlineHeader);
    }
  } else if (opcode === Opcode.TSO) {
    if (mss === 0) report(Fault.TsoWithoutMss, offset);
    const segments = layout.ctrlOpmod(at) === layout.OPMOD_TSO_SEGMENTATION;
    if (segments && header < L2_HEADER_BYTES) report(Fault.TsoHeaderShort, offset, header);
    // libmlx5 lets any TSO header of 14 bytes through, and the device's minimum is reported only for a SEND.
    else if (header < context.minInlineHeader) markUnpredictable();
  }
  return header;
}
