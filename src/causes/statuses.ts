/** What each status of a completion tells an engineer, whatever the vendor code. */
import { Opcode } from '../format/opcodes.js';
import type { StatusName } from '../format/statuses.js';
import type { Advice } from './explanation.js';

/** What a cause or a check needs to be possible. */
export interface Limits {
  /** The opcodes that the failed WQE may have. */
  readonly opcodes?: readonly number[];
  readonly needsEthernet?: true;
}

interface LimitedAdvice extends Omit<Advice, 'checks'> {
  readonly checks: readonly (string | (Limits & { readonly text: string }))[];
}

interface StatusAdvice extends LimitedAdvice {
  /** Where the status's own words would mislead on mlx5, which also gives it for other things. */
  readonly title?: string;
  /** Only a send queue can report it, so a log need not say which queue did. */
  readonly isSendOnly?: true;
  /** Replaces the advice when the receive queue reported the error. */
  readonly onReceive?: LimitedAdvice;
}

export const SENDS: readonly number[] = [Opcode.SEND, Opcode.SEND_IMM, Opcode.SEND_INVAL, Opcode.TSO];
export const ATOMICS: readonly number[] = [
  Opcode.ATOMIC_CS,
  Opcode.ATOMIC_FA,
  Opcode.ATOMIC_MASKED_CS,
  Opcode.ATOMIC_MASKED_FA,
];
const WITH_PAYLOAD = [...SENDS, Opcode.RDMA_WRITE, Opcode.RDMA_WRITE_IMM, Opcode.RDMA_READ];

export const COMPARE_MTUS =
  'Compare the MTUs of both ends (active_mtu in `ibv_devinfo`). If they differ, small messages pass and the first large one fails.';
const mtus = { text: COMPARE_MTUS, opcodes: WITH_PAYLOAD };

const ADVICE: Partial<Record<StatusName, StatusAdvice>> = {
  loc_len_err: {
    meaning: 'The card refused a length in the work request.',
    suspect: 'local',
    checks: [
      "Add up the data segments' byte counts (0 means 2 GiB), and compare with the port's max_msg_sz, or the MTU on UD.",
      { text: "On Ethernet, compare the inline header's length with the card's minimum.", needsEthernet: true },
    ],
    onReceive: {
      meaning: 'A message arrived that was longer than the receive buffer.',
      suspect: 'local',
      checks: [
        COMPARE_MTUS,
        'Compare the posted receive buffers with what the peer sends. UD needs 40 more bytes for the GRH.',
      ],
    },
  },
  loc_qp_op_err: {
    meaning: 'The card could not make sense of the WQE.',
    suspect: 'local',
    checks: ["Check the WQE's opcode, ds and QP number, and that its segments suit the queue's transport."],
  },
  loc_prot_err: {
    meaning: 'The card could not reach a local buffer through its lkey.',
    suspect: 'local',
    checks: [
      "Check that each lkey is still registered, in the QP's protection domain, and covers the whole buffer.",
      {
        text: 'A buffer that the card writes (READ, atomic) needs IBV_ACCESS_LOCAL_WRITE.',
        opcodes: [Opcode.RDMA_READ, ...ATOMICS],
      },
    ],
    onReceive: {
      meaning: 'The card could not write a receive buffer through its lkey.',
      suspect: 'local',
      checks: [
        "Check that the receive WQE's lkey is still registered, covers the whole buffer and has IBV_ACCESS_LOCAL_WRITE.",
        'The sender sees this as a remote operation error.',
      ],
    },
  },
  wr_flush_err: {
    meaning: 'The queue was already in the error state, so this request was not run. It is an effect, not the cause.',
    suspect: 'earlier',
    checks: [
      'Find the first completion on this QP that is not a flush, or an asynchronous event, here or at the peer.',
      'Flushes are normal when a program closes a connection with requests outstanding.',
    ],
  },
  mw_bind_err: {
    isSendOnly: true,
    title: 'memory bind error',
    meaning: 'The card refused to change a memory key (a UMR, a window bind or an invalidation).',
    suspect: 'local',
    checks: ['Check that the key exists, is free or in use as the UMR expects, and has room for the translation list.'],
  },
  bad_resp_err: {
    isSendOnly: true,
    meaning: 'The peer answered with a packet that does not fit the request.',
    suspect: 'peer',
    checks: [mtus, 'Check that both ends are connected to each other and to no one else.'],
  },
  loc_access_err: {
    meaning: "A peer's RDMA write with immediate was refused access to local memory.",
    suspect: 'local',
    checks: ['Compare the rkey, address and length that the peer was given with the region and its rights.'],
  },
  rem_inv_req_err: {
    meaning: 'The peer received the request and found it invalid.',
    suspect: 'peer',
    checks: [
      mtus,
      { text: "For a SEND, compare its length with the peer's receive buffer.", opcodes: SENDS },
      { text: "For an atomic, check the remote address's alignment.", opcodes: ATOMICS },
      "Check the peer QP's access flags and max_dest_rd_atomic.",
    ],
  },
  rem_access_err: {
    isSendOnly: true,
    meaning: 'The peer refused access to its memory.',
    suspect: 'peer',
    checks: [
      "Compare the request's rkey, remote address and length with the region that the peer registered.",
      'Check that the peer had not deregistered or invalidated it, and that the region and the QP grant the right.',
    ],
  },
  rem_op_err: {
    isSendOnly: true,
    meaning: 'The peer accepted the request and then failed to carry it out.',
    suspect: 'peer',
    checks: ["Read the peer's log: it usually holds a local protection error on a receive buffer."],
  },
  retry_exc_err: {
    isSendOnly: true,
    meaning: 'The peer never acknowledged the request.',
    suspect: 'path',
    checks: [
      'Check whether the peer process died or hit an error first; its log then holds the real cause.',
      "If no message ever got through, check the address: LID or GID index, the peer's QP number, PSNs and MTU.",
      'Otherwise check link state and error counters along the path; on RoCE, also traffic class and flow control.',
    ],
  },
  rnr_retry_exc_err: {
    isSendOnly: true,
    meaning: 'The peer had no receive posted, for longer than the sender was set to wait.',
    suspect: 'peer',
    checks: ["Post receives at the peer earlier, or raise rnr_retry (7 waits for ever) and the peer's min_rnr_timer."],
  },
  rem_abort_err: {
    title: 'operation aborted',
    meaning: 'The operation was abandoned part of the way through.',
    suspect: 'peer',
    checks: [
      "Read the peer's log for the same moment, and look for paging faults if either side uses on-demand paging.",
    ],
  },
  resp_timeout_err: {
    meaning: 'The peer did not answer in time.',
    suspect: 'path',
    checks: ['Check whether the peer process died, and then the link state and error counters along the path.'],
  },
  fatal_err: {
    meaning: 'The card or its driver failed.',
    suspect: 'local',
    checks: ["Look in dmesg for the firmware's health report, PCIe errors, or a reload of the driver."],
  },
};

/** libmlx5 reports every syndrome that it does not know as a general error. */
const GENERAL_ADVICE: StatusAdvice = {
  meaning: 'The card reported an error whose meaning is not public.',
  suspect: 'local',
  checks: ['Look in dmesg for firmware health reports and asynchronous events from the same moment.'],
};

export const adviceFor = (status: StatusName): StatusAdvice => ADVICE[status] ?? GENERAL_ADVICE;
