// Splits a CQE into segments.

import * as layout from '../layout.generated';
import { CQE_BYTES, CqeOpcode, Segment } from '../layout.generated';
import { add, finish, start } from './cursor';

export function isCqeSize(length: u32): bool {
  return length === CQE_BYTES || length === 2 * CQE_BYTES;
}

export function isErrorCqe(tail: usize): bool {
  const opcode = layout.cqeOpcode(tail);
  return opcode === CqeOpcode.REQ_ERR || opcode === CqeOpcode.RESP_ERR;
}

export function walkCqe(at: usize, length: u32): void {
  start(at, 0);
  if (!isCqeSize(length)) {
    finish(length, Segment.Partial);
    return;
  }
  const tail = at + length - layout.CQE_SIZE;
  const failed = isErrorCqe(tail);
  const format = failed ? layout.CQE_FORMAT_PLAIN : layout.cqeFormat(tail);
  if (length > CQE_BYTES) add(format === layout.CQE_FORMAT_DATA64 ? Segment.Payload : Segment.Padding, CQE_BYTES);
  let head = failed ? Segment.ErrorHead : Segment.Packet;
  if (format === layout.CQE_FORMAT_DATA32) head = Segment.Payload;
  if (format === layout.CQE_FORMAT_COMPRESSED) head = Segment.Compressed;
  add(head, layout.PACKET_SIZE);
  add(failed ? Segment.ErrorCqe : Segment.Cqe, layout.CQE_SIZE);
}
