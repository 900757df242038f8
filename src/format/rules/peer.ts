import { hex } from '../../base/hex.js';
import { fault, type RuleRow } from './rule.js';

const atPeer = { severity: 'error', needs: 'context', remote: true } as const;

const remoteKey = {
  ...atPeer,
  id: 'R1',
  completion: 'rem_access_err',
  source: 'rdma-core tests/test_mr.py',
  evidence: 'driver code',
  completionEvidence: 'driver code',
} as const;

const rightNames: Readonly<Record<string, string>> = { 2: 'REMOTE_WRITE', 4: 'REMOTE_READ', 8: 'REMOTE_ATOMIC' };
const rightName = (right: bigint): string => `IBV_ACCESS_${rightNames[right.toString()]}`;

export const peerRules: readonly RuleRow[] = [
  {
    name: 'bad-rkey',
    ...remoteKey,
    summary: 'The rkey is unknown to the peer, free, or belongs to another protection domain or queue pair',
    faults: {
      rkeyUnknown: fault('rkey', (key) => `the peer has no key ${hex(key)}: use the rkey that it gave you`),
      rkeyFree: fault('rkey', (key) => `the peer's key ${hex(key)} is free or invalidated: have it bound again`),
      rkeyOtherPd: fault(
        'rkey',
        (key) => `key ${hex(key)} is not in the protection domain of the peer's queue: use one that is`,
      ),
      rkeyOtherQp: fault(
        'rkey',
        (key) => `key ${hex(key)} is bound to another of the peer's queue pairs: have it bound on this one`,
      ),
    },
  },
  {
    name: 'remote-out-of-bounds',
    ...remoteKey,
    summary: 'The remote range is not wholly inside its key',
    faults: {
      remoteStart: fault(
        'address',
        (address, start) =>
          `${hex(address)} is outside the peer's key, which starts at ${hex(start)}: correct the address or the key`,
      ),
      remoteEnd: fault(
        'address',
        (length, room) =>
          `the message is ${length} bytes but the peer's key ends after ${room}: shorten it or lower the address`,
      ),
    },
  },
  {
    name: 'remote-access-denied',
    ...remoteKey,
    summary: 'The rkey lacks the right that the operation needs',
    faults: {
      remoteRights: fault(
        'rkey',
        (key, right) => `key ${hex(key)} does not allow this: have the peer register it with ${rightName(right)}`,
      ),
    },
  },
  {
    name: 'bad-invalidate-key',
    ...atPeer,
    id: 'R1',
    summary: 'SEND_INVAL names a key that the peer cannot invalidate',
    source: 'InfiniBand convention',
    evidence: 'inferred',
    faults: {
      cannotInvalidate: fault(
        'imm',
        (key) => `the peer cannot invalidate key ${hex(key)}: name a bound window or a configured indirect key`,
      ),
    },
  },
  {
    name: 'peer-operation-disabled',
    ...atPeer,
    id: 'R2',
    summary: "The peer's queue pair does not enable the operation (status 0x12 or 0x13)",
    source: 'rdma-core tests/test_atomic.py',
    evidence: 'driver code',
    faults: {
      peerDisabled: fault(
        'opcode',
        (right) => `the peer's queue pair refuses this operation: add ${rightName(right)} to its qp_access_flags`,
      ),
    },
  },
  {
    name: 'bad-receive-buffer',
    ...atPeer,
    id: 'R3',
    summary: "The peer's receive buffer has a bad key; the peer gets a local protection error",
    completion: 'rem_op_err',
    source: 'rdma-core tests/test_mr.py',
    evidence: 'driver code',
    completionEvidence: 'driver code',
    faults: {
      badReceiveBuffer: fault(
        'opcode',
        (key) => `the peer's receive buffer is not writable through key ${hex(key)}: correct its receive entry`,
      ),
    },
  },
  {
    name: 'receive-too-short',
    ...atPeer,
    id: 'R4',
    summary: "The message is longer than the peer's receive entry; the peer gets a local length error",
    completion: 'rem_inv_req_err',
    source: 'ConnectX-4 PRM, at second hand',
    evidence: 'documented',
    completionEvidence: 'inferred',
    faults: {
      receiveTooShort: fault(
        'byteCount',
        (length, room) =>
          `the message needs ${length} bytes and the peer's receive entry holds ${room}: send less or post a larger buffer`,
      ),
    },
  },
  {
    name: 'receiver-not-ready',
    ...atPeer,
    id: 'R5',
    summary: 'The peer has no receive entry, and the retries run out',
    completion: 'rnr_retry_exc_err',
    source: 'InfiniBand convention',
    evidence: 'inferred',
    completionEvidence: 'inferred',
    faults: { noReceive: fault('opcode', () => 'the peer has no receive entry for this message: post one first') },
  },
  {
    name: 'peer-unreachable',
    ...atPeer,
    id: 'R5',
    summary: 'The peer does not answer, and the retries run out',
    completion: 'retry_exc_err',
    source: 'NVIDIA/nccl#214',
    evidence: 'inferred',
    completionEvidence: 'public report',
    faults: {
      unreachable: fault('opcode', () => 'the peer does not answer: bring its queue pair to RTR, and check the path'),
      wrongLid: fault(
        'rlid',
        (lid, right) => `the destination LID is ${hex(lid)} but the peer's is ${hex(right)}: correct it`,
      ),
    },
  },
  {
    name: 'wrong-qkey',
    ...atPeer,
    id: 'V2',
    summary: "The Q_Key is not the peer's, so the datagram is dropped",
    completion: 'success',
    source: 'InfiniBand convention',
    evidence: 'inferred',
    completionEvidence: 'inferred',
    faults: {
      wrongQkey: fault(
        'qkey',
        (qkey, right) =>
          `the Q_Key is ${hex(qkey)} but the peer's is ${hex(right)}, so it drops the datagram: correct it`,
      ),
    },
  },
  {
    name: 'wrong-dc-key',
    ...atPeer,
    id: 'V2',
    summary: "The DC access key is not the target's",
    source: 'rdma-core mlx5dv.h',
    evidence: 'inferred',
    faults: {
      wrongDcKey: fault(
        'dc_key',
        (key, right) => `the DC key is ${hex(key)} but the target's is ${hex(right)}: correct it`,
      ),
    },
  },
  {
    name: 'wrong-destination',
    ...atPeer,
    id: 'X5',
    summary: "The destination queue pair, DC target or shared receive queue is not the peer's",
    source: 'rdma-core mlx5dv.h',
    evidence: 'inferred',
    faults: {
      wrongDestination: fault(
        'dqp_dct',
        (qpn, right) => `the destination is ${hex(qpn)} but the peer is ${hex(right)}: correct it`,
      ),
      wrongSrqn: fault(
        'xrc_srqn',
        (srqn, right) => `the shared receive queue is ${hex(srqn)} but the peer's is ${hex(right)}: correct it`,
      ),
    },
  },
];
