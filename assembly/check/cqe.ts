// Rules on CQEs.

import * as layout from '../layout.generated';
import { CQE_BYTES, CqeOpcode, Fault, OCTOWORD_BYTES } from '../layout.generated';
import { UNKNOWN } from '../records.generated';
import { clearFindings, report, verdict } from '../report';
import { isZeroOctoword } from '../sizes';
import { isCqeSize, isErrorCqe, walkCqe } from '../walk/cqe';

const FLUSH_SYNDROME: u32 = 0x05;

function isAllZero(cqe: usize): bool {
  for (let offset: u32 = 0; offset < CQE_BYTES; offset += OCTOWORD_BYTES) {
    if (!isZeroOctoword(cqe + offset)) return false;
  }
  return true;
}

/** `owner` is the bit that a new entry has on this lap, or UNKNOWN. */
export function checkCqe(at: usize, length: u32, owner: u32): u32 {
  clearFindings();
  walkCqe(at, length);
  if (!isCqeSize(length)) {
    report(Fault.CqeSize, 0, length);
    return verdict();
  }
  const offset = length - layout.CQE_SIZE;
  const tail = at + offset;
  const opcode = i32(layout.cqeOpcode(tail));
  if (opcode === CqeOpcode.INVALID) report(Fault.CqeInvalid, offset);
  else if (isAllZero(at + length - CQE_BYTES)) report(Fault.CqeAllZero, offset);
  else if (owner !== UNKNOWN && layout.cqeOwner(tail) !== owner) report(Fault.CqeOtherLap, offset, 0, owner);
  else if (opcode === CqeOpcode.SIG_ERR) report(Fault.SignatureError, offset);
  else if (isErrorCqe(tail)) {
    const syndrome = layout.errorCqeSyndrome(tail);
    const fault = syndrome === FLUSH_SYNDROME ? Fault.CompletionFlushed : Fault.CompletionError;
    report(fault, offset, syndrome, layout.errorCqeVendorSyndrome(tail));
  } else if (opcode > CqeOpcode.NO_PACKET) report(Fault.CqeUnknownOpcode, offset, opcode);
  return verdict();
}
