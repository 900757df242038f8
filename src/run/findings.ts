/** The findings of a run. The judge makes one stream of them, for the terminal, reports, traces and tests alike. */
import { hex } from '../base/hex.js';
import type { Entry } from '../wqe/entry.js';
import type { Finding } from '../wqe/findings.js';

export interface Place {
  /** The process's number in the run, from 1. Unlike a pid, it is never used twice. */
  readonly process: number;
  readonly pid: number;
  readonly program: string;
  readonly device?: string;
  readonly qpn?: number;
  /** The ring's counter at the WQE. */
  readonly index?: number;
}

/** A key's life. The two sites are numbers of stacks in `process`, which for a remote key is the peer. */
export interface KeyHistory {
  readonly key: number;
  readonly process: number;
  readonly isDeregistered: boolean;
  readonly registered?: number;
  readonly deregistered?: number;
}

/** One occurrence of a finding. */
export interface RunFinding extends Finding, Place {
  /** Occurrences with the same fold are repeats of one mistake. */
  readonly fold: string;
  /** The number of the stack in `process` that posted the WQE or made the call, under `--where`. */
  readonly site?: number;
  /** The key that the finding is about. */
  readonly keyHistory?: KeyHistory;
  /** The WQE, when the fault is in its bytes. Its findings share this object. */
  readonly entry?: Entry;
}

/** Worth telling, but perhaps no mistake: a failed completion, or an injected fault. */
export interface Remark extends Place {
  readonly fold: string;
  readonly message: string;
  /** Said only of the first occurrence. */
  readonly detail?: string;
}

export interface FindingListener {
  /**
   * Gets every occurrence. Wording a WQE's findings is slow, so in a live run the repeats from one process and site
   * have their own place, but the message and entry of the first.
   */
  onFinding(finding: RunFinding): void;
  onRemark?(remark: Remark): void;
}

export interface RunCounts {
  /** Send WQEs that were checked. */
  wqes: number;
  /** EFA's entries, for which there are no rules. */
  unchecked: number;
  processes: number;
}

export function describeProcess({ program, pid }: Place): string {
  return `${program} (pid ${pid})`;
}

export function describePlace(place: Place): string {
  const { device, qpn, index } = place;
  const parts = [
    describeProcess(place),
    device,
    qpn !== undefined && `QP ${hex(qpn)}`,
    index !== undefined && `index ${index}`,
  ];
  return parts.filter(Boolean).join(', ');
}
