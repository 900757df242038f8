// What the fuzzer runs at one time: a few WQEs, and the state of the peer that they meet.
import { ALWAYS_SIGNALED } from '../../format/control.js';
import { BLOCK_BYTES, OCTOWORD_BYTES } from '../../format/field.js';
import { opcodeInfo } from '../../format/opcodes.js';
import { Fields, fieldIn } from './fields.js';

export const fuzzTransports = ['rc', 'uc', 'ud', 'xrc', 'dci', 'eth'] as const;
export type FuzzTransport = (typeof fuzzTransports)[number];

/** What the peer has posted: one large buffer, three pieces, too little, a wrong key, unwritable memory or nothing. */
export const receiveKinds = ['whole', 'split', 'short', 'badKey', 'readOnly', 'none'] as const;
export type ReceiveKind = (typeof receiveKinds)[number];

/** The peer's queue pair: connected, connected with no remote rights, or reset. */
export const peerStates = ['ready', 'noRights', 'down'] as const;
export type PeerState = (typeof peerStates)[number];

/**
 * - `raw`: posted as it is, with its index filled in.
 * - `ordinary`: libmlx5 builds the same request itself.
 * - `ring`: written into the direct ring, with its index added to the producer counter.
 */
export const postings = ['raw', 'ordinary', 'ring'] as const;
export type Posting = (typeof postings)[number];

export const MAX_STEPS = 4;

export interface Step {
  /** Its keys, addresses and queue numbers are the testbed's. */
  readonly bytes: Uint8Array;
  readonly via: Posting;
}

/** A few WQEs that are posted together to an idle queue pair, and all else that decides their fate. */
export interface FuzzCase {
  readonly transport: FuzzTransport;
  readonly steps: readonly Step[];
  readonly receive: ReceiveKind;
  readonly peer: PeerState;
  /** How many blocks before the ring's end the first WQE starts. 0 keeps the case clear of the end. */
  readonly blocksToRingEnd: number;
}

export function opcodeOf({ bytes }: Step): number {
  return fieldIn(bytes, Fields.opcode);
}

/** What the card reads of it. */
export function claimedBytes({ bytes }: Step): number {
  return fieldIn(bytes, Fields.ds) * OCTOWORD_BYTES;
}

export function blocksOf(step: Step): number {
  return Math.max(Math.ceil(claimedBytes(step) / BLOCK_BYTES), 1);
}

export function isSignaled({ bytes }: Step): boolean {
  return fieldIn(bytes, Fields.ce) >= ALWAYS_SIGNALED;
}

export function withStep(
  { transport, steps, receive, peer, blocksToRingEnd }: FuzzCase,
  position: number,
  step: Step,
): FuzzCase {
  const changed = steps.slice();
  changed[position] = step;
  return { transport, steps: changed, receive, peer, blocksToRingEnd };
}

/** Whether the server is an ordinary queue pair, which can bind windows and be given other rights. */
export function hasConnectedPeer(transport: FuzzTransport): boolean {
  return transport === 'rc' || transport === 'uc';
}

export function takesReceive(step: Step): boolean {
  return opcodeInfo[opcodeOf(step)]?.consumesReceive === true;
}
