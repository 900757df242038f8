// The validator's entry for send WQEs.

import { isPlainlySound } from '../fast/check';
import { countHits } from '../fast/plain';
import * as layout from '../layout.generated';
import { Fault, OpcodeTrait, Shape } from '../layout.generated';
import { completesOn, hasTrait, shapeOf } from '../opcodes';
import { ContextFlag, FastPath, QueueContext } from '../records.generated';
import { clearFindings, markUnpredictable, report, verdict } from '../report';
import { walkWqe } from '../walk/send';
import { checkControlFields, checkOpcode, checkSize } from './control';
import { checkCopy, checkDump } from './local';
import { checkMessage } from './message';
import { checkPlace } from './sequence';
import { changesKey } from './state';
import { checkUmr } from './umr';

function checkBody(at: usize, context: QueueContext): void {
  const opcode = layout.ctrlOpcode(at);
  const shape = shapeOf(opcode);
  if (!completesOn(opcode, context.transport)) markUnpredictable();
  if (hasTrait(opcode, OpcodeTrait.Message)) checkMessage(at, context, shape);
  else if (shape === Shape.MemoryToMemory) checkCopy(at, context);
  else if (shape === Shape.Dump) checkDump(at, context);
  else if (changesKey(at)) checkUmr(at, context);
  else if (shape !== Shape.Nop) markUnpredictable();
}

/**
 * Walks and checks the `length` bytes at `at`, reading nothing outside them and changing nothing but the report.
 * Returns the number of errors times 65536, plus the number of warnings.
 */
export function inspectWqe(at: usize, length: u32, context: QueueContext): u32 {
  clearFindings();
  walkWqe(at, length, context.transport);
  if (length < layout.CTRL_SIZE) {
    report(Fault.NoControlSegment, 0, length);
    return verdict();
  }
  const opcodeSound = checkOpcode(at, length, context);
  const sizeSound = checkSize(at, length, context, opcodeSound);
  checkControlFields(at, length, context);
  if ((context.flags & ContextFlag.Ring) !== 0) checkPlace(at, context);
  if (opcodeSound && sizeSound) checkBody(at, context);
  return verdict();
}

/** The same verdict, findings and segments as `inspectWqe`, but sooner for an ordinary sound WQE. */
export function checkWqe(at: usize, length: u32, context: QueueContext): u32 {
  if (isPlainlySound(at, length, context)) {
    clearFindings();
    if ((context.flags & ContextFlag.Ring) !== 0) checkPlace(at, context);
    if (verdict() === 0) {
      countHits(FastPath.Check, 1);
      return 0;
    }
  }
  return inspectWqe(at, length, context);
}
