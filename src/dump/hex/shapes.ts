/** What bytes look like, for input that does not say what they are. Verdicts on them come from the sandbox. */

import { isAllZero } from '../../base/bytes.js';
import { ctrl } from '../../format/control.js';
import { tail } from '../../format/cqe.js';
import { CQE_BYTES, OCTOWORD_BYTES } from '../../format/field.js';
import { CqeOpcode, isErrorCqe, Opcode, opcodeInfo, opcodeName } from '../../format/opcodes.js';
import { statusOfSyndrome } from '../../format/statuses.js';

export const CQE_TAIL: number = CQE_BYTES - OCTOWORD_BYTES;

/** A data segment read as a control segment has the top of its address here: 0x55 or 0x7f. */
const MAX_LIKELY_STREAM = 0x3f;
const RESERVED_FLAGS = 0x11;
const FIRST_UNDEFINED_FENCE = 0xa0;

/** How many of a control segment's six independent marks these bytes lack. */
function oddities(bytes: Uint8Array, at: number): number {
  const [opcode, opmod, ds, flags] = [
    ctrl.opcode(bytes, at),
    ctrl.opmod(bytes, at),
    ctrl.ds(bytes, at),
    ctrl.fmCeSe(bytes, at),
  ];
  const opmods = opcodeInfo[opcode]?.opmods;
  const marks = [
    opcodeName(opcode) !== undefined && (opcode !== Opcode.NOP || ds === 1),
    opmod === 0 || opmods === 'any' || Object.values(opmods ?? {}).includes(opmod),
    ds > 0 && ctrl.aboveDs(bytes, at) === 0,
    ctrl.qpn(bytes, at) !== 0,
    ctrl.streamId(bytes, at) <= MAX_LIKELY_STREAM,
    (flags & RESERVED_FLAGS) === 0 && flags < FIRST_UNDEFINED_FENCE,
  ];
  return marks.filter((mark) => !mark).length;
}

const holds = (bytes: Uint8Array, at: number, length: number): boolean => at + length <= bytes.length;

/** Nothing in the control segment is out of the ordinary. */
export function startsWqe(bytes: Uint8Array, at = 0): boolean {
  // These two turn away nearly all other bytes, and cost far less than the whole test.
  const mayBe =
    holds(bytes, at, OCTOWORD_BYTES) && ctrl.streamId(bytes, at) <= MAX_LIKELY_STREAM && ctrl.ds(bytes, at) > 0;
  return mayBe && oddities(bytes, at) === 0;
}

/** A control segment with one slip at most, or with its words left in the host's order. */
export function mayStartWqe(bytes: Uint8Array, at = 0): boolean {
  if (!holds(bytes, at, OCTOWORD_BYTES)) return false;
  return oddities(bytes, at) <= 1 || oddities(withWordsSwapped(bytes.subarray(at, at + OCTOWORD_BYTES)), 0) === 0;
}

function withWordsSwapped(bytes: Uint8Array): Uint8Array {
  const lastInWord = 3;
  return bytes.map((_, index) => bytes[index ^ lastInWord] ?? 0);
}

export function hasErrorOpcode(bytes: Uint8Array, tailAt: number): boolean {
  return holds(bytes, tailAt, OCTOWORD_BYTES) && isErrorCqe(tail.opcode(bytes, tailAt));
}

export function endsErrorCqe(bytes: Uint8Array, tailAt = 0): boolean {
  return hasErrorOpcode(bytes, tailAt) && statusOfSyndrome(tail.syndrome(bytes, tailAt)) !== undefined;
}

/** The last row of an error CQE, sure enough to count without the rows before it. */
export function isLoneTail(bytes: Uint8Array, at = 0): boolean {
  if (!isAllZero(bytes, at, at + 2) || !endsErrorCqe(bytes, at)) return false;
  const hasCodes = tail.vendorSyndrome(bytes, at) !== 0 && opcodeName(tail.wqeOpcode(bytes, at)) !== undefined;
  return hasCodes && !startsWqe(bytes, at);
}

export function startsErrorCqe(bytes: Uint8Array, at = 0): boolean {
  return endsErrorCqe(bytes, at + CQE_TAIL) && !startsWqe(bytes, at);
}

/** A CQE of any kind that the card has written. Many other bytes pass too, so this needs other evidence. */
export function mayStartCqe(bytes: Uint8Array, at = 0): boolean {
  if (!holds(bytes, at, CQE_BYTES) || mayStartWqe(bytes, at)) return false;
  const [opcode, wqeOpcode] = [tail.opcode(bytes, at + CQE_TAIL), tail.wqeOpcode(bytes, at + CQE_TAIL)];
  if (tail.qpn(bytes, at + CQE_TAIL) === 0) return false;
  if (opcode > CqeOpcode.REQ && opcode <= CqeOpcode.RESP_SEND_INV) return wqeOpcode === 0;
  const isRequester = opcode === CqeOpcode.REQ && opcodeName(wqeOpcode) !== undefined;
  const hasEmptyHead = isAllZero(bytes.subarray(at, at + OCTOWORD_BYTES));
  const isError = hasErrorOpcode(bytes, at + CQE_TAIL) || opcode === CqeOpcode.SIG_ERR;
  // Scattered data fills the head of a READ's or an atomic's CQE.
  return isRequester ? hasEmptyHead || wqeOpcode >= Opcode.RDMA_READ : isError && hasEmptyHead;
}

/** A block of a ring that was never used: all zero, or a CQE that has only been marked invalid. */
export function isUnusedBlock(bytes: Uint8Array, at: number): boolean {
  if (!holds(bytes, at, CQE_BYTES) || !isAllZero(bytes, at, at + CQE_BYTES - 1)) return false;
  return bytes[at + CQE_BYTES - 1] === 0 || tail.opcode(bytes, at + CQE_TAIL) === CqeOpcode.INVALID;
}
