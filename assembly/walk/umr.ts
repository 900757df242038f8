// The body of a UMR. Its list does not say what kind it is, so the kind is read from the clues around it.

import * as layout from '../layout.generated';
import { OCTOWORD_BYTES, Segment, Transport } from '../layout.generated';
import { isZeroOctoword } from '../sizes';
import { add, complete, fallShort, here, offset, remaining, Shortfall, take } from './cursor';

const PAGE_OFFSET_MASK: u64 = 0xfff;
const PAGE_RIGHTS: u64 = 3;

function looksLikePage(entry: usize): bool {
  const low = layout.mttPage(entry) & PAGE_OFFSET_MASK;
  return low !== 0 && low <= PAGE_RIGHTS;
}

function holdsPages(control: usize, key: usize, transport: u32): bool {
  const mode = layout.mkeyAccessMode(key);
  if (mode !== layout.MKEY_ACCESS_MODE_PHYSICAL) return mode === layout.MKEY_ACCESS_MODE_MTT;
  if ((layout.umrMkeyMask(control) & layout.UMR_MKEY_MASK_PAGE_SIZE) !== 0) return true;
  // A list that sets the key's length is made of KLMs. Drivers refill pages without one.
  if ((layout.umrMkeyMask(control) & layout.UMR_MKEY_MASK_LENGTH) !== 0) return false;
  return looksLikePage(here()) && (transport === Transport.Eth || looksLikePage(here() + layout.MTT_SIZE));
}

function walkEntries(type: Segment, entryBytes: u32, listEnd: u32): void {
  while (offset < listEnd) add(type, entryBytes);
}

function walkList(control: usize, key: usize, transport: u32, size: u32): void {
  const listEnd = offset + size;
  let used = size;
  while (used > 0 && isZeroOctoword(here() + used - OCTOWORD_BYTES)) used -= OCTOWORD_BYTES;
  const usedEnd = offset + used;
  if (used > 0) {
    if (holdsPages(control, key, transport)) walkEntries(Segment.Mtt, layout.MTT_SIZE, usedEnd);
    else if (layout.repeatOp(here()) !== layout.REPEAT_OP_IMPLIED) walkEntries(Segment.Klm, layout.KLM_SIZE, usedEnd);
    else {
      add(Segment.Repeat, layout.REPEAT_SIZE);
      walkEntries(Segment.RepeatEntry, layout.REPEAT_ENTRY_SIZE, usedEnd);
    }
  }
  if (offset < listEnd) add(Segment.Padding, listEnd - offset);
}

export function walkUmr(transport: u32): void {
  const controlOffset = offset;
  const control = here();
  take(Segment.Umr, layout.UMR_SIZE);
  const key = here();
  if (!take(Segment.Mkey, layout.MKEY_SIZE)) return;

  const flags = layout.umrFlags(control);
  let listBytes = layout.umrTranslationOctowords(control) * OCTOWORD_BYTES;
  if ((flags & layout.UMR_FLAGS_INLINE) === 0) {
    if (listBytes > 0) take(Segment.ListPointer, layout.LIST_POINTER_SIZE);
    return;
  }
  const hasBsf = (flags & layout.UMR_FLAGS_TRANSLATION_OFFSET) === 0;
  const bsfBytes = hasBsf ? layout.umrBsfOctowords(control) * OCTOWORD_BYTES : 0;
  if (listBytes + bsfBytes > remaining()) {
    fallShort(Shortfall.TranslationList, controlOffset, offset + listBytes + bsfBytes);
    listBytes = min(listBytes, remaining());
  }
  walkList(control, key, transport, listBytes);
  if (bsfBytes > 0 && complete()) add(Segment.Bsf, bsfBytes);
}
