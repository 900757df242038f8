import type { Resource } from './resource.js';

// In the order of enum ibv_event_type.
const EVENT_TYPES = [
  'cq_err',
  'qp_fatal',
  'qp_req_err',
  'qp_access_err',
  'comm_est',
  'sq_drained',
  'path_mig',
  'path_mig_err',
  'device_fatal',
  'port_active',
  'port_err',
  'lid_change',
  'pkey_change',
  'sm_change',
  'srq_err',
  'srq_limit_reached',
  'qp_last_wqe_reached',
  'client_reregister',
  'gid_change',
  'wq_fatal',
  'device_speed_change',
] as const;

export interface AsyncEvent {
  /** The `IBV_EVENT_` name in lower case. */
  readonly type: (typeof EVENT_TYPES)[number] | `unknown_${number}`;
  /** The queue pair, completion queue or shared receive queue that the event is about. */
  readonly subject?: Resource;
  /** Set instead of `subject` on the events of a port. */
  readonly port?: number;
}

export function eventType(code: number): AsyncEvent['type'] {
  return EVENT_TYPES[code] ?? `unknown_${code}`;
}
