// WebAssembly has no byte swap, so one vector shuffle is the quickest way to write a big-endian segment.
// `vectorForms` in src/wqe/format/queue-records.ts gives the order of the lanes.

const DS_SHIFT = 24;

export const PLAIN_ATOMIC_BYTES: u32 = 8;

// @inline
export function controlForm(index: u32, tag: u32, qpnAndDs: u32, imm: u32): v128 {
  return i32x4(index, tag, qpnAndDs, imm);
}

// @inline
export function joinQpnAndDs(qpn: u32, ds: u32): u32 {
  return qpn | (ds << DS_SHIFT);
}

// @inline
export function raddrForm(address: u64, rkey: u32): v128 {
  return i64x2(address, u64(rkey));
}

/** With a length of 0, for the caller to add to. */
// @inline
export function dataForm(lkey: u32, address: u64): v128 {
  return i64x2(u64(lkey) << 32, address);
}

/** Picks from a buffer row what is added to `dataForm`: the length and the offset. */
export const BUFFER_ROW_MASK = memory.data<i32>([-1, 0, -1, 0], 16);

// @inline
export function storeSegment(at: usize, form: v128, shuffle: v128): void {
  v128.store(at, v128.swizzle(form, shuffle));
}
