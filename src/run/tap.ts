/** Receives what the NIC sees in each process. native/nic/tap/records.h has the layout. */
import { getSystemErrorName } from 'node:util';
import * as v from 'valibot';
import { EnvironmentError } from '../base/errors.js';
import { sandbox } from '../sandbox/sandbox.js';
import { uniqueName } from './environment.js';
import { eventSchema, type NicEvent } from './events.js';
import { Mirror } from './mirror.js';
import { launcher } from './native.js';
import type { WatchedQueue } from './watched-queue.js';

const Kind = { event: 0, wqe: 1, cqe: 2 } as const;
const HEADER = { kind: 0, bodyBytes: 2, process: 4, queue: 8, counter: 12, time: 16, size: 24 } as const;
const RECORD_ALIGNMENT = 8;
const MAX_RECORD_BYTES = HEADER.size + 1024;
const QPN_BITS = 24;
const QPN_MASK = 2 ** QPN_BITS - 1;
const BUFFER_BYTES = 256 * 1024;
const BUSY_INTERVAL_MS = 1;
const IDLE_INTERVAL_MS = 16;

/** A WQE or a CQE where it lies in sandbox memory. The object is reused, and holds only during the call. */
export interface TappedEntry {
  queue: WatchedQueue;
  address: number;
  length: number;
  /** The send ring's counter at a WQE. */
  counter: number;
}

export interface TapListener {
  /** `queue` is the one that the event is about, if any. */
  onEvent(event: NicEvent, queue: WatchedQueue | undefined): void;
  onWqe(entry: TappedEntry): void;
  onCqe(entry: TappedEntry): void;
  /** All that has come so far has been passed on. */
  onPause?(): void;
}

export function bytesOf({ address, length }: TappedEntry): Uint8Array {
  return sandbox().bytes.slice(address, address + length);
}

/** By the monotonic clock, in nanoseconds. */
export function timeOf({ address }: TappedEntry): bigint {
  return sandbox().view.getBigUint64(address - HEADER.size + HEADER.time, true);
}

export class Tap {
  /** For the NIC's `tap` setting. */
  readonly name = uniqueName();
  /** Why some records were lost, if any were. */
  problem: string | undefined;
  readonly #listeners: readonly TapListener[];
  readonly #mirror = new Mirror();
  // With room at the end, since the sandbox may read all that a cut-off WQE's ds claims.
  readonly #buffer = sandbox().allocate(BUFFER_BYTES + MAX_RECORD_BYTES);
  readonly #entry = { address: 0, length: 0, counter: 0 } as TappedEntry;
  #interval = BUSY_INTERVAL_MS;
  #isOpen = true;

  constructor(listeners: readonly TapListener[]) {
    this.#listeners = listeners;
    const errno = launcher().startCollecting(this.name);
    if (errno !== 0) throw new EnvironmentError(`cannot open a Unix socket: ${getSystemErrorName(-errno)}`);
    setImmediate(this.#poll);
  }

  /** Passes on all that happened up to now, and nothing later. */
  close(): void {
    this.#isOpen = false;
    launcher().collectNothingNewer();
    while (this.#collect() > 0);
  }

  readonly #poll = (): void => {
    if (!this.#isOpen) return;
    const bytes = this.#collect();
    this.#interval = bytes > 0 ? BUSY_INTERVAL_MS : Math.min(2 * this.#interval, IDLE_INTERVAL_MS);
    if (bytes > BUFFER_BYTES - MAX_RECORD_BYTES) setImmediate(this.#poll);
    else setTimeout(this.#poll, this.#interval).unref();
  };

  #collect(): number {
    const start = this.#buffer;
    const bytes = launcher().collect(sandbox().bytes.subarray(start, start + BUFFER_BYTES));
    // Growth leaves an older view of shared memory valid.
    const { view } = sandbox();
    for (let at = start; at < start + bytes; ) {
      const length = view.getUint16(at + HEADER.bodyBytes, true);
      if (view.getUint16(at + HEADER.kind, true) === Kind.event) this.#takeEvent(view, at, length);
      else this.#takeEntry(view, at, length);
      at += HEADER.size + ((length + RECORD_ALIGNMENT - 1) & -RECORD_ALIGNMENT);
    }
    if (bytes > 0) for (const listener of this.#listeners) listener.onPause?.();
    return bytes;
  }

  #takeEntry(view: DataView, at: number, length: number): void {
    const process = view.getUint32(at + HEADER.process, true);
    const packed = view.getUint32(at + HEADER.queue, true);
    const queue = this.#mirror.queue({ process, card: packed >>> QPN_BITS, qpn: packed & QPN_MASK });
    if (!queue) {
      this.#noteDamage();
      return;
    }
    const entry = this.#entry;
    entry.queue = queue;
    entry.address = at + HEADER.size;
    entry.length = length;
    entry.counter = view.getUint32(at + HEADER.counter, true);
    const isWqe = view.getUint16(at + HEADER.kind, true) === Kind.wqe;
    for (const listener of this.#listeners) {
      if (isWqe) listener.onWqe(entry);
      else listener.onCqe(entry);
    }
  }

  #takeEvent(view: DataView, at: number, length: number): void {
    const text = Buffer.from(view.buffer, at + HEADER.size, length).toString('latin1');
    let event: NicEvent;
    try {
      event = v.parse(eventSchema, { ...JSON.parse(text), process: view.getUint32(at + HEADER.process, true) });
      this.#mirror.apply(event);
    } catch {
      this.#noteDamage();
      return;
    }
    if (event.kind === 'exit' && event.damaged) this.#noteDamage();
    const queue = event.kind === 'fault' || event.kind === 'injection' ? this.#mirror.queue(event) : undefined;
    for (const listener of this.#listeners) listener.onEvent(event, queue);
  }

  #noteDamage(): void {
    this.problem = "some of the NIC's records were damaged, perhaps by a stray write, so WQEs were missed";
  }
}
