// The segments of varying size, the control segment and signatures. The caller has checked that each value fits.

import * as layout from '../layout.generated';
import { MAX_WQE_BYTES, OCTOWORD_BYTES } from '../layout.generated';
import { COUNTER_MASK, padToOctoword, xorOfBytes, xorOfWord } from '../sizes';
import { draftAddress, draftSize, extend, MAX_SEGMENT_BYTES } from './draft';

/** Appends zeros, padded to an octoword, and returns their address. */
export function appendZeros(bytes: u32): usize {
  const size = padToOctoword(min(bytes, MAX_SEGMENT_BYTES));
  const at = extend(size);
  for (let offset: u32 = 0; offset < size; offset += OCTOWORD_BYTES) v128.store(at + offset, i64x2.splat(0));
  return at;
}

/** Returns where the caller is to put the payload. */
export function appendInline(length: u32): usize {
  const at = appendZeros(layout.INLINE_SIZE + length);
  layout.putInline(at, length);
  return at + layout.INLINE_SIZE;
}

/** Returns where the caller is to put the inline header. */
export function appendEth(
  outerL4: u32,
  outerL3: u32,
  innerL4: u32,
  innerL3: u32,
  checksums: u32,
  parserFlags: u32,
  mss: u32,
  metadata: u32,
  headerSize: u32,
): usize {
  const at = appendZeros(layout.ETH_SIZE + headerSize);
  layout.putEth(at, outerL4, outerL3, innerL4, innerL3, checksums, parserFlags, mss, metadata, 0, headerSize);
  return at + layout.ETH_SIZE;
}

/** A data segment outside the draft. */
export function putPointer(at: usize, length: u32, lkey: u32, address: u64): void {
  layout.putData(at, length, lkey, address);
}

/** Writes the control segment, deriving ds. Returns the WQE's size, which may be too large to use. */
export function finishWqe(
  opcode: u32,
  opmod: u32,
  index: u32,
  qpn: u32,
  streamId: u32,
  fm: u32,
  ce: u32,
  se: u32,
  imm: u32,
): u32 {
  layout.putCtrl(draftAddress(), opmod, index, opcode, qpn, draftSize() / OCTOWORD_BYTES, 0, streamId, fm, ce, se, imm);
  return draftSize();
}

/** The signature that makes a WQE of `size` bytes XOR to 0xff. */
export function wqeSignature(at: usize, size: u32): u32 {
  return ~(xorOfBytes(at, size) ^ layout.ctrlSignature(at)) & 0xff;
}

export function signWqe(): void {
  layout.setCtrlSignature(draftAddress(), wqeSignature(draftAddress(), min(draftSize(), MAX_WQE_BYTES)));
}

/** Signs the first `size` bytes of a receive entry the way libmlx5 does. */
export function signReceive(size: u32, qpn: u32, counter: u32): void {
  const sum = xorOfBytes(draftAddress(), min(size, MAX_WQE_BYTES)) ^ xorOfWord(qpn) ^ xorOfWord(counter & COUNTER_MASK);
  layout.setReceiveSignatureSignature(draftAddress(), ~sum);
}

/** Stores the low `width` bits of a value, big-endian, starting `bitOffset` bits after `at`. Touches no other bit. */
export function writeField(at: usize, bitOffset: u32, width: u32, value: u64): void {
  let rest = value;
  let end = bitOffset + min<u32>(width, 64);
  while (end > bitOffset) {
    const byte = (end - 1) >> 3;
    const shift = (byte + 1) * 8 - end;
    const bits = min(8 - shift, end - bitOffset);
    const mask = ((1 << bits) - 1) << shift;
    store<u8>(at + byte, (u32(load<u8>(at + byte)) & ~mask) | ((u32(rest) << shift) & mask));
    rest >>= bits;
    end -= bits;
  }
}
