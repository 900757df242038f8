// Rules on operations that only touch local memory: copies and DUMP.

import { KeyProblem } from '../keys';
import * as layout from '../layout.generated';
import { Fault } from '../layout.generated';
import { KeyFlag, QueueContext } from '../records.generated';
import { markUnpredictable, report } from '../report';
import { pointerLength } from '../sizes';
import { checkBuffer, localProblem, reportZeroCount } from './buffers';
import { checkSource } from './fetches';
import { COPY_DESTINATION } from './state';

const METADATA = layout.CTRL_SIZE;
const SOURCE = METADATA + layout.MMO_SIZE;
const STATUS_BYTES: u32 = 64;

function isPointer(at: usize, offset: u32): bool {
  if (layout.dataInline(at + offset) === 0) return true;
  report(Fault.InlineNotAllowed, offset);
  return false;
}

export function checkDump(at: usize, context: QueueContext): void {
  const offset = layout.CTRL_SIZE;
  if (!isPointer(at, offset)) return;
  if (layout.dataByteCount(at + offset) === 0) reportZeroCount(offset);
  checkBuffer(at, offset, context, 0, pointerLength(at + offset));
}

function checkDestination(at: usize, context: QueueContext): void {
  const destination = at + COPY_DESTINATION;
  const key = layout.dataLkey(destination);
  const length = pointerLength(destination);
  const problem = localProblem(context, key, KeyFlag.LocalWrite, layout.dataAddress(destination), length);
  if (problem === KeyProblem.OtherPd || problem === KeyProblem.Rights)
    report(Fault.CopyDestination, COPY_DESTINATION, key);
  else checkBuffer(at, COPY_DESTINATION, context, KeyFlag.LocalWrite, length);
}

export function checkCopy(at: usize, context: QueueContext): void {
  const plainCopy = layout.ctrlOpmod(at) === layout.OPMOD_MMO_DMA;
  if (!plainCopy || layout.mmoControl(at + METADATA) !== 0) markUnpredictable();
  if (!isPointer(at, SOURCE) || !isPointer(at, COPY_DESTINATION)) return;
  const length = pointerLength(at + SOURCE);
  checkBuffer(at, SOURCE, context, 0, length);
  checkSource(at, SOURCE, context);
  checkDestination(at, context);
  if (!plainCopy) return;

  // libmlx5 keeps its status buffer under a key of its own, so an unknown key here proves nothing.
  const status = layout.mmoAddress(at + METADATA);
  const problem = localProblem(context, layout.mmoLkey(at + METADATA), KeyFlag.LocalWrite, status, STATUS_BYTES);
  if (problem !== KeyProblem.None || status % STATUS_BYTES !== 0) markUnpredictable();
  if (length > context.maxMemcpyBytes) report(Fault.CopyTooLong, SOURCE, length, context.maxMemcpyBytes);
  const copied = pointerLength(at + COPY_DESTINATION);
  if (copied !== length) report(Fault.CopyLengthsDiffer, COPY_DESTINATION, copied, length);
}
