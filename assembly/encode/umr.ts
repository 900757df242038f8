// The UMR control segment and key context for each change of a key, with the flags and masks that libmlx5 uses.

import * as layout from '../layout.generated';
import { extend } from './draft';

const IDENTITY = layout.UMR_MKEY_MASK_FREE | layout.UMR_MKEY_MASK_KEY_BYTE;
const RIGHTS =
  layout.UMR_MKEY_MASK_LOCAL_WRITE |
  layout.UMR_MKEY_MASK_REMOTE_READ |
  layout.UMR_MKEY_MASK_REMOTE_WRITE |
  layout.UMR_MKEY_MASK_REMOTE_ATOMIC;
const WINDOW_FLAGS = layout.UMR_FLAGS_INLINE | layout.UMR_FLAGS_TRANSLATION_OFFSET;
const OCTOWORDS_PER_BLOCK = layout.BLOCK_BYTES / layout.OCTOWORD_BYTES;

function appendControl(flags: u32, entries: u32, mask: u64): void {
  const padded = (entries + OCTOWORDS_PER_BLOCK - 1) & ~(OCTOWORDS_PER_BLOCK - 1);
  layout.putUmr(extend(layout.UMR_SIZE), flags, padded, 0, mask, 0);
}

/** Frees a key. `ownedByQp` is set for a type 2 window and for a local invalidate. */
export function appendUnbind(ownedByQp: bool, key: u32): void {
  if (ownedByQp) appendControl(WINDOW_FLAGS | layout.UMR_FLAGS_CHECK_QPN, 0, IDENTITY | layout.UMR_MKEY_MASK_QPN);
  else appendControl(WINDOW_FLAGS, 0, IDENTITY);
  layout.putMkey(extend(layout.MKEY_SIZE), 1, 0, layout.MKEY_QPN_UNBOUND, key, 0, 0);
}

/** Binds a window. One KLM entry and its padding must follow. */
export function appendBind(ownedByQp: bool, qpn: u32, key: u32, access: u32, start: u64, length: u64): void {
  const mask = IDENTITY | RIGHTS | layout.UMR_MKEY_MASK_LENGTH | layout.UMR_MKEY_MASK_START_ADDRESS;
  if (ownedByQp) appendControl(WINDOW_FLAGS | layout.UMR_FLAGS_FAIL_UNLESS_FREE, 1, mask | layout.UMR_MKEY_MASK_QPN);
  else appendControl(WINDOW_FLAGS, 1, mask);
  layout.putMkey(extend(layout.MKEY_SIZE), 0, access, ownedByQp ? qpn : layout.MKEY_QPN_UNBOUND, key, start, length);
}

/** Configures an indirect key. Its `entries` octowords and their padding must follow. */
export function appendIndirectKey(key: u32, access: u32, length: u64, entries: u32): void {
  appendControl(layout.UMR_FLAGS_INLINE, entries, IDENTITY | RIGHTS | layout.UMR_MKEY_MASK_LENGTH);
  layout.putMkey(extend(layout.MKEY_SIZE), 0, access, layout.MKEY_QPN_UNBOUND, key, 0, length);
}
