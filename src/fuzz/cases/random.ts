const WORD_RANGE = 2 ** 32;
const GOLDEN_RATIO = 0x9e3779b9;

/** MurmurHash3's finaliser: every bit of the input reaches every bit of the result. */
function scramble(word: number): number {
  let mixed = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
  return mixed ^ (mixed >>> 16);
}

export function hashWith(hash: number, value: number): number {
  return scramble((Math.imul(hash, GOLDEN_RATIO) + value + 1) | 0);
}

/** Seeded numbers. It counts, so that any case of a campaign can start without those before it. */
export class Random {
  #counter = 0;
  #stream = 0;

  constructor(seed = 0, position = 0) {
    this.restart(seed, position);
  }

  restart(seed: number, position: number): void {
    this.#stream = hashWith(hashWith(hashWith(0, seed), seed / WORD_RANGE), position / WORD_RANGE);
    this.#counter = hashWith(this.#stream, position);
    this.#stream = hashWith(this.#stream, this.#counter);
  }

  word(): number {
    this.#counter = (this.#counter + GOLDEN_RATIO) | 0;
    return scramble(scramble(this.#counter) ^ this.#stream) >>> 0;
  }

  long(): bigint {
    return (BigInt(this.word()) << 32n) | BigInt(this.word());
  }

  /** From 0 to `limit` - 1, which must be below 2^31. */
  below(limit: number): number {
    return ((this.word() / WORD_RANGE) * limit) | 0;
  }

  between(least: number, most: number): number {
    return least + this.below(most - least + 1);
  }

  chance(share: number): boolean {
    return this.word() < share * WORD_RANGE;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)] as Item;
  }
}

/** A list to `pick` from, in which each item stands as often as its weight says. */
export function weighted<Item>(entries: readonly (readonly [weight: number, item: Item])[]): Item[] {
  return entries.flatMap(([weight, item]) => Array<Item>(weight).fill(item));
}
