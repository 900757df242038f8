/** What the scanner finds in a log, before anything is decoded or explained. */
import type { CommandFields } from '../causes/commands.js';
import type { EventFields } from '../causes/events.js';
import type { Side } from '../causes/explanation.js';
import type { Transport } from '../format/opcodes.js';
import type { CqeFields, StatusName } from '../format/statuses.js';

/** Each log format names its program, so there are more than these. */
export type Program =
  | (
      | 'mlx5_ib'
      | 'mlx5e'
      | 'libmlx5'
      | 'DPDK'
      | 'UCX'
      | 'NCCL'
      | 'Open MPI'
      | 'perftest'
      | 'DOCA GPUNetIO'
      | 'a verbs program'
    )
  | (string & {});

/** Where in the input an entry was found, and what the text around it says. */
export interface Origin {
  /** Counted from 1. Binary input has `offset` instead. */
  line?: number;
  offset?: number;
  /** The program whose words announced or reported the entry. */
  program?: Program;
  /** In a trace: the name and id of the process. */
  process?: string;
  host?: string;
  /** The host's own address on the RDMA network, by which its peers name it. */
  address?: string;
  rank?: number;
  /** As the log prints it. */
  time?: string;
  device?: string;
  peer?: string;
  /** The failed request, in the program's own words. */
  request?: string;
  /** The input ends before the bytes that the WQE claims do. */
  isCutOff?: true;
  /** What the reader had to assume or mend. */
  notes?: string[];
}

export function placeOf({ line, offset }: Origin): string {
  return line === undefined ? `byte ${offset}` : `line ${line}`;
}

/** A failure that is not a completion. */
export type Notice = ({ kind: 'event' } & EventFields) | ({ kind: 'command' } & CommandFields);

interface FoundAt {
  line: number;
  lastLine: number;
  origin: Origin;
}

export interface FoundCqe extends FoundAt {
  type: 'cqe';
  bytes: Uint8Array;
}

export interface FoundWqe extends FoundAt {
  type: 'wqe';
  bytes: Uint8Array;
  transport?: Transport | undefined;
  /** It was copied from a ring, where bytes that the poster did not write are left from earlier WQEs. */
  isFromRing?: boolean;
  /** The driver printed it as the WQE that failed: this slot, of a ring of this many blocks. */
  failedSlot?: { index: number; blocks: number } | undefined;
}

/** A whole send ring, of which a CQE may single out one WQE. */
export interface FoundRing extends FoundAt {
  type: 'ring';
  bytes: Uint8Array;
  transport?: Transport | undefined;
  /** The ring's size, which a cut-off dump does not reach. */
  blocks: number;
  lineAt(offset: number): number;
}

/** A failed completion that a log gives in words. */
export interface Report {
  fields: CqeFields;
  status?: StatusName | undefined;
  /** The queue, where the text names it but does not prove the CQE's opcode. */
  side?: Side | undefined;
}

export interface FoundReport extends FoundAt, Report {
  type: 'report';
  /** The fields come from the last row of a CQE whose other rows are missing. */
  isFromBytes?: boolean;
  /** Programs above verbs print the same words for every vendor's card. */
  isDeviceNeutral?: boolean | undefined;
  isEfa?: boolean | undefined;
  isRoutine?: boolean | undefined;
}

export interface FoundNotice extends FoundAt {
  type: 'notice';
  notice: Notice;
}

export interface FoundJson extends FoundAt {
  type: 'json';
  value: Record<string, unknown>;
}

/** What the user can say that bytes are. Nothing in the last three shows it, so they are never guessed from hex. */
export const forcedKinds = ['wqe', 'cqe', 'receive', 'srq', 'ring'] as const;
export type ForcedKind = (typeof forcedKinds)[number];

export interface FoundRaw extends FoundAt {
  type: 'raw';
  kind: Exclude<ForcedKind, 'wqe' | 'cqe'>;
  bytes: Uint8Array;
}

export const isRawKind = (kind: ForcedKind | undefined): kind is FoundRaw['kind'] =>
  kind === 'receive' || kind === 'srq' || kind === 'ring';

export type Found = FoundCqe | FoundWqe | FoundRing | FoundReport | FoundNotice | FoundJson | FoundRaw;

/** Something in the input that looks like a dump and could not be read in full. */
export interface Problem {
  /** `cut-off`: bytes are missing. `malformed`: they are not valid hex. `unrecognised`: they may not be mlx5's. */
  kind: 'cut-off' | 'malformed' | 'unrecognised';
  line: number;
  message: string;
}

/** Where the scanner puts what it finds. */
export interface Collector {
  found(item: Found): void;
  problem(problem: Problem): void;
}

/** The object without its undefined values, so that a key which the input does not reveal is left out. */
export function defined<T extends object>(object: { [Key in keyof T]: T[Key] | undefined }): T {
  const kept: Partial<T> = {};
  for (const key in object) if (object[key] !== undefined) kept[key] = object[key];
  return kept as T;
}

/** Whether both state some member, and disagree on it. */
export function contradicts(one: object, other: object): boolean {
  const theirs = other as Record<string, unknown>;
  return Object.entries(one).some(([key, value]) => value !== undefined && (theirs[key] ?? value) !== value);
}
