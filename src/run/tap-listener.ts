/** What those who listen to the tap are given. */
import type { EntryBuffer } from '../sandbox/entry-buffer.js';
import type { NicEvent } from './events.js';
import type { Mirror } from './mirror.js';
import type { WatchedQueue } from './watched-queue.js';

/** A WQE or a CQE where it lies in sandbox memory. The object is reused, and holds only during the call. */
export interface TappedEntry {
  queue: WatchedQueue;
  readonly buffer: EntryBuffer;
  offset: number;
  length: number;
  /** The ring's counter at a WQE. */
  counter: number;
  /** The number of the stack that posted a WQE, or 0. */
  site: number;
}

/** The types of segment that a receive WQE may start with, in the order of ReceiveEntry::Header in the NIC. */
export const RECEIVE_HEADERS = ['data', 'receiveSignature', 'srqNext'] as const;

export interface ReceiveFacts {
  /** The protection domain of the queue that holds it. */
  readonly pd: number;
  readonly header: (typeof RECEIVE_HEADERS)[number];
  /** It is shown for a second time, because a message has found its key unusable. */
  readonly taken?: boolean;
}

export interface TapListener {
  /** `mirror` has already taken the event in. */
  onEvent(event: NicEvent, mirror: Mirror): void;
  onWqe?(entry: TappedEntry): void;
  onReceive?(entry: TappedEntry, facts: ReceiveFacts): void;
  onCqe?(entry: TappedEntry): void;
  /** All that has come so far has been passed on. */
  onPause?(): void;
}

export function bytesOf({ buffer, offset, length }: TappedEntry): Uint8Array {
  return buffer.bytes.slice(offset, offset + length);
}
