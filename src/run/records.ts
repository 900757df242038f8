/** Reads the records in which the NIC says what it saw. native/nic/tap/records.h has the layout. */
import * as v from 'valibot';
import { EntryBuffer } from '../sandbox/entry-buffer.js';
import { eventSchema, type NicEvent } from './events.js';
import { Mirror } from './mirror.js';
import { RECEIVE_HEADERS, type ReceiveFacts, type TapListener, type TappedEntry } from './tap-listener.js';

const Kind = { event: 0, wqe: 1, cqe: 2, receive: 3 } as const;
const HEADER = { kind: 0, bodyBytes: 2, process: 4, queue: 8, counter: 12, time: 16, site: 24, receive: 28, size: 32 };
const RECORD_ALIGNMENT = 8;
const MAX_RECORD_BYTES = HEADER.size + 1024;
const NUMBER_BITS = 24;
const NUMBER_MASK = 2 ** NUMBER_BITS - 1;
const BUFFER_BYTES = 256 * 1024;

/** By the monotonic clock, in nanoseconds. */
export function timeOf({ buffer, offset }: TappedEntry): bigint {
  return buffer.view.getBigUint64(offset - HEADER.size + HEADER.time, true);
}

function receiveFactsOf(word: number): ReceiveFacts {
  return { pd: word & NUMBER_MASK, header: RECEIVE_HEADERS[(word >>> NUMBER_BITS) & 3] ?? 'data', taken: word < 0 };
}

export class RecordReader {
  /** Why some records were lost, if any were. */
  problem: string | undefined;
  readonly #mirror = new Mirror();
  readonly #buffer = new EntryBuffer(BUFFER_BYTES);
  readonly #entry = { buffer: this.#buffer, offset: 0, length: 0, counter: 0, site: 0 } as TappedEntry;

  /** `fill` puts whole records into the buffer that it is given, and returns how many bytes they take. */
  constructor(
    private readonly fill: (buffer: Uint8Array) => number,
    private readonly listeners: readonly TapListener[],
  ) {}

  /** Passes on one buffer of records, and says how full it was. */
  read(): 'empty' | 'some' | 'full' {
    const { view } = this.#buffer;
    const bytes = this.fill(this.#buffer.bytes);
    for (let at = 0; at < bytes; ) {
      const length = view.getUint16(at + HEADER.bodyBytes, true);
      if (view.getUint16(at + HEADER.kind, true) === Kind.event) this.#takeEvent(view, at, length);
      else this.#takeEntry(view, at, length);
      at += HEADER.size + ((length + RECORD_ALIGNMENT - 1) & -RECORD_ALIGNMENT);
    }
    if (bytes === 0) return 'empty';
    for (const listener of this.listeners) listener.onPause?.();
    return bytes > BUFFER_BYTES - MAX_RECORD_BYTES ? 'full' : 'some';
  }

  release(): void {
    this.#mirror.clear();
  }

  #takeEntry(view: DataView, at: number, length: number): void {
    const process = view.getUint32(at + HEADER.process, true);
    const packed = view.getUint32(at + HEADER.queue, true);
    const queue = this.#mirror.queue({ process, card: packed >>> NUMBER_BITS, qpn: packed & NUMBER_MASK });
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
    const kind = view.getUint16(at + HEADER.kind, true);
    for (const listener of this.listeners) {
      if (kind === Kind.wqe) listener.onWqe?.(entry);
      else if (kind === Kind.cqe) listener.onCqe?.(entry);
      else listener.onReceive?.(entry, receiveFactsOf(view.getInt32(at + HEADER.receive, true)));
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
    for (const listener of this.listeners) listener.onEvent(event, this.#mirror);
  }

  #noteDamage(): void {
    this.problem = "some of the NIC's records were damaged, perhaps by a stray write, so WQEs were missed";
  }
}
