import { type Rule, runRule } from '../rule.js';

export const queueRules: readonly Rule[] = [
  runRule({
    name: 'missing-doorbell',
    severity: 'error',
    summary: 'The doorbell record moved on, but the doorbell was never rung',
    source: 'rdma-core qp.c post_send_db',
    evidence: 'driver code',
    reports: {
      'record-without-doorbell': ({ counter }) =>
        `the doorbell record holds ${counter}, but nothing was written to the queue's doorbell page: write the control segment's first 8 bytes there`,
      'doorbell-before-record': ({ counter }) =>
        `the doorbell was rung before the doorbell record held ${counter}, and never after: write the record first`,
    },
  }),
  runRule({
    name: 'receive-ring-overrun',
    severity: 'error',
    summary: 'The doorbell record claims more receives than the ring holds',
    source: 'rdma-core qp.c mlx5_wq_overflow',
    evidence: 'driver code',
    reports: {
      'receive-ring-overrun': () =>
        "the doorbell record's receive word claims more entries than the receive ring holds: post no more than its size, and keep the send counter at byte 4",
    },
  }),
  runRule({
    name: 'cq-overrun',
    severity: 'error',
    summary: 'A completion found its queue full',
    source: 'ibv_poll_cq(3)',
    evidence: 'documented',
    reports: {
      'cq-overrun': () =>
        "a completion found its queue full, and was lost: poll sooner, store the consumer counter in the CQ's doorbell record, or create a larger CQ",
    },
  }),
  runRule({
    name: 'not-modelled',
    severity: 'warning',
    summary: 'The software NIC failed a WQE or a firmware command only because it does not model it',
    source: 'a limit of the software NIC, not of a card',
    evidence: 'unknown',
    reports: {
      'not-modelled': () => 'the software NIC failed a WQE that it does not model; a card may run it',
      'devx-not-modelled': ({ what }) => `${what} is not modelled by the software NIC; a card may accept it`,
    },
  }),
];
