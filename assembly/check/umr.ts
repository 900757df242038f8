// Rules on UMRs.
import { findKeyByIndex, KeyProblem, knownToDiffer } from '../keys';
import * as layout from '../layout.generated';
import { Fault, OCTOWORD_BYTES, Segment } from '../layout.generated';
import { KeyEntry, KeyFlag, QueueContext } from '../records.generated';
import { markUnpredictable, report, segmentAt, segmentCount } from '../report';
import { checkBuffer, localProblem } from './buffers';
import { keySlip } from './slips';

const CONTROL = layout.CTRL_SIZE;
const LIST_ALIGNMENT_OCTOWORDS: u32 = 4;
const LIST_POINTER_ALIGNMENT: u64 = 2048;

function checkKeyState(at: usize, context: QueueContext, entry: KeyEntry): void {
  const key = layout.ctrlImm(at);
  const flags = layout.umrFlags(at + CONTROL);
  const free = (entry.flags & KeyFlag.Free) !== 0;
  // libmlx5's local invalidate zeroes the key's low byte, and its next bind still names the old one.
  const invalidated = free && u8(entry.key) === 0;
  if (entry.key !== key && !invalidated) report(Fault.UmrStaleKey, 0, key, entry.key);
  if ((flags & layout.UMR_FLAGS_FAIL_UNLESS_FREE) !== 0 && !free) report(Fault.UmrKeyInUse, CONTROL, key);
  if ((flags & layout.UMR_FLAGS_FAIL_IF_FREE) !== 0 && free) report(Fault.UmrKeyFree, CONTROL, key);
  if ((flags & layout.UMR_FLAGS_CHECK_QPN) !== 0 && knownToDiffer(entry.qpn, context.qpn)) {
    report(Fault.UmrOtherQp, CONTROL, key, entry.qpn);
  }
}

function checkTarget(at: usize, context: QueueContext): void {
  const key = layout.ctrlImm(at);
  const found = findKeyByIndex(context.keys, key);
  const entry = changetype<KeyEntry>(found);
  if (found === 0) report(Fault.UmrKeyUnknown, 0, key, 0, keySlip(context.keys, key));
  else if (knownToDiffer(entry.pd, context.pd)) report(Fault.UmrKeyUnknown, 0, key);
  else if ((entry.flags & KeyFlag.Region) !== 0) report(Fault.UmrOnRegion, 0, key);
  else {
    if ((entry.flags & KeyFlag.Unchecked) === 0) checkKeyState(at, context, entry);
    const control = at + CONTROL;
    const hasOffset = (layout.umrFlags(control) & layout.UMR_FLAGS_TRANSLATION_OFFSET) !== 0;
    const reach = layout.umrTranslationOctowords(control) + (hasOffset ? layout.umrBsfOctowords(control) : 0);
    if (entry.capacity !== 0 && reach > entry.capacity)
      report(Fault.TranslationTooLong, CONTROL, reach, entry.capacity);
  }
}

function checkEntry(entry: usize, offset: u32, context: QueueContext, length: u64): void {
  const key = layout.klmLkey(entry);
  const address = layout.klmAddress(entry);
  if (localProblem(context, key, 0, address, length) !== KeyProblem.None)
    report(Fault.UmrEntryUnusable, offset, key, address);
}

export function checkUmr(at: usize, context: QueueContext): void {
  const octowords = layout.umrTranslationOctowords(at + CONTROL);
  const excess = octowords % LIST_ALIGNMENT_OCTOWORDS;
  if (excess !== 0)
    report(Fault.TranslationUnaligned, CONTROL, octowords, octowords - excess + LIST_ALIGNMENT_OCTOWORDS);
  if (context.keys !== 0) checkTarget(at, context);

  // Whether a card lets this queue move a key to that domain is not in the WQE.
  if ((layout.umrMkeyMask(at + CONTROL) & layout.UMR_MKEY_MASK_PD) !== 0) markUnpredictable();

  let cycles: u64 = 1;
  let header: u32 = 0;
  let strides: u32 = 0;
  for (let position: u32 = 0, count = segmentCount(); position < count; position++) {
    const type = i32(segmentAt(position).type);
    const offset = u32(segmentAt(position).offset);
    const entry = at + offset;
    if (type === Segment.Klm) checkEntry(entry, offset, context, layout.klmByteCount(entry));
    else if (type === Segment.Repeat) {
      header = offset;
      cycles = max<u32>(layout.repeatRepeatCount(entry), 1);
    } else if (type === Segment.RepeatEntry) {
      strides++;
      checkEntry(
        entry,
        offset,
        context,
        (cycles - 1) * layout.repeatEntryStride(entry) + layout.repeatEntryByteCount(entry),
      );
    } else if (type === Segment.ListPointer) {
      const address = layout.listPointerAddress(entry);
      if (address % LIST_POINTER_ALIGNMENT !== 0) report(Fault.ListMisaligned, offset, address);
      checkBuffer(at, offset, context, 0, octowords * OCTOWORD_BYTES);
    }
  }
  if (header !== 0 && layout.repeatEntries(at + header) !== strides) {
    report(Fault.RepeatEntryCount, header, layout.repeatEntries(at + header), strides);
  }
}
