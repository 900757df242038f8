/** The statuses of an EFA card. libefa passes each on as the vendor error, which means the same in every release. */
import { type CompletionStatus, type StatusName, statusNamed } from '../format/statuses.js';
import { describeSuspect, type Explanation, type Hosts, type Suspect } from './explanation.js';

interface EfaStatus {
  /** The verbs status that today's libefa makes of it. Older releases differ. */
  readonly status: StatusName;
  readonly suspect: Suspect;
  readonly cause: string;
  readonly check: string | undefined;
}

const row = (status: StatusName, suspect: Suspect, cause: string, check?: string): EfaStatus => ({
  status,
  suspect,
  cause,
  check,
});
const PEER_GONE = 'Check whether the peer process died or closed its endpoint; its log then holds the real cause.';

// biome-ignore format: a row for each status
export const efaStatuses: Readonly<Partial<Record<number, EfaStatus>>> = {
  1: row('wr_flush_err', 'earlier', 'the queue pair left the ready state before this request ran', 'Find the first error before it. Flushes are normal when a queue pair is destroyed.'),
  2: row('loc_qp_op_err', 'local', 'the card reports an internal error on this queue pair'),
  3: row('loc_qp_op_err', 'local', 'the card does not have this operation', 'Check that this instance type has RDMA read and write.'),
  4: row('loc_qp_op_err', 'local', "the address handle is closed, or is not in this queue pair's protection domain"),
  5: row('loc_prot_err', 'local', "a local buffer's lkey is not registered, lacks a right, or does not cover the buffer"),
  6: row('loc_len_err', 'local', "the message is longer than its receive, the port's maxMessageSize (sends) or maxRdmaSize (reads and writes)"),
  7: row('rem_access_err', 'peer', 'the rkey is not registered at the peer, lacks the right, or does not cover the remote range', PEER_GONE),
  8: row('rem_abort_err', 'peer', 'the peer reset the connection', PEER_GONE),
  9: row('rem_inv_rd_req_err', 'peer', 'the peer has no ready queue pair with this number and qkey', PEER_GONE),
  10: row('rnr_retry_exc_err', 'peer', 'the peer has no receive posted', 'Post receives at the peer earlier, or raise rnr_retry.'),
  11: row('rem_inv_req_err', 'peer', "the peer's receive is too short for the message"),
  12: row('bad_resp_err', 'peer', 'the peer could not use its receive'),
  13: row('resp_timeout_err', 'path', 'the peer has stopped answering', PEER_GONE),
  14: row('rem_op_err', 'peer', "the peer's protection domain has no address handle for this sender, which reads and writes need", 'Have the peer create an address handle for this host before the first read or write.'),
  15: row('resp_timeout_err', 'path', 'nothing has ever answered at this GID', 'Check that the security group allows all traffic to and from itself, and that both hosts are in one availability zone.'),
  18: row('rem_inv_req_err', 'peer', "the peer's card lacks a feature that the request needs"),
};

export function efaCause(vendorError: number): string {
  return efaStatuses[vendorError]?.cause ?? 'wqekit does not know this EFA status';
}

export function explainEfa(status: CompletionStatus, vendorError: number | undefined, hosts: Hosts): Explanation {
  // Without the vendor error, every status that leads to this verbs status is a candidate.
  const rows = Object.entries(efaStatuses).flatMap(([code, known]) =>
    known && (vendorError === undefined ? known.status === status : vendorError === Number(code)) ? known : [],
  );
  const { suspect = 'local' } = rows[0] ?? {};
  return {
    status: statusNamed(status)?.words ?? status,
    verbsStatus: `IBV_WC_${status.toUpperCase()}`,
    meaning: `On EFA, ${rows.map(({ cause }) => cause).join('; or ') || 'wqekit does not know what this status means'}.`,
    suspect,
    lookAt: describeSuspect(suspect, hosts),
    causes: [],
    checks: [...new Set(rows.flatMap(({ check }) => check ?? []))],
  };
}
