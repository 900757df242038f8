// Generates CQEs, for testing code that polls a completion queue.

import { CqeOpcode, Opcode } from '../../format/opcodes.js';
import { statuses } from '../../format/statuses.js';
import { encodeEntry } from '../../wqe/index.js';
import type { Choices } from './choices.js';
import { bits, bufferLengths, wideBits } from './edges.js';

const SYNDROMES = statuses.flatMap(({ syndrome }) => syndrome ?? []);

/** A CQE's 64 bytes, and what a poller should read from them. */
export interface CqeSample {
  /** The high four bits of `op_own`. */
  readonly opcode: number;
  readonly owner: 0 | 1;
  readonly qpn: number;
  readonly wqeCounter: number;
  /** The opcode of the send WQE. It is 0 for a receive. */
  readonly wqeOpcode: number;
  /** On success. */
  readonly byteCount?: number;
  /** The immediate data or the invalidated key, where the opcode has one. */
  readonly imm?: number;
  /** On failure. */
  readonly syndrome?: number;
  readonly vendorSyndrome?: number;
  readonly bytes: Uint8Array;
}

const { REQ, RESP_SEND, RESP_SEND_IMM, RESP_WR_IMM, RESP_SEND_INV, REQ_ERR, RESP_ERR } = CqeOpcode;
const WITH_IMM: readonly number[] = [RESP_SEND_IMM, RESP_WR_IMM, RESP_SEND_INV];
const SUCCESSES = [REQ, RESP_SEND, ...WITH_IMM];
const FAILURES = [REQ_ERR, RESP_ERR];
const SEND_OPCODES = (['SEND', 'RDMA_WRITE', 'RDMA_READ', 'ATOMIC_FA', 'ATOMIC_CS', 'UMR'] as const).map(
  (name) => Opcode[name],
);

/** `failed` left out gives both kinds. */
export function cqeSample(choices: Choices, failed: boolean = choices.chance('failed', 0.3)): CqeSample {
  const opcode = choices.pick('opcode', failed ? FAILURES : SUCCESSES);
  const wqeOpcode = opcode === REQ || opcode === REQ_ERR ? choices.pick('wqeOpcode', SEND_OPCODES) : 0;
  const identity = { opcode, qpn: bits(choices, 'qpn', 24), wqeCounter: bits(choices, 'wqeCounter', 16), wqeOpcode };
  const owner = choices.chance('owner') ? 1 : 0;
  if (failed) {
    const syndrome = choices.pick('syndrome', SYNDROMES);
    const cause = { syndrome, vendorSyndrome: bits(choices, 'vendorSyndrome', 8) };
    const segments = [{ type: 'errorHead' }, { type: 'errorCqe', owner }];
    return { ...identity, ...cause, owner, bytes: encodeEntry({ kind: 'cqe', ...identity, ...cause, segments }) };
  }
  const byteCount = choices.upTo('byteCount', 2 ** 31, bufferLengths);
  const imm = WITH_IMM.includes(opcode) ? { imm: bits(choices, 'imm', 32) } : {};
  // The timestamp lies where a failed CQE has its syndromes, and catches a poller that reads them regardless.
  const second = { type: 'cqe', owner, byteCount, imm_inval_pkey: imm.imm, timestamp: wideBits(choices, 'timestamp') };
  const bytes = encodeEntry({ kind: 'cqe', ...identity, segments: [{ type: 'packet' }, second] });
  return { ...identity, owner, byteCount, ...imm, bytes };
}
