// Turns a CQE that the sandbox has taken from a ring into the Completion that libmlx5 would have given for it.

import { received, tail } from '../../format/cqe.js';
import { CqeOpcode, Opcode } from '../../format/opcodes.js';
import { statusName, statusOfSyndrome } from '../../format/statuses.js';
import { CqeProblem } from '../../sandbox/records/queue.js';
import type { PolledList } from '../../sandbox/rings/polled.js';
import type { Completion, CompletionDraft, CompletionOpcode } from './completion.js';

const GENERAL_ERROR = 21;
const ATOMIC_BYTES = 8;

/** The CQE of a UMR does not say whether it bound, invalidated or configured a key. */
const SEND_OPCODES: Readonly<Record<number, CompletionOpcode>> = {
  [Opcode.SEND]: 'send',
  [Opcode.SEND_IMM]: 'send',
  [Opcode.SEND_INVAL]: 'send',
  [Opcode.RDMA_WRITE]: 'rdma_write',
  [Opcode.RDMA_WRITE_IMM]: 'rdma_write',
  [Opcode.RDMA_READ]: 'rdma_read',
  [Opcode.ATOMIC_CS]: 'comp_swap',
  [Opcode.ATOMIC_MASKED_CS]: 'comp_swap',
  [Opcode.ATOMIC_FA]: 'fetch_add',
  [Opcode.ATOMIC_MASKED_FA]: 'fetch_add',
  [Opcode.TSO]: 'tso',
  [Opcode.UMR]: 'driver1',
  [Opcode.MMO]: 'driver3',
};

function describeFailure(completion: CompletionDraft, bytes: Uint8Array, at: number, problem: number): void {
  if (problem === CqeProblem.error) {
    completion.statusCode = statusOfSyndrome(tail.syndrome(bytes, at))?.code ?? GENERAL_ERROR;
    completion.vendorError = tail.vendorSyndrome(bytes, at);
  } else {
    completion.statusCode = GENERAL_ERROR;
    completion.reason =
      problem === CqeProblem.carriesData
        ? 'the CQE is compressed or holds the payload, although scatter-to-CQE is off, so the buffer was not written'
        : `a CQE with opcode ${tail.opcode(bytes, at)} matches no outstanding request`;
  }
  completion.status = statusName(completion.statusCode);
}

function describeSend(completion: CompletionDraft, opcode: number, byteCount: number): void {
  completion.opcode = SEND_OPCODES[opcode] ?? 'driver2';
  completion.byteLength = opcode === Opcode.ATOMIC_CS || opcode === Opcode.ATOMIC_FA ? ATOMIC_BYTES : byteCount;
}

function describeReceive(completion: CompletionDraft, bytes: Uint8Array, at: number, byteCount: number): void {
  const opcode = tail.opcode(bytes, at);
  completion.opcode = opcode === CqeOpcode.RESP_WR_IMM ? 'recv_rdma_with_imm' : 'recv';
  completion.byteLength = byteCount;
  completion.sourceQpn = received.sourceQpn(bytes, at);
  completion.sourceLid = received.sourceLid(bytes, at);
  completion.grh = received.grh(bytes, at) !== 0;
  if (opcode === CqeOpcode.RESP_SEND_INV) completion.invalidatedRkey = received.immediate(bytes, at);
  else if (opcode !== CqeOpcode.RESP_SEND) completion.imm = received.immediate(bytes, at);
}

/** A failed one must be read before the next post, which may overwrite its WQE. */
export function readPolled(polled: PolledList, position: number, withWqe = true): Completion {
  const { bytes } = polled;
  const at = polled.tailOf(position);
  const problem = polled.problem(position);
  const opcode = tail.opcode(bytes, at);
  const completion: CompletionDraft = {
    id: polled.id(position),
    status: 'success',
    statusCode: 0,
    queue: opcode === CqeOpcode.REQ || opcode === CqeOpcode.REQ_ERR ? 'send' : 'receive',
    qpn: tail.qpn(bytes, at),
    byteLength: 0,
    vendorError: 0,
  };
  if (problem !== CqeProblem.none) describeFailure(completion, bytes, at, problem);
  else if (completion.queue === 'send') describeSend(completion, tail.wqeOpcode(bytes, at), polled.byteCount(position));
  else describeReceive(completion, bytes, at, polled.byteCount(position));
  if (withWqe && problem === CqeProblem.error && completion.queue === 'send') {
    completion.wqe = polled.copyWqe(position, tail.wqeCounter(bytes, at));
  }
  return completion;
}
