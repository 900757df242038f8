// Guesses at the mistake behind a finding. These run only once something is known to be wrong.
import { covers, findKey, findKeyByIndex } from '../keys';
import * as layout from '../layout.generated';
import { OCTOWORD_BYTES, Shape, Slip, Transport } from '../layout.generated';
import { definesOpmod, shapeOf } from '../opcodes';
import { KeyEntry, QueueContext, UNKNOWN } from '../records.generated';
import { blocksOf, isZeroOctoword, TWO_GIB } from '../sizes';

const SWAPPED = memory.data(layout.CTRL_SIZE, 16);

function isPlausible(ctrl: usize, length: u32, context: QueueContext): bool {
  const opcode = layout.ctrlOpcode(ctrl);
  const size = layout.ctrlDs(ctrl) * OCTOWORD_BYTES;
  return (
    shapeOf(opcode) !== Shape.Unknown &&
    definesOpmod(opcode, layout.ctrlOpmod(ctrl)) &&
    layout.ctrlReservedAt56(ctrl) === 0 &&
    size !== 0 &&
    size <= length &&
    (context.qpn === UNKNOWN || context.qpn === layout.ctrlQpn(ctrl))
  );
}

/** Whether the control segment is nonsense as it stands, and sense with its first words reversed. */
export function wordsNotSwapped(at: usize, length: u32, context: QueueContext): bool {
  if (isPlausible(at, length, context)) return false;
  const first = layout.ctrlOpmodIdxOpcode(at);
  const second = layout.ctrlQpnDs(at);
  layout.setCtrlQpnDs(SWAPPED, bswap<u32>(second));
  layout.setCtrlOpmodIdxOpcode(SWAPPED, bswap<u32>(first));
  if (isPlausible(SWAPPED, length, context)) return true;
  layout.setCtrlOpmodIdxOpcode(SWAPPED, first);
  if (isPlausible(SWAPPED, length, context)) return true;
  // A small opmod on a NOP is more likely a spilled index than an opcode in the wrong place.
  layout.setCtrlOpmodIdxOpcode(SWAPPED, bswap<u32>(first));
  layout.setCtrlQpnDs(SWAPPED, second);
  return (
    layout.ctrlOpmod(at) >= u32(layout.Opcode.RDMA_WRITE) &&
    layout.ctrlOpcode(at) === 0 &&
    isPlausible(SWAPPED, length, context)
  );
}

export function controlSlip(at: usize, length: u32, context: QueueContext, otherwise: Slip = Slip.None): Slip {
  return wordsNotSwapped(at, length, context) ? Slip.WordsNotSwapped : otherwise;
}

/** The octowords of the buffer up to the last that is not zero. */
export function usedOctowords(at: usize, length: u32): u32 {
  let used = min(length, 2 * layout.MAX_WQE_BYTES) / OCTOWORD_BYTES;
  while (used > 1 && isZeroOctoword(at + (used - 1) * OCTOWORD_BYTES)) used--;
  return used;
}

/** Why ds may be smaller than the `wanted` octowords. */
export function dsSlip(at: usize, length: u32, context: QueueContext, wanted: u32): Slip {
  const ds = layout.ctrlDs(at);
  if (wordsNotSwapped(at, length, context)) return Slip.WordsNotSwapped;
  if (layout.ctrlReservedAt56(at) !== 0) return Slip.DsOverflow;
  if (ds + 1 === wanted) return Slip.DsWithoutCtrl;
  return ds === blocksOf(wanted) ? Slip.DsInBlocks : Slip.None;
}

/** Whether `bytes` over a limit would have fitted without this WQE's address vector. */
export function avExplains(context: QueueContext, size: u32, limit: u32): bool {
  const hasVector = context.transport === Transport.Dci || context.transport === Transport.Ud;
  return hasVector && size - limit <= layout.AV_SIZE + layout.AV_EXTENSION_SIZE;
}

export function keySlip(table: usize, key: u32): Slip {
  if (findKey(table, bswap<u32>(key)) !== 0) return Slip.KeyNotSwapped;
  return findKeyByIndex(table, key) !== 0 ? Slip.StaleKey : Slip.None;
}

export function rangeSlip(table: usize, key: u32, address: u64, length: u64): Slip {
  const entry = changetype<KeyEntry>(findKey(table, key));
  const swappedAddress = bswap<u64>(address);
  const swappedLength = bswap<u32>(u32(length));
  // A small length turns huge in the wrong order, so only a swap that shrinks it is a likely slip.
  // 2 GiB is written as 0, which reads the same in either order.
  const lengthFits =
    length !== TWO_GIB &&
    swappedLength < u32(length) >> 8 &&
    (covers(entry, address, swappedLength) || covers(entry, swappedAddress, swappedLength));
  return lengthFits || covers(entry, swappedAddress, length) ? Slip.ValueNotSwapped : Slip.None;
}

/** Heaps, stacks and mappings lie from 0x55.. to 0x7f.. on x86-64 and from 0xaa.. up on Arm64, in 48 bits. */
// @inline
export function looksLikeSwappedPointer(address: u64): bool {
  if (address >> 48 === 0) return false;
  const swapped = bswap<u64>(address);
  return swapped >> 48 === 0 && swapped >> 40 >= 0x55;
}
