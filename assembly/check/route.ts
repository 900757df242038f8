// Rules on address vectors and Ethernet segments.
import * as layout from '../layout.generated';
import { Fault, Opcode, Transport } from '../layout.generated';
import { ContextFlag, QueueContext } from '../records.generated';
import { markUnpredictable, report } from '../report';
import { isZeroOctoword } from '../sizes';

const L2_HEADER_BYTES: u32 = 14;

function lacksMac(extension: usize): bool {
  const mac = extension + layout.AV_EXTENSION_RMAC_OFFSET;
  return (load<u32>(mac) | load<u16>(mac, 4)) === 0 && !isZeroOctoword(extension + layout.AV_EXTENSION_RGID_OFFSET);
}

export function checkAddressVector(at: usize, offset: u32, context: QueueContext): void {
  const isRoce = (context.flags & ContextFlag.Roce) !== 0;
  if (layout.avExt(at + offset) !== 0) {
    if (isRoce && lacksMac(at + offset + layout.AV_SIZE)) report(Fault.AvWithoutMac, offset + layout.AV_SIZE);
  } else if (isRoce) report(Fault.CompactOnRoce, offset);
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
