import { describeFailure, type Explanation, explainFailure, syndromeOfStatus } from '../../causes/causes.js';
import { decodeWqe, renderEntry } from '../../wqe/index.js';
import type { Device } from '../device.js';
import { efaCause } from '../providers/efa/statuses.js';
import type { QueuePairBase } from '../queue-pair/base.js';

// In the order of enum ibv_wc_status.
const STATUS_TEXTS = {
  success: 'success',
  loc_len_err: 'local length error',
  loc_qp_op_err: 'local QP operation error',
  loc_eec_op_err: 'local EE context operation error',
  loc_prot_err: 'local protection error',
  wr_flush_err: 'work request flushed',
  mw_bind_err: 'memory window bind error',
  bad_resp_err: 'bad response',
  loc_access_err: 'local access error',
  rem_inv_req_err: 'remote invalid request',
  rem_access_err: 'remote access error',
  rem_op_err: 'remote operation error',
  retry_exc_err: 'transport retries exceeded',
  rnr_retry_exc_err: 'receiver-not-ready retries exceeded',
  loc_rdd_viol_err: 'local RDD violation',
  rem_inv_rd_req_err: 'remote invalid RD request',
  rem_abort_err: 'aborted by the remote side',
  inv_eecn_err: 'invalid EE context number',
  inv_eec_state_err: 'invalid EE context state',
  fatal_err: 'fatal error',
  resp_timeout_err: 'response timeout',
  general_err: 'general error',
  tm_err: 'tag matching error',
  tm_rndv_incomplete: 'tag matching rendezvous incomplete',
} as const;

type KnownStatus = keyof typeof STATUS_TEXTS;
const STATUSES = Object.keys(STATUS_TEXTS) as KnownStatus[];

/** The `IBV_WC_` name in lower case. */
export type CompletionStatus = KnownStatus | `unknown_${number}`;

export function statusName(code: number): CompletionStatus {
  return STATUSES[code] ?? `unknown_${code}`;
}

/** Any `ibv_wc_status`, in words. */
export function statusText(code: number): string {
  const name = STATUSES[code];
  return name ? STATUS_TEXTS[name] : `unknown status ${code}`;
}

// enum ibv_wc_opcode. On mlx5, driver1 is a key's configuration, driver2 a raw WQE and driver3 a memcpy.
const OPCODES = {
  0: 'send',
  1: 'rdma_write',
  2: 'rdma_read',
  3: 'comp_swap',
  4: 'fetch_add',
  5: 'bind_mw',
  6: 'local_inv',
  7: 'tso',
  128: 'recv',
  129: 'recv_rdma_with_imm',
  135: 'driver1',
  136: 'driver2',
  137: 'driver3',
} as const;

export type CompletionOpcode = (typeof OPCODES)[keyof typeof OPCODES] | `unknown_${number}`;

export function opcodeName(code: number): CompletionOpcode {
  return OPCODES[code as keyof typeof OPCODES] ?? `unknown_${code}`;
}

export interface Completion {
  /** The id that the request was posted with, or 0. */
  readonly id: number;
  readonly status: CompletionStatus;
  readonly statusCode: number;
  readonly queue: 'send' | 'receive';
  readonly qpn: number;
  /** A failed completion has none. A raw WQE completes as `driver2`, but on a direct queue as what it did. */
  readonly opcode?: CompletionOpcode;
  /** Bytes received or read. On UD it includes the 40 bytes kept for the global route header. */
  readonly byteLength: number;
  readonly vendorError: number;
  readonly imm?: number;
  readonly invalidatedRkey?: number;
  /** Who sent a datagram. */
  readonly sourceQpn?: number;
  /** On EFA, the number of the address handle for the sender, or 0xffff if there is none. */
  readonly sourceLid?: number;
  /** On an EFA queue created with `sourceGid`, the sender of a send, if there is no address handle for it. */
  readonly sourceGid?: string;
  /** Whether the first 40 bytes of a UD receive hold a global route header. */
  readonly grh?: boolean;
  /** On mlx5, a failed send's WQE as it lay in the ring. */
  readonly wqe?: Uint8Array;
  /** Why a direct queue failed a CQE that the card did not mark as an error. */
  readonly reason?: string;
}

function describeWqe(bytes: Uint8Array | undefined, qp: QueuePairBase | undefined): string[] {
  if (!bytes || !qp?.wqeTransport) return [];
  const entry = decodeWqe(bytes, { transport: qp.wqeTransport, staleBytes: true });
  return ['The WQE:', renderEntry({ ...entry, findings: qp.diagnose(bytes) })];
}

/** A request failed. The message says what the status means and where to look, and shows the WQE. */
export class CompletionError extends Error {
  override readonly name: string = 'CompletionError';
  readonly completion: Completion;
  /** Absent on EFA, and for a status that no mlx5 syndrome leads to. */
  readonly explanation?: Explanation;

  /** @internal */
  constructor(completion: Completion, provider: Device['provider'], qp?: QueuePairBase) {
    const isMlx5 = provider === 'mlx5';
    const { id, qpn, status, statusCode, queue, vendorError } = completion;
    const syndrome = provider === 'efa' ? undefined : syndromeOfStatus(statusCode);
    // Other vendors' codes mean other things.
    const failure = { syndrome, vendorSyndrome: (isMlx5 && vendorError) || undefined, side: queue };
    const foreignCode = !isMlx5 && vendorError !== 0 ? `, vendor error 0x${vendorError.toString(16)}` : '';
    const reason = provider === 'efa' ? `${statusText(statusCode)}: ${efaCause(vendorError)}` : completion.reason;
    const description = reason ?? (syndrome === undefined ? statusText(statusCode) : describeFailure(failure));
    const wqeLines = status === 'wr_flush_err' ? [] : describeWqe(completion.wqe, qp);
    super([`request ${id} on QP 0x${qpn.toString(16)}${foreignCode}: ${description}`, ...wqeLines].join('\n'));
    this.completion = completion;
    if (syndrome !== undefined) this.explanation = explainFailure(failure);
  }
}
