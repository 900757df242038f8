// Turns a CQE that the sandbox has taken from a ring into the Completion that libmlx5 would have given for it.

import { QueueWord } from '../../batch/records.js';
import { syndromeOfStatus } from '../../causes/causes.js';
import { BLOCK_BYTES, OCTOWORD_BYTES } from '../../format/field.js';
import { CqeOpcode, Opcode } from '../../format/opcodes.js';
import { WORD_BYTES, wordIndexes } from '../../sandbox/records/layout.js';
import { CqeProblem, queueRecords } from '../../sandbox/records/queue.js';
import { sandbox } from '../../sandbox/sandbox.js';
import { Wqe } from '../../wqe/index.js';
import { type Completion, type CompletionOpcode, statusName } from './completion.js';

const Polled = wordIndexes(queueRecords.Polled);
const Details = wordIndexes(queueRecords.CompletionDetails);

const GENERAL_ERROR = 21;
const WORD_RANGE = 2 ** 32;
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

type Draft = { -readonly [Key in keyof Completion]: Completion[Key] };

const wordAt = (record: number, index: number): number =>
  (sandbox().words[record / WORD_BYTES + index] as number) >>> 0;

export function hasProblem(polled: number): boolean {
  return wordAt(polled, Polled.problem) !== CqeProblem.none;
}

/** The WQE that starts at block `counter` of a ring, unwrapped. */
function wqeInRing(sink: number, counter: number): Uint8Array {
  const { bytes } = sandbox();
  const blockAt = (block: number): Uint8Array => {
    const start = wordAt(sink, QueueWord.blocks) + ((counter + block) & wordAt(sink, QueueWord.mask)) * BLOCK_BYTES;
    return bytes.subarray(start, start + BLOCK_BYTES);
  };
  const wqe = new Uint8Array(Math.max(Wqe.from(blockAt(0).slice()).ds, 1) * OCTOWORD_BYTES);
  for (let at = 0; at < wqe.length; at += BLOCK_BYTES)
    wqe.set(blockAt(at / BLOCK_BYTES).subarray(0, wqe.length - at), at);
  return wqe;
}

function describeFailure(completion: Draft, polled: number, details: number, withWqe: boolean): void {
  const problem = wordAt(polled, Polled.problem);
  if (problem === CqeProblem.error) {
    completion.statusCode = STATUS_OF_SYNDROME.get(wordAt(details, Details.syndrome)) ?? GENERAL_ERROR;
    completion.vendorError = wordAt(details, Details.vendorSyndrome);
    const sink = wordAt(polled, Polled.queue);
    if (withWqe && completion.queue === 'send') completion.wqe = wqeInRing(sink, wordAt(details, Details.wqeCounter));
  } else {
    completion.statusCode = GENERAL_ERROR;
    completion.reason =
      problem === CqeProblem.carriesData
        ? 'the CQE is compressed or holds the payload, although scatter-to-CQE is off, so the buffer was not written'
        : `a CQE with opcode ${wordAt(details, Details.cqeOpcode)} matches no outstanding request`;
  }
  completion.status = statusName(completion.statusCode);
}

function describeSend(completion: Draft, details: number): void {
  const opcode = wordAt(details, Details.wqeOpcode);
  completion.opcode = SEND_OPCODES[opcode] ?? 'driver2';
  const isPlainAtomic = opcode === Opcode.ATOMIC_CS || opcode === Opcode.ATOMIC_FA;
  completion.byteLength = isPlainAtomic ? ATOMIC_BYTES : wordAt(details, Details.byteCount);
}

function describeReceive(completion: Draft, details: number, opcode: number): void {
  completion.opcode = opcode === CqeOpcode.RESP_WR_IMM ? 'recv_rdma_with_imm' : 'recv';
  completion.byteLength = wordAt(details, Details.byteCount);
  completion.sourceQpn = wordAt(details, Details.sourceQpn);
  completion.sourceLid = wordAt(details, Details.sourceLid);
  completion.grh = wordAt(details, Details.hasGrh) !== 0;
  if (opcode === CqeOpcode.RESP_SEND_INV) completion.invalidatedRkey = wordAt(details, Details.immediate);
  else if (opcode !== CqeOpcode.RESP_SEND) completion.imm = wordAt(details, Details.immediate);
}

/** A failed one must be read before the next post, which may overwrite its WQE. */
export function readPolled(polled: number, withWqe = true): Completion {
  const details = sandbox().exports.describeCompletion(polled);
  const opcode = wordAt(details, Details.cqeOpcode);
  const completion: Draft = {
    id: wordAt(polled, Polled.id + 1) * WORD_RANGE + wordAt(polled, Polled.id),
    status: 'success',
    statusCode: 0,
    queue: opcode === CqeOpcode.REQ || opcode === CqeOpcode.REQ_ERR ? 'send' : 'receive',
    qpn: wordAt(details, Details.qpn),
    byteLength: 0,
    vendorError: 0,
  };
  if (hasProblem(polled)) describeFailure(completion, polled, details, withWqe);
  else if (completion.queue === 'send') describeSend(completion, details);
  else describeReceive(completion, details, opcode);
  return completion;
}
