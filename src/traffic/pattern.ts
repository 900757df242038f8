// A prime, so that a slot never holds the same payload twice running.
const SHIFTS = 4093;

/** The payload of each round. Both sides compute it, so nothing but the device carries it from one to the other. */
export class Pattern {
  readonly #size: number;
  readonly #bytes: Uint8Array;
  readonly #inverse: Uint8Array;

  constructor(size: number) {
    const words = new Int32Array(Math.ceil((size + SHIFTS) / 4));
    let state = 0x2545_f491;
    for (let index = 0; index < words.length; index++) {
      // xorshift32
      state ^= state << 13;
      state ^= state >>> 17;
      state ^= state << 5;
      words[index] = state;
    }
    this.#size = size;
    this.#bytes = new Uint8Array(words.buffer);
    this.#inverse = new Uint8Array(words.map((word) => ~word).buffer);
  }

  of(round: number): Uint8Array {
    return this.#bytes.subarray(round % SHIFTS, (round % SHIFTS) + this.#size);
  }

  /** Makes every byte of `target` wrong, so that one that the device leaves alone cannot pass. */
  spoil(target: Uint8Array, round: number): void {
    target.set(this.#inverse.subarray(round % SHIFTS, (round % SHIFTS) + this.#size));
  }

  matches(bytes: Uint8Array, round: number): boolean {
    return Buffer.compare(bytes, this.of(round)) === 0;
  }
}
