/** Receives what the NIC sees in each process. native/nic/tap/records.h has the layout. */
import { getSystemErrorName } from 'node:util';
import * as v from 'valibot';
import { EnvironmentError } from '../base/errors.js';
import { EntryBuffer } from '../sandbox/entry-buffer.js';
import { uniqueName } from './environment.js';
import { eventSchema, type NicEvent } from './events.js';
import { Mirror } from './mirror.js';
import { launcher } from './native.js';
import type { TapListener, TappedEntry } from './tap-listener.js';

const Kind = { event: 0, wqe: 1, cqe: 2 } as const;
const HEADER = { kind: 0, bodyBytes: 2, process: 4, queue: 8, counter: 12, time: 16, site: 24, size: 32 } as const;
const RECORD_ALIGNMENT = 8;
const MAX_RECORD_BYTES = HEADER.size + 1024;
const QPN_BITS = 24;
const QPN_MASK = 2 ** QPN_BITS - 1;
const BUFFER_BYTES = 256 * 1024;
const BUSY_INTERVAL_MS = 1;
const IDLE_INTERVAL_MS = 16;

/** By the monotonic clock, in nanoseconds. */
export function timeOf({ buffer, offset }: TappedEntry): bigint {
  return buffer.view.getBigUint64(offset - HEADER.size + HEADER.time, true);
}

export class Tap {
  /** For the NIC's `tap` setting. */
  readonly name = uniqueName();
  /** Why some records were lost, if any were. */
  problem: string | undefined;
  readonly #listeners: readonly TapListener[];
  readonly #mirror = new Mirror();
  readonly #buffer = new EntryBuffer(BUFFER_BYTES);
  readonly #entry = { buffer: this.#buffer, offset: 0, length: 0, counter: 0, site: 0 } as TappedEntry;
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
    const { view } = this.#buffer;
    const bytes = launcher().collect(this.#buffer.bytes);
    for (let at = 0; at < bytes; ) {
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
    entry.offset = at + HEADER.size;
    entry.length = length;
    entry.counter = view.getUint32(at + HEADER.counter, true);
    entry.site = view.getUint32(at + HEADER.site, true);
    const isWqe = view.getUint16(at + HEADER.kind, true) === Kind.wqe;
    for (const listener of this.#listeners) {
      if (isWqe) listener.onWqe(entry);
      else listener.onCqe(entry);
    }
  }

  #takeEvent(view: DataView, at: number, length: number): void {
    const text = Buffer.from(view.buffer, view.byteOffset + at + HEADER.size, length).toString('latin1');
    let event: NicEvent;
    try {
      event = v.parse(eventSchema, { ...JSON.parse(text), process: view.getUint32(at + HEADER.process, true) });
      this.#mirror.apply(event);
    } catch {
      this.#noteDamage();
      return;
    }
    if (event.kind === 'exit' && event.damaged) this.#noteDamage();
    for (const listener of this.#listeners) listener.onEvent(event, this.#mirror);
  }

  #noteDamage(): void {
    this.problem = "some of the NIC's records were damaged, perhaps by a stray write, so WQEs were missed";
  }
}
