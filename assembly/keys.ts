// The key table: open addressing, hashed on a key's index, so a key and its rebound forms share a probe sequence.
// TypeScript keeps it at most half full, so every probe ends.
import { KeyEntry, KeyFlag, KeyTable, UNKNOWN } from './records.generated';

const GOLDEN_RATIO: u32 = 0x9e3779b1;
export const KEY_BYTE_BITS = 8;

export enum KeyProblem {
  None,
  Unknown,
  Free,
  OtherPd,
  OtherQp,
  Rights,
  Start,
  End,
}

/** The first entry whose key equals `key` under `mask`, or the empty entry where the search ends. */
// @inline
function probe(table: usize, key: u32, mask: u32): KeyEntry {
  const keys = changetype<KeyTable>(table);
  let slot = ((key >> KEY_BYTE_BITS) * GOLDEN_RATIO) >> keys.shift;
  let entry = changetype<KeyEntry>(keys.entries + slot * offsetof<KeyEntry>());
  while (((entry.key ^ key) & mask) !== 0) {
    if (entry.flags === 0) break;
    slot = (slot + 1) & keys.mask;
    entry = changetype<KeyEntry>(keys.entries + slot * offsetof<KeyEntry>());
  }
  return entry;
}

/** Where the key is, or where it would be put. */
export function findKeySlot(table: usize, key: u32): usize {
  return changetype<usize>(probe(table, key, ~0));
}

/** The key's entry, or 0. */
// @inline
export function findKey(table: usize, key: u32): usize {
  const entry = probe(table, key, ~0);
  return entry.flags === 0 ? 0 : changetype<usize>(entry);
}

/** The entry with this key's index, whatever its low byte is now, or 0. */
export function findKeyByIndex(table: usize, key: u32): usize {
  const exact = findKey(table, key);
  if (exact !== 0) return exact;
  const entry = probe(table, key, ~0 << KEY_BYTE_BITS);
  return entry.flags === 0 ? 0 : changetype<usize>(entry);
}

// @inline
export function knownToDiffer(first: u32, second: u32): bool {
  if (first === second) return false;
  return first !== UNKNOWN && second !== UNKNOWN;
}

// @inline
export function covers(entry: KeyEntry, address: u64, length: u64): bool {
  if (address < entry.start) return false;
  if (length > entry.length) return false;
  return address - entry.start <= entry.length - length;
}

/** The quick test. It says no to anything unusual, such as a key bound to a QP; `keyProblem` then decides. */
// @inline
export function keyAllows(found: usize, pd: u32, rights: u32, address: u64, length: u64): bool {
  const entry = changetype<KeyEntry>(found);
  if (found === 0) return false;
  if ((u32(entry.flags) & (rights | KeyFlag.Free)) !== rights) return false;
  if (entry.qpn !== UNKNOWN) return false;
  if (knownToDiffer(entry.pd, pd)) return false;
  return covers(entry, address, length);
}

export function keyProblem(
  table: usize,
  key: u32,
  pd: u32,
  qpn: u32,
  rights: u32,
  address: u64,
  length: u64,
): KeyProblem {
  const found = findKeyByIndex(table, key);
  if (found === 0) return KeyProblem.Unknown;
  const entry = changetype<KeyEntry>(found);
  if ((entry.flags & KeyFlag.Unchecked) !== 0)
    return knownToDiffer(entry.pd, pd) ? KeyProblem.OtherPd : KeyProblem.None;
  if ((entry.flags & KeyFlag.Free) !== 0) return KeyProblem.Free;
  if (entry.key !== key) return KeyProblem.Unknown;
  if (knownToDiffer(entry.pd, pd)) return KeyProblem.OtherPd;
  if (knownToDiffer(entry.qpn, qpn)) return KeyProblem.OtherQp;
  if ((u32(entry.flags) & rights) !== rights) return KeyProblem.Rights;
  if (covers(entry, address, length)) return KeyProblem.None;
  const isOffset = length <= entry.length && address <= entry.length - length;
  if (isOffset && (entry.flags & KeyFlag.TakesOffsets) !== 0) return KeyProblem.None;
  return covers(entry, address, 1) ? KeyProblem.End : KeyProblem.Start;
}
