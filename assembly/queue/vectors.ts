// WebAssembly has no byte swap, so one vector shuffle is the quickest way to write a big-endian segment.
// `vectorForms` in src/sandbox/records/queue.ts gives the order of the lanes.
import { TAG_FLAGS_SHIFT } from './records.generated';

const DS_SHIFT = 24;

/** Added to a control form, it gives the next block's index. */
export const NEXT_INDEX = memory.data<i32>([0, 1, 0, 0], 16);

// @inline
export function joinQpnAndDs(qpn: u32, ds: u32): u32 {
  return qpn | (ds << DS_SHIFT);
}

// @inline
export function controlForm(opcode: u32, flags: u32, index: u32, qpn: u32, ds: u32): v128 {
  return i32x4(opcode | (flags << TAG_FLAGS_SHIFT), index, joinQpnAndDs(qpn, ds), 0);
}

// @inline
export function raddrForm(address: u64, rkey: u32): v128 {
  return i64x2(address, u64(rkey));
}

/** With a length of 0, for the caller to add to. */
// @inline
export function dataForm(lkey: u32, address: u64): v128 {
  return i64x2(u64(lkey), address);
}

/** For a branch inside a loop, where V8 would build the constant of `ctrlFrom` and its like afresh each time. */
// @inline
export function storeSegment(at: usize, form: v128, shuffle: v128): void {
  v128.store(at, v128.swizzle(form, shuffle));
}
