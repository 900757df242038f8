import { ARENA_BYTES, ARENA_START, pristine, testbedKeys } from '../cases/testbed.js';
import { Gap } from './gaps.js';
import { KeyMap } from './key-map.js';

/** Longer ones take an indirect key that goes round and round the arena. */
const MAX_MESSAGE_BYTES = 1 << 16;
const PRISTINE = ARENA_BYTES + MAX_MESSAGE_BYTES;

/** How a WQE touches memory. A responder works in the order of posting; the requester's own accesses need a fence. */
export type AccessKind = 'local' | 'remote' | 'undefinedWrite';

interface Touch {
  readonly start: number;
  readonly end: number;
  readonly writes: boolean;
  readonly kind: AccessKind;
  readonly step: number;
}

const writable = testbedKeys.filter(({ kind, access }) => kind === 'region' && access.includes('localWrite'));

/** What the arena should hold after a case. Data moves through a message: `take` gathers it and `put` scatters it. */
export class MemoryModel {
  readonly keys = new KeyMap();
  /** The arena, the message, and the arena as it starts. One array makes every copy a `copyWithin`. */
  readonly #bytes = new Uint8Array(PRISTINE + ARENA_BYTES);
  readonly expected: Uint8Array = this.#bytes.subarray(0, ARENA_BYTES);
  /** The start of the message, for atomics. */
  readonly word = new DataView(this.#bytes.buffer, ARENA_BYTES);
  length = 0;
  /** Set when nobody can say what the arena will hold. */
  gap: Gap | undefined;
  /** Pairs of offset and length whose bytes may be anything. */
  #undefinedRanges: number[] = [];
  #touches: Touch[] = [];
  #position = 0;
  #step = 0;
  #isFenced = false;

  constructor() {
    this.#bytes.set(pristine);
    this.#bytes.set(pristine, PRISTINE);
  }

  restart(): void {
    for (const { start, end, writes } of this.#touches)
      if (writes) this.#bytes.copyWithin(start, PRISTINE + start, PRISTINE + end);
    this.keys.restart();
    this.#touches = [];
    this.#undefinedRanges = [];
    this.gap = undefined;
  }

  /** `isFenced`: it waits for earlier reads, atomics and copies. */
  beginStep(isFenced: boolean): void {
    this.#step++;
    this.#isFenced = isFenced;
    this.length = this.#position = 0;
  }

  get message(): Uint8Array {
    return this.#bytes.slice(ARENA_BYTES, ARENA_BYTES + this.length);
  }

  takeInline(source: Uint8Array, start: number, length: number): void {
    if (!this.#hasRoom(length)) return;
    for (let at = 0; at < length; at++) this.#bytes[ARENA_BYTES + this.length++] = source[start + at] as number;
  }

  take(key: number, address: number, length: number, kind: AccessKind): void {
    if (!this.#hasRoom(length)) return;
    const spans = this.#reach(key, address, length, false, kind);
    for (let at = 0, to = ARENA_BYTES + this.length; at < spans.length; to += spans[at + 1] as number, at += 2) {
      this.#bytes.copyWithin(to, spans[at] as number, (spans[at] as number) + (spans[at + 1] as number));
    }
    this.length += length;
  }

  /** Writes as much of the rest of the message as fits in `room`. */
  put(key: number, address: number, room: number, kind: AccessKind): void {
    const spans = this.#reach(key, address, Math.min(room, this.length - this.#position), true, kind);
    for (let at = 0; at < spans.length; at += 2) {
      const from = ARENA_BYTES + this.#position;
      this.#position += spans[at + 1] as number;
      this.#bytes.copyWithin(spans[at] as number, from, ARENA_BYTES + this.#position);
    }
  }

  /** An atomic's write to the word that it has just read, which is no race. */
  putBack(key: number, address: number): void {
    this.#touches = this.#touches.filter(({ step }) => step !== this.#step);
    this.put(key, address, this.length, 'remote');
    this.#position = 0;
  }

  /** The card writes bytes of its own here, such as a GRH, so whatever reads them is not modelled. */
  writeUndefined(key: number, address: number, length: number): void {
    this.#undefinedRanges.push(...this.#reach(key, address, length, true, 'undefinedWrite'));
  }

  /** Only makes sure that a range leads somewhere. */
  follow(key: number, address: number, length: number, writes: boolean): void {
    if (!this.#hasRoom(length)) return;
    if (this.keys.resolve(key, address, length, writes, []) === 'unknown') this.gap ??= Gap.unfollowedKey;
  }

  /** Accepts any bytes in a range, if its key leads anywhere. */
  markUndefined(key: number, address: number, length: number): void {
    if (length > 0 && length <= MAX_MESSAGE_BYTES) this.keys.resolve(key, address, length, true, this.#undefinedRanges);
  }

  /** Leaves only the guards and the read-only memory to check. */
  markAllUndefined(): void {
    for (const { address, length } of writable) this.#undefinedRanges.push(address - ARENA_START, length);
  }

  /** The offset of the first byte that is wrong, or -1. Changes `actual` where any bytes are accepted. */
  firstDifference(actual: Buffer): number {
    for (let at = 0; at < this.#undefinedRanges.length; at += 2) {
      const start = this.#undefinedRanges[at] as number;
      actual.set(this.expected.subarray(start, start + (this.#undefinedRanges[at + 1] as number)), start);
    }
    return actual.equals(this.expected) ? -1 : actual.findIndex((byte, offset) => byte !== this.expected[offset]);
  }

  get hasWrites(): boolean {
    return this.#touches.some(({ writes }) => writes);
  }

  #hasRoom(length: number): boolean {
    if (this.length + length > MAX_MESSAGE_BYTES) this.gap ??= Gap.hugeMessage;
    return this.length + length <= MAX_MESSAGE_BYTES;
  }

  /** A range that a region refuses moves nothing: the validator should have seen it, and the status will disagree. */
  #reach(key: number, address: number, length: number, writes: boolean, kind: AccessKind): number[] {
    const spans: number[] = [];
    if (length === 0) return spans;
    if (this.keys.resolve(key, address, length, writes, spans) === 'unknown') this.gap ??= Gap.unfollowedKey;
    const earlier = this.#touches.length;
    for (let at = 0; at < spans.length && this.gap === undefined; at += 2) {
      const start = spans[at] as number;
      const touch = { start, end: start + (spans[at + 1] as number), writes, kind, step: this.#step };
      for (let other = 0; other < earlier; other++)
        if (this.#races(this.#touches[other] as Touch, touch)) this.gap = Gap.race;
      this.#touches.push(touch);
    }
    return this.gap === undefined ? spans : [];
  }

  #races(first: Touch, second: Touch): boolean {
    if (first.start >= second.end || second.start >= first.end || !(first.writes || second.writes)) return false;
    if (first.kind === 'undefinedWrite') return !second.writes;
    // One scatter list is written in order.
    if (first.step === second.step) return !first.writes;
    if (first.kind === 'remote' && second.kind === 'remote' && first.writes) return false;
    return !(this.#isFenced && first.kind === 'local' && first.writes);
  }
}
