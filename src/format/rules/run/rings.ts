import { hex } from '../../../base/hex.js';
import { type Facts, type Rule, runRule } from '../rule.js';

const ORDER = 'store the whole WQE, then a barrier, then the record, and then ring';

/** In the order of `ibv_qp_state`. */
const EARLY_STATES = ['RESET', 'INIT', 'RTR'];

const notReady = ({ state }: Facts): string =>
  `a WQE was posted while the queue pair was in the ${EARLY_STATES[Number(state)]} state and not ready to send`;

export const ringRules: readonly Rule[] = [
  runRule({
    name: 'slot-never-written',
    severity: 'error',
    summary: 'The doorbell covers a slot of the ring that was never written',
    source: 'openucx/ucx#10900',
    evidence: 'public report',
    completion: 'loc_qp_op_err',
    completionEvidence: 'public report',
    reports: {
      'slot-never-written': () =>
        `the doorbell covers this slot, but it was never written, so a card that fetches at once finds no WQE: ${ORDER}`,
    },
  }),
  runRule({
    name: 'slot-lap-old',
    severity: 'error',
    summary: "The doorbell covers a slot that still holds the previous lap's WQE",
    source: 'openucx/ucx#10900',
    evidence: 'public report',
    reports: {
      'slot-lap-old': ({ blocks }) =>
        `the doorbell covers this slot, but it is a lap old: it still holds what was posted ${blocks} blocks ago, so a card may run that WQE twice, even an atomic: ${ORDER}`,
    },
  }),
  runRule({
    name: 'stray-doorbell',
    severity: 'error',
    summary: 'A doorbell names no queue pair on its page',
    source: 'rdma-core qp.c post_send_db',
    evidence: 'driver code',
    reports: {
      'stray-doorbell': ({ qpn, swapped }) =>
        `a doorbell names QP ${hex(Number(qpn))}, which is no queue on that page, so a card ignores it and the work never starts: write the control segment's first 8 bytes to the queue's own register${swapped ? '. Byte-swapped, it names one: keep both words big-endian' : ''}`,
    },
  }),
  runRule({
    name: 'post-not-ready',
    severity: 'error',
    summary: 'A WQE is posted to a queue pair that is not yet ready to send',
    source: 'InfiniBand specification, queue pair states; rdma-core verbs.c set_qp_operational_state',
    evidence: 'documented',
    reports: {
      'post-not-ready': (facts) => `${notReady(facts)}, so a card may never run it: move the queue pair to RTS first`,
      'post-refused-not-ready': (facts) =>
        `${notReady(facts)}. The library refused it, with an errno that does not say why: move the queue pair to RTS first`,
    },
  }),
  runRule({
    name: 'receives-overlap',
    severity: 'warning',
    summary: 'Two receives that wait in one queue have buffers that overlap in part',
    source: 'openucx/ucx#8292; linux-rdma/perftest#308',
    evidence: 'public report',
    completion: 'success',
    completionEvidence: 'public report',
    reports: {
      'receives-overlap': ({ address, length, shared }) =>
        `this receive's buffer (${length} bytes at ${hex(BigInt(address ?? 0))}) overlaps that of another posted receive by ${shared} bytes, so a long message writes over its neighbour and reports success: give each receive no more than its own slot's length`,
    },
  }),
  runRule({
    name: 'receive-record-byte-order',
    severity: 'error',
    summary: "The doorbell record's receive counter is not a big-endian 32-bit word",
    source: 'rdma-core qp.c mlx5_post_recv',
    evidence: 'driver code',
    reports: {
      'receive-record-byte-order': ({ word }) =>
        `the receive doorbell record reads ${hex(Number(word), 8)}, so the card sees no receives. The counter is in the wrong byte order: store it with htobe32`,
    },
  }),
];
