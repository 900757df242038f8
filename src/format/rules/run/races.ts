import { hex } from '../../../base/hex.js';
import { type Facts, type Rule, runRule } from '../rule.js';

const at = (value: Facts[string]): string => hex(BigInt(value ?? 0));

function bufferOf({ address, length }: Facts): string {
  return address === undefined ? 'a buffer' : `the buffer (${length} bytes at ${at(address)})`;
}

function waitAdvice({ signaled }: Facts): string {
  return signaled ? 'poll its completion first' : 'it is not signalled, so first poll the completion of a later WQE';
}

function earlierOf({ earlier, earlierIndex, earlierQpn }: Facts): string {
  return `the ${earlier} at index ${earlierIndex}${earlierQpn === undefined ? '' : ` of QP ${at(earlierQpn)}`}`;
}

function orderAdvice({ earlierQpn }: Facts, fence: string): string {
  if (earlierQpn !== undefined) return 'no fence orders two queue pairs, so poll that completion first';
  return `there is no fence between them, so set ${fence}, or poll that completion first`;
}

const UNSEEN = 'before the program had seen a completion that covers it';
const AFTER_REPLY =
  'The program had heard from the peer since, but that is no completion: if an acknowledgement is lost, the card';

const sourceChanged = (facts: Facts): string =>
  `${bufferOf(facts)} that this ${facts.operation} sends was changed ${UNSEEN}`;
const slotChanged = ({ operation }: Facts): string => `the ring slot of this ${operation} was changed ${UNSEEN}`;
const slotReused = ({ operation }: Facts): string =>
  `the ring slot of this ${operation} was overwritten by the next lap's WQE ${UNSEEN}`;
const keyDeregistered = ({ key, operation }: Facts): string =>
  `key ${at(key)} was deregistered while this ${operation}, which uses it, was in flight`;
const bufferUnmapped = (facts: Facts): string =>
  `${bufferOf(facts)} was unmapped or freed while this ${facts.operation}, which uses it, was in flight`;

function remoteKeyLost({ rkey, peerQpn, operation, unmapped }: Facts): string {
  const loss = unmapped ? `the memory of key ${at(rkey)} was unmapped` : `key ${at(rkey)} was deregistered`;
  return `${loss} at the peer (QP ${at(peerQpn)}) while this ${operation} to it was in flight, and nothing had told the peer that it was over`;
}

function receiveKeyLost({ key, unmapped }: Facts): string {
  const loss = unmapped ? 'its buffer was unmapped' : `its key ${at(key)} was deregistered`;
  return `a message was in flight to this receive when ${loss}, and the program polled the completion only afterwards`;
}

export const raceRules: readonly Rule[] = [
  runRule({
    name: 'source-not-delivered',
    severity: 'error',
    summary: 'A WQE with no fence sends what an earlier READ, atomic or copy has yet to deliver',
    source: 'InfiniBand specification, work request ordering; mlx5dv_wr_post(3); openucx/ucx#11622',
    evidence: 'documented',
    completion: 'success',
    completionEvidence: 'documented',
    reports: {
      'source-not-delivered': (facts) =>
        `this ${facts.operation} reads ${bufferOf(facts)} that ${earlierOf(facts)} has yet to fill, so a card may send the old bytes: ${orderAdvice(facts, 'IBV_SEND_FENCE (0x80; the small fence does not wait for a READ or an atomic)')}`,
    },
  }),
  runRule({
    name: 'key-behind-umr',
    severity: 'error',
    summary: 'A WQE with no fence uses a key whose UMR is in flight',
    source: 'rdma-core qp.c, which fences the WQE behind each UMR',
    evidence: 'driver code',
    reports: {
      'key-behind-umr': (facts) =>
        `this ${facts.operation} uses key ${at(facts.key)}, which ${earlierOf(facts)} may still be changing: ${orderAdvice(facts, 'the small fence (0x20), which libmlx5 does not add to raw WQEs')}`,
    },
  }),
  runRule({
    name: 'source-changed',
    severity: 'error',
    summary: 'A source buffer is changed before the completion that covers its WQE has been seen',
    source: 'ibv_post_send(3); kvcache-ai/Mooncake#1567',
    evidence: 'documented',
    completion: 'success',
    completionEvidence: 'documented',
    reports: {
      'source-changed': (facts) =>
        `${sourceChanged(facts)}. A card may read it at any time until then, and so send the new bytes: ${waitAdvice(facts)}, or use a buffer for each message in flight, or send it inline`,
    },
  }),
  runRule({
    name: 'counter-changed',
    severity: 'warning',
    summary: 'A word that is written again and again to one place is changed while an earlier WRITE of it is in flight',
    source: 'ibv_post_send(3)',
    evidence: 'documented',
    completion: 'success',
    completionEvidence: 'documented',
    reports: {
      'counter-changed': () =>
        `the word that this WRITE sends was changed ${UNSEEN}, so a card may send the new value early. That is harmless only in a counter whose newest value will do: send it inline`,
    },
  }),
  runRule({
    name: 'slot-changed',
    severity: 'error',
    summary: "A WQE's slot in the ring is changed or reused before the completion that covers it has been seen",
    source: 'rdma-core qp.c mlx5_wq_overflow; DPDK commit f04f1d5156',
    evidence: 'driver code',
    reports: {
      'slot-changed': (facts) =>
        `${slotChanged(facts)}. A card may fetch it at any time until then: finish a WQE before its doorbell, and leave it alone afterwards`,
      'slot-reused': (facts) =>
        `${slotReused(facts)}. A card may fetch it at any time until then: count room in 64-byte blocks, from the last CQE's counter`,
    },
  }),
  runRule({
    name: 'key-in-flight',
    severity: 'error',
    summary: 'A key is deregistered, or its memory unmapped, under a WQE that is in flight',
    source: 'ibv_post_send(3); spdk/spdk#1387',
    evidence: 'public report',
    reports: {
      'key-deregistered': (facts) =>
        `${keyDeregistered(facts)}. A card looks the key up for each packet, and fails the WQE: ${waitAdvice(facts)}, or destroy the queue pair first`,
      'buffer-unmapped': (facts) =>
        `${bufferUnmapped(facts)}. A card goes on using the old pages: ${waitAdvice(facts)}, and then deregister the key`,
      'receive-key-lost': (facts) =>
        `${receiveKeyLost(facts)}. A card looks the key up when the message comes: poll the completion first`,
      'remote-key-lost': (facts) =>
        `${remoteKeyLost(facts)}. A card looks the key up for each packet: poll the completion before the target lets go`,
    },
  }),
  runRule({
    name: 'peer-key-in-flight',
    severity: 'warning',
    summary: 'A target deregisters a key, or unmaps its memory, under the WQE of another process or thread',
    source: 'spdk/spdk#1387; kvcache-ai/Mooncake#2895',
    evidence: 'public report',
    reports: {
      'receive-key-lost-to-peer': (facts) =>
        `${receiveKeyLost(facts)}. Unless the sender had said that its SEND was complete, a card may fail both: poll the completion first`,
      'peer-key-lost': (facts) =>
        `${remoteKeyLost(facts)}. Unless the peer saw the data arrive in its memory, a card may fail with a remote access error: poll the completion, and then tell the peer`,
    },
  }),
  runRule({
    name: 'reply-taken-for-completion',
    severity: 'warning',
    summary: "A WQE's buffer, key or slot is given up after a reply from the peer, but before its completion",
    source: 'Linux commits b4b591c87f2b (nvme-rdma) and 433dc0efd1e0 (iSER)',
    evidence: 'public report',
    reports: {
      'source-changed-after-reply': (facts) =>
        `${sourceChanged(facts)}. ${AFTER_REPLY} reads the buffer again; ${waitAdvice(facts)}`,
      'slot-changed-after-reply': (facts) =>
        `${slotChanged(facts)}. ${AFTER_REPLY} fetches the WQE again; ${waitAdvice(facts)}`,
      'slot-reused-after-reply': (facts) =>
        `${slotReused(facts)}. ${AFTER_REPLY} fetches the WQE again; ${waitAdvice(facts)}`,
      'key-deregistered-after-reply': (facts) =>
        `${keyDeregistered(facts)}. ${AFTER_REPLY} needs the key again, and fails; ${waitAdvice(facts)}`,
      'buffer-unmapped-after-reply': (facts) =>
        `${bufferUnmapped(facts)}. ${AFTER_REPLY} reads the buffer again; ${waitAdvice(facts)}`,
    },
  }),
  runRule({
    name: 'stale-registration',
    severity: 'error',
    summary: 'A key is used for memory that has been unmapped since the key was registered',
    source: 'ibv_reg_mr(3); ofi-cray/libfabric-cray#1350',
    evidence: 'public report',
    completion: 'success',
    completionEvidence: 'public report',
    reports: {
      'stale-registration': ({ key, address, operation }) =>
        `this ${operation} uses key ${at(key)} for ${at(address)}, but the pages there were unmapped after the key was registered. A card still holds the old pages, whatever is mapped there now, and reports success: deregister a key when its memory is freed, and register the new memory`,
    },
  }),
  runRule({
    name: 'deregistered-key',
    severity: 'error',
    summary: 'A WQE names a key that has been deregistered',
    source: 'rdma-core tests/test_mr.py',
    evidence: 'driver code',
    reports: {
      'deregistered-lkey': ({ key }) =>
        `key ${at(key)} was deregistered before the card used it: keep a region until the WQEs that name it have completed`,
      'deregistered-rkey': ({ key }) =>
        `the peer has deregistered key ${at(key)}: it must keep a region until the last access to it has completed, and hand out the new key if it registers the memory again`,
    },
  }),
];
