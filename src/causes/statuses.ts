/** Where to look for the fault: the machine that got the completion, its peer, the path between, or further up the log. */
export type Suspect = 'local' | 'peer' | 'path' | 'earlier';

export interface Advice {
  readonly meaning: string;
  readonly suspect: Suspect;
  readonly checks: readonly string[];
}

/** A CQE syndrome, the `ibv_wc_status` that libmlx5 turns it into, and what it tells an engineer. */
export interface SyndromeInfo extends Advice {
  readonly syndrome: number;
  readonly verbsStatus: number;
  readonly verbsName: string;
  readonly words: string;
  /** Only a send queue can report it, so a log need not say which queue did. */
  readonly isSendOnly?: true;
  /** Replaces the advice when the receive queue reported the error. */
  readonly onReceive?: Advice;
}

export const FLUSH_SYNDROME = 0x05;

export const syndromes: readonly SyndromeInfo[] = [
  {
    syndrome: 0x01,
    verbsStatus: 1,
    verbsName: 'IBV_WC_LOC_LEN_ERR',
    words: 'local length error',
    meaning: 'The card refused a length in the work request.',
    suspect: 'local',
    checks: [
      "Add up the data segments' byte counts (0 means 2 GiB), and compare with the largest message, or the MTU on UD.",
      "On Ethernet, compare the inline header's length with the card's minimum.",
    ],
    onReceive: {
      meaning: 'A message arrived that was longer than the receive buffer.',
      suspect: 'local',
      checks: ['Compare the posted receive buffers with what the peer sends. UD needs 40 more bytes for the GRH.'],
    },
  },
  {
    syndrome: 0x02,
    verbsStatus: 2,
    verbsName: 'IBV_WC_LOC_QP_OP_ERR',
    words: 'local QP operation error',
    meaning: 'The card could not make sense of the WQE.',
    suspect: 'local',
    checks: ["Check the WQE's opcode, ds and QP number, and that its segments suit the queue's transport."],
  },
  {
    syndrome: 0x04,
    verbsStatus: 4,
    verbsName: 'IBV_WC_LOC_PROT_ERR',
    words: 'local protection error',
    meaning: 'The card could not reach a local buffer through its lkey.',
    suspect: 'local',
    checks: [
      "Check that each lkey is still registered, in the QP's protection domain, and covers the whole buffer.",
      'A buffer that the card writes (READ, atomic) needs IBV_ACCESS_LOCAL_WRITE.',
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
  {
    syndrome: FLUSH_SYNDROME,
    verbsStatus: 5,
    verbsName: 'IBV_WC_WR_FLUSH_ERR',
    words: 'work request flushed',
    meaning: 'The queue was already in the error state, so this request was not run. It is an effect, not the cause.',
    suspect: 'earlier',
    checks: [
      'Find the first completion on this QP that is not a flush, or an asynchronous event, here or at the peer.',
      'Flushes are normal when a program closes a connection with requests outstanding.',
    ],
  },
  {
    syndrome: 0x06,
    verbsStatus: 6,
    verbsName: 'IBV_WC_MW_BIND_ERR',
    isSendOnly: true,
    words: 'memory bind error',
    meaning: 'The card refused to change a memory key (a UMR, a window bind or an invalidation).',
    suspect: 'local',
    checks: ['Check that the key exists, is free or in use as the UMR expects, and has room for the translation list.'],
  },
  {
    syndrome: 0x10,
    verbsStatus: 7,
    verbsName: 'IBV_WC_BAD_RESP_ERR',
    isSendOnly: true,
    words: 'bad response',
    meaning: 'The peer answered with a packet that does not fit the request.',
    suspect: 'peer',
    checks: ['Check that both ends agree on the path MTU, and are connected to each other and to no one else.'],
  },
  {
    syndrome: 0x11,
    verbsStatus: 8,
    verbsName: 'IBV_WC_LOC_ACCESS_ERR',
    words: 'local access error',
    meaning: "A peer's RDMA write with immediate was refused access to local memory.",
    suspect: 'local',
    checks: ['Compare the rkey, address and length that the peer was given with the region and its rights.'],
  },
  {
    syndrome: 0x12,
    verbsStatus: 9,
    verbsName: 'IBV_WC_REM_INV_REQ_ERR',
    words: 'remote invalid request',
    meaning: 'The peer received the request and found it invalid.',
    suspect: 'peer',
    checks: [
      "For a SEND, compare its length with the peer's receive buffer.",
      "For an atomic, check the remote address's alignment.",
      "Check the peer QP's access flags and max_dest_rd_atomic.",
    ],
  },
  {
    syndrome: 0x13,
    verbsStatus: 10,
    verbsName: 'IBV_WC_REM_ACCESS_ERR',
    isSendOnly: true,
    words: 'remote access error',
    meaning: 'The peer refused access to its memory.',
    suspect: 'peer',
    checks: [
      "Compare the request's rkey, remote address and length with the region that the peer registered.",
      'Check that the peer had not deregistered or invalidated it, and that the region and the QP grant the right.',
    ],
  },
  {
    syndrome: 0x14,
    verbsStatus: 11,
    verbsName: 'IBV_WC_REM_OP_ERR',
    isSendOnly: true,
    words: 'remote operation error',
    meaning: 'The peer accepted the request and then failed to carry it out.',
    suspect: 'peer',
    checks: ["Read the peer's log: it usually holds a local protection error on a receive buffer."],
  },
  {
    syndrome: 0x15,
    verbsStatus: 12,
    verbsName: 'IBV_WC_RETRY_EXC_ERR',
    isSendOnly: true,
    words: 'transport retries exceeded',
    meaning: 'The peer never acknowledged the request.',
    suspect: 'path',
    checks: [
      'Check whether the peer process died or hit an error first; its log then holds the real cause.',
      "If no message ever got through, check the address: LID or GID index, the peer's QP number, PSNs and MTU.",
      'Otherwise check link state and error counters along the path; on RoCE, also traffic class and flow control.',
    ],
  },
  {
    syndrome: 0x16,
    verbsStatus: 13,
    verbsName: 'IBV_WC_RNR_RETRY_EXC_ERR',
    isSendOnly: true,
    words: 'receiver-not-ready retries exceeded',
    meaning: 'The peer had no receive posted, for longer than the sender was set to wait.',
    suspect: 'peer',
    checks: ["Post receives at the peer earlier, or raise rnr_retry (7 waits for ever) and the peer's min_rnr_timer."],
  },
  {
    syndrome: 0x22,
    verbsStatus: 16,
    verbsName: 'IBV_WC_REM_ABORT_ERR',
    words: 'operation aborted',
    meaning: 'The operation was abandoned part of the way through.',
    suspect: 'peer',
    checks: [
      "Read the peer's log for the same moment, and look for paging faults if either side uses on-demand paging.",
    ],
  },
];

/** libmlx5 reports every other syndrome as this. */
export const generalError: Omit<SyndromeInfo, 'syndrome'> = {
  verbsStatus: 21,
  verbsName: 'IBV_WC_GENERAL_ERR',
  words: 'general error',
  meaning: 'The card reported an error whose meaning is not public.',
  suspect: 'local',
  checks: ['Look in dmesg for firmware health reports and asynchronous events from the same moment.'],
};

/** A verbs status is not a syndrome: the two agree only up to 6. */
export function syndromeOfStatus(verbsStatus: number): number | undefined {
  return syndromes.find((info) => info.verbsStatus === verbsStatus)?.syndrome;
}
