// Turns a CQE that the sandbox has taken from a ring into the Completion that libmlx5 would have given for it.

import { CqeOpcode, Opcode } from '../../format/opcodes.js';
import { statusName, syndromeOfStatus } from '../../format/statuses.js';
import { CqeProblem } from '../../sandbox/records/queue.js';
import type { CqeFields, PolledList } from '../../sandbox/rings/polled.js';
import type { Completion, CompletionDraft, CompletionOpcode } from './completion.js';

const GENERAL_ERROR = 21;
const ATOMIC_BYTES = 8;

const STATUS_OF_SYNDROME = new Map(Array.from({ length: GENERAL_ERROR }, (_, code) => [syndromeOfStatus(code), code]));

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

function describeFailure(completion: CompletionDraft, cqe: CqeFields, problem: number): void {
  if (problem === CqeProblem.error) {
    completion.statusCode = STATUS_OF_SYNDROME.get(cqe.syndrome) ?? GENERAL_ERROR;
    completion.vendorError = cqe.vendorSyndrome;
  } else {
    completion.statusCode = GENERAL_ERROR;
    completion.reason =
      problem === CqeProblem.carriesData
        ? 'the CQE is compressed or holds the payload, although scatter-to-CQE is off, so the buffer was not written'
        : `a CQE with opcode ${cqe.cqeOpcode} matches no outstanding request`;
  }
  completion.status = statusName(completion.statusCode);
}

function describeSend(completion: CompletionDraft, cqe: CqeFields): void {
  const opcode = cqe.wqeOpcode;
  completion.opcode = SEND_OPCODES[opcode] ?? 'driver2';
  const isPlainAtomic = opcode === Opcode.ATOMIC_CS || opcode === Opcode.ATOMIC_FA;
  completion.byteLength = isPlainAtomic ? ATOMIC_BYTES : cqe.byteCount;
}

function describeReceive(completion: CompletionDraft, cqe: CqeFields, opcode: number): void {
  completion.opcode = opcode === CqeOpcode.RESP_WR_IMM ? 'recv_rdma_with_imm' : 'recv';
  completion.byteLength = cqe.byteCount;
  completion.sourceQpn = cqe.sourceQpn;
  completion.sourceLid = cqe.sourceLid;
  completion.grh = cqe.hasGrh;
  if (opcode === CqeOpcode.RESP_SEND_INV) completion.invalidatedRkey = cqe.immediate;
  else if (opcode !== CqeOpcode.RESP_SEND) completion.imm = cqe.immediate;
}

/** A failed one must be read before the next post, which may overwrite its WQE. */
export function readPolled(polled: PolledList, position: number, withWqe = true): Completion {
  const cqe = polled.fields(position);
  const problem = polled.problem(position);
  const opcode = cqe.cqeOpcode;
  const completion: CompletionDraft = {
    id: polled.id(position),
    status: 'success',
    statusCode: 0,
    queue: opcode === CqeOpcode.REQ || opcode === CqeOpcode.REQ_ERR ? 'send' : 'receive',
    qpn: cqe.qpn,
    byteLength: 0,
    vendorError: 0,
  };
  if (problem !== CqeProblem.none) describeFailure(completion, cqe, problem);
  else if (completion.queue === 'send') describeSend(completion, cqe);
  else describeReceive(completion, cqe, opcode);
  if (withWqe && problem === CqeProblem.error && completion.queue === 'send') {
    completion.wqe = polled.copyWqe(position, cqe.wqeCounter);
  }
  return completion;
}
