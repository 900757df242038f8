// The typed builder's shortcut. It has a draft of its own, so it may run while the general builder's is open.

import * as layout from '../layout.generated';
import { OCTOWORD_BYTES, OpcodeTrait } from '../layout.generated';
import { hasTrait } from '../opcodes';
import { FastPath } from '../records.generated';
import { countHits } from './plain';

const DRAFT = memory.data(layout.BLOCK_BYTES, 64);

export function fastDraftAddress(): usize {
  return DRAFT;
}

/**
 * The commonest WQE in one call: a control segment, a remote address unless the opcode is a send, and one pointer.
 * Returns its size.
 */
export function draftOnePointer(
  opcode: u32,
  index: u32,
  qpn: u32,
  ce: u32,
  imm: u32,
  remoteAddress: u64,
  rkey: u32,
  length: u32,
  lkey: u32,
  address: u64,
): u32 {
  const at = DRAFT;
  const data = layout.CTRL_SIZE + (hasTrait(opcode, OpcodeTrait.Remote) ? layout.RADDR_SIZE : 0);
  const size = data + layout.DATA_SIZE;
  layout.putCtrl(at, 0, index, opcode, qpn, size / OCTOWORD_BYTES, 0, 0, 0, ce, 0, imm);
  layout.putRaddr(at + layout.CTRL_SIZE, remoteAddress, rkey);
  layout.putData(at + data, length, lkey, address);
  countHits(FastPath.Build, 1);
  return size;
}
