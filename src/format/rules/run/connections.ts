import { hex } from '../../../base/hex.js';
import { type Facts, type Rule, runRule } from '../rule.js';

const qp = (number: Facts[string]): string => `QP ${hex(Number(number))}`;

/** What a send queue waits for, in words. */
export function describeWait({ qpn, peerQpn, cause, ms }: Facts): string {
  const time = Number(ms) < 1000 ? `${ms} ms` : `${Math.round(Number(ms) / 1000)} s`;
  const start = `${qp(qpn)} has waited ${time} for`;
  if (cause === 'receive') return `${start} a receive on ${qp(peerQpn)}`;
  if (cause === 'response') return `${start} the process of ${qp(peerQpn)} to respond`;
  return `${start} an answer from ${qp(peerQpn)}`;
}

function waitAdvice({ cause }: Facts): string {
  if (cause === 'receive') return 'Post receives before the peer sends, and again after a reset, which discards them';
  if (cause === 'response') return 'That process may be stopped';
  return 'No queue pair at that address is ready to receive and connected to this one: compare the numbers, addresses and states of both ends';
}

export const connectionRules: readonly Rule[] = [
  runRule({
    name: 'mtu-mismatch',
    severity: 'error',
    summary: 'The two ends of a connection have different path MTUs',
    source: 'kvcache-ai/Mooncake#3868; NVIDIA/nccl#1524',
    evidence: 'public report',
    completion: 'rem_inv_req_err',
    completionEvidence: 'public report',
    reports: {
      'mtu-mismatch': ({ ours, theirs, peerQpn }) =>
        `the path MTU is ${ours} here and ${theirs} at the peer (${qp(peerQpn)}). On a card, the first message above ${Math.min(Number(ours), Number(theirs))} bytes fails: give both ends the smaller`,
    },
  }),
  runRule({
    name: 'psn-mismatch',
    severity: 'error',
    summary: "The sender's first PSN is not the one that its peer expects",
    source: 'ibv_modify_qp(3); InfiniBand specification, packet sequence numbers',
    evidence: 'documented',
    reports: {
      'psn-mismatch': ({ ours, theirs, peerQpn }) =>
        `sq_psn is ${hex(Number(ours))}, but the peer (${qp(peerQpn)}) expects the PSN ${hex(Number(theirs))}. A card takes the packets for duplicates or for a gap, and never delivers them: set each end's rq_psn to the other's sq_psn`,
    },
  }),
  runRule({
    name: 'read-limit-mismatch',
    severity: 'warning',
    summary: "A queue pair that reads has a max_rd_atomic above its peer's max_dest_rd_atomic",
    source: 'ibv_modify_qp(3); InfiniBand specification, responder resources',
    evidence: 'documented',
    reports: {
      'read-limit-mismatch': ({ ours, theirs, peerQpn }) =>
        `max_rd_atomic is ${ours}, but the peer (${qp(peerQpn)}) has max_dest_rd_atomic ${theirs}. With more READs and atomics in flight than that, a card fails with a remote invalid request: keep max_rd_atomic at or below the peer's value`,
    },
  }),
  runRule({
    name: 'stalled',
    severity: 'warning',
    summary: 'A send queue waits for seconds, is still waiting when its process ends, or is full for ever',
    source: 'kvcache-ai/Mooncake#1567',
    evidence: 'public report',
    reports: {
      stalled: (facts) => `${describeWait(facts)}. ${waitAdvice(facts)}`,
      'full-of-unsignaled': ({ qpn, count }) =>
        `${qp(qpn)} has refused a post, and waits for a completion that cannot come: none of the ${count} WQEs that fill its send queue is signalled. Signal one at least once in each queue's length, and poll it`,
      'stalled-at-end': (facts) =>
        `${describeWait(facts)}, and ${facts.ending} with work outstanding. ${waitAdvice(facts)}`,
    },
  }),
];
