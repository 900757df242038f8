/** The searches that read every character of a log. They run in the sandbox, where they take half the time. */
import { Allocation } from './allocation.js';
import { sandbox } from './sandbox.js';

/** As in assembly/skim/anchors.ts. */
export const ANCHOR_LENGTH = 8;
/** How far past a text's end a search may read. */
const OVERREAD_BYTES = 16;

const encoder = new TextEncoder();

/** A set of anchors, which may also claim some that it was never given. */
export class AnchorFilter {
  readonly memory = new Allocation(sandbox().exports.anchorFilterBytes());
}

/** A set of ASCII characters, in the form that `findRun` reads. */
export class CharacterSet {
  readonly memory = new Allocation(16);

  constructor(characters: string) {
    const { bytes } = this.memory;
    for (const code of encoder.encode(characters))
      bytes[code & 0xf] = (bytes[code & 0xf] as number) | (1 << (code >> 4));
  }
}

/** A text with one byte for each character. Each search gives the text's length if it finds nothing. */
export class AsciiText {
  bytes: Uint8Array = new Uint8Array(0);
  /** Browsers do not encode into shared memory, so the sandbox gets a copy of this. */
  #encoded = new Uint8Array(0);
  #text: string | undefined;
  #room: Allocation | undefined;
  #start = 0;

  /** Costs nothing if this text is held already. */
  hold(text: string): this {
    const isHeld = text === this.#text;
    // Also if it is: an equal string is compared in full, and the same one is not.
    this.#text = text;
    if (isHeld) return this;
    if (!this.#room || this.#room.bytes.length < text.length + OVERREAD_BYTES) {
      const larger = new Allocation(2 * text.length + OVERREAD_BYTES);
      this.#room?.release();
      this.#room = larger;
      this.#start = larger.address;
      this.#encoded = new Uint8Array(larger.bytes.length);
    }
    this.bytes = this.#encoded.subarray(0, text.length);
    if (encoder.encodeInto(text, this.bytes).read !== text.length)
      encoder.encodeInto(text.replaceAll('×', 'x').replace(/[\u0080-\uffff]/g, ' '), this.bytes);
    this.#room.bytes.set(this.bytes);
    return this;
  }

  countLineFeeds(from: number, to: number): number {
    return sandbox().exports.countLineFeeds(this.#start + from, this.#start + to);
  }

  /** The start of the next run of `length` characters of the set. `length` must be above 16. */
  findRun(set: CharacterSet, from: number, length: number): number {
    const end = this.#start + this.bytes.length;
    return sandbox().exports.findRun(set.memory.address, this.#start + from, end, length) - this.#start;
  }

  hashAnchor(at: number): number {
    return sandbox().exports.hashAnchor(this.#start + at);
  }

  addAnchor(filter: AnchorFilter, at: number): void {
    sandbox().exports.addAnchor(filter.memory.address, this.#start + at);
  }

  findAnchor(filter: AnchorFilter, from: number): number {
    const end = this.#start + this.bytes.length;
    return sandbox().exports.findAnchor(filter.memory.address, this.#start + from, end) - this.#start;
  }
}
