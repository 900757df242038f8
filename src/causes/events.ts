/** Asynchronous events: what ibv_get_async_event(3) says of each, and what to check. */
import { type Advice, type Cause, describeSuspect, type Explanation, type Hosts } from './explanation.js';
import { COMPARE_MTUS } from './statuses.js';

interface EventInfo extends Advice {
  /** As `ibv_event_type_str` gives them. */
  readonly words: string;
  /** A healthy job gets it too. */
  readonly isRoutine?: true;
  readonly causes?: readonly Cause[];
}

const routine = (words: string, meaning: string, ...checks: string[]): EventInfo => ({
  words,
  meaning,
  suspect: 'local',
  checks,
  isRoutine: true,
});
const failure = (words: string, meaning: string, ...checks: string[]): EventInfo => ({
  words,
  meaning,
  suspect: 'local',
  checks,
});
const READ_DMESG = 'Look in dmesg for the same moment: the kernel prints the queue and its syndrome.';
const ADDRESS_CHANGED = 'If errors follow, connect again: queue pairs keep the address that they were connected with.';

// In the order of enum ibv_event_type.
export const events = {
  cq_err: failure(
    'CQ error',
    'A completion queue failed, and so did every queue pair that uses it. Most often it overran.',
    'Make the CQ as large as all the send and receive queues that share it, or poll it sooner.',
  ),
  qp_fatal: failure(
    'local work queue catastrophic error',
    'A queue pair failed in a way that no completion can report, and is now in the error state.',
    'Look for a CQ error just before it, and for a ring or doorbell record that was freed or overwritten.',
    READ_DMESG,
  ),
  qp_req_err: {
    ...failure(
      'invalid request local work queue error',
      'A request from the peer was invalid, so this queue pair is now in the error state.',
      COMPARE_MTUS,
      "Check the QP's access flags and max_dest_rd_atomic, and the alignment of the peer's atomics.",
    ),
    suspect: 'peer',
  },
  qp_access_err: {
    ...failure(
      'local access violation work queue error',
      'This queue pair refused a request from its peer, for its key, range or length, and is now in the error state.',
      COMPARE_MTUS,
      "Compare the rkey, address and length that the peer uses with this host's regions, and look for an early deregistration.",
    ),
    suspect: 'peer',
    causes: [
      {
        text: "the hosts' MTUs differed",
        certainty: 'tested',
        match: 'partial',
        source: 'https://github.com/NVIDIA/nccl/issues/1524',
      },
    ],
  },
  comm_est: routine('communication established', 'A first packet reached a queue pair that is ready to receive.'),
  sq_drained: routine('send queue drained', 'A queue pair that was told to drain has no send in progress.'),
  path_mig: routine('path migrated', 'A connection moved to its alternate path.'),
  path_mig_err: failure(
    'path migration request error',
    'A connection could not move to its alternate path.',
    'Compare the alternate paths of both ends.',
  ),
  device_fatal: failure(
    'local catastrophic error',
    'The card failed or was reset, and all that was created on it is lost.',
    "Look in dmesg for the firmware's health report, PCIe errors, or a reload of the driver.",
  ),
  port_active: routine(
    'port active',
    'The link came up.',
    'In the middle of a job, this means that it was down before.',
  ),
  port_err: failure(
    'port error',
    'The link went down.',
    'Check the cable, the transceiver and the switch port, and look in dmesg for "Link down".',
  ),
  lid_change: routine('LID change', 'The subnet manager gave the port another LID.', ADDRESS_CHANGED),
  pkey_change: routine('P_Key change', "The port's table of partitions changed.", ADDRESS_CHANGED),
  sm_change: routine('SM change', 'Another subnet manager took over.'),
  srq_err: failure(
    'SRQ catastrophic error',
    'A shared receive queue failed, and so did the queue pairs that use it.',
    READ_DMESG,
  ),
  srq_limit_reached: routine(
    'SRQ limit reached',
    'A shared receive queue has fewer receives than the limit that was set.',
  ),
  qp_last_wqe_reached: routine(
    'last WQE reached',
    'A queue pair in the error state will take no more from its shared receive queue.',
  ),
  client_reregister: routine(
    'client reregistration',
    'The subnet manager asked for registrations again, as it does when it restarts.',
  ),
  gid_change: routine(
    'GID table change',
    "The port's GIDs changed, as they do on RoCE when an IP address does.",
    ADDRESS_CHANGED,
  ),
  wq_fatal: failure('WQ fatal', 'A work queue failed, and is now in the error state.', READ_DMESG),
  device_speed_change: routine('Device link speed change', "The speed of the card's links changed."),
} satisfies Record<string, EventInfo>;

/** The `IBV_EVENT_` name in lower case. */
export type EventName = keyof typeof events;

/** By their numbers. */
export const eventNames = Object.keys(events) as EventName[];

export interface EventFields {
  event: EventName;
  qpn?: number | undefined;
  port?: number | undefined;
  /** The kernel's line about a CQ has these two. */
  cqn?: number | undefined;
  syndrome?: number | undefined;
}

/** MLX5_CQ_ERROR_SYNDROME_ in Linux's mlx5_ifc.h. */
const CQ_SYNDROMES: Partial<Record<number, Partial<Advice>>> = {
  1: { meaning: 'A completion queue overran: a completion found it full. Every queue pair that uses it fails too.' },
  2: {
    meaning: "The card could not write to a completion queue's memory.",
    checks: ["Check that the CQ's buffer was not freed or unmapped, and look for IOMMU faults in dmesg."],
  },
};

export function explainEvent({ event, syndrome = 0 }: EventFields, hosts: Hosts): Explanation {
  const { words, meaning, suspect, checks, causes = [] }: EventInfo = { ...events[event], ...CQ_SYNDROMES[syndrome] };
  const lookAt = describeSuspect(suspect, hosts).replace(/, and what (.*) asked of it/, ', and what it asked of $1');
  return { status: words, verbsStatus: `IBV_EVENT_${event.toUpperCase()}`, meaning, suspect, lookAt, causes, checks };
}

export const isRoutineEvent = (event: EventName): boolean => 'isRoutine' in events[event];
