/** The statuses of a completion, and the CQE syndromes that libmlx5 turns into them (rdma-core's cq.c). */

// In the order of enum ibv_wc_status. The two numberings agree only up to 6.
const TABLE = {
  success: ['success'],
  loc_len_err: ['local length error', 0x01],
  loc_qp_op_err: ['local QP operation error', 0x02],
  loc_eec_op_err: ['local EE context operation error'],
  loc_prot_err: ['local protection error', 0x04],
  wr_flush_err: ['work request flushed', 0x05],
  mw_bind_err: ['memory window bind error', 0x06],
  bad_resp_err: ['bad response', 0x10],
  loc_access_err: ['local access error', 0x11],
  rem_inv_req_err: ['remote invalid request', 0x12],
  rem_access_err: ['remote access error', 0x13],
  rem_op_err: ['remote operation error', 0x14],
  retry_exc_err: ['transport retries exceeded', 0x15],
  rnr_retry_exc_err: ['receiver-not-ready retries exceeded', 0x16],
  loc_rdd_viol_err: ['local RDD violation'],
  rem_inv_rd_req_err: ['remote invalid RD request'],
  rem_abort_err: ['aborted by the remote side', 0x22],
  inv_eecn_err: ['invalid EE context number'],
  inv_eec_state_err: ['invalid EE context state'],
  fatal_err: ['fatal error'],
  resp_timeout_err: ['response timeout'],
  general_err: ['general error'],
  tm_err: ['tag matching error'],
  tm_rndv_incomplete: ['tag matching rendezvous incomplete'],
} as const satisfies Record<string, readonly [words: string, syndrome?: number]>;

export type StatusName = keyof typeof TABLE;

/** The `IBV_WC_` name in lower case. */
export type CompletionStatus = StatusName | `unknown_${number}`;

export interface Status {
  readonly name: StatusName;
  readonly code: number;
  readonly words: string;
  readonly syndrome: number | undefined;
}

export const statuses: readonly Status[] = Object.entries(TABLE).map(([name, [words, syndrome]], code) => ({
  name: name as StatusName,
  code,
  words,
  syndrome,
}));

export const FLUSH_SYNDROME: number = TABLE.wr_flush_err[1];

const byName = new Map<string, Status>(statuses.map((status) => [status.name, status]));
const bySyndrome = new Map(statuses.flatMap((status) => (status.syndrome ? [[status.syndrome, status]] : [])));

export const statusNamed = (name = ''): Status | undefined => byName.get(name);
/** Undefined for a syndrome whose meaning is not public, which libmlx5 reports as a general error. */
export const statusOfSyndrome = (syndrome = 0): Status | undefined => bySyndrome.get(syndrome);

export function statusName(code: number): CompletionStatus {
  return statuses[code]?.name ?? `unknown_${code}`;
}

/** Any `ibv_wc_status`, in words. */
export function statusText(code: number): string {
  return statuses[code]?.words ?? `unknown status ${code}`;
}

/** What a CQE says of its completion. A log in words reveals only some of it. */
export interface CqeFields {
  /** The high four bits of `op_own`. */
  opcode?: number;
  qpn?: number;
  wqeCounter?: number;
  wqeOpcode?: number;
  syndrome?: number;
  vendorSyndrome?: number;
  hardwareSyndrome?: number;
}

/** The same members, each of which may also be undefined. */
export type Loose<T> = { [Key in keyof T]?: T[Key] | undefined };
