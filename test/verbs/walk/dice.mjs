/** Seeded choices. */
export class Dice {
  constructor(seed) {
    this.state = (seed * 2_654_435_761 + 1) >>> 0 || 1;
  }

  below(limit) {
    this.state ^= this.state << 13;
    this.state ^= this.state >>> 17;
    this.state ^= this.state << 5;
    return (this.state >>> 0) % limit;
  }

  oneIn(count) {
    return this.below(count) === 0;
  }

  pick(list) {
    return list[this.below(list.length || 1)];
  }

  /** `value` one time in `count`, and else undefined. */
  maybe(count, value = true) {
    return this.oneIn(count) ? value : undefined;
  }

  list(most, make) {
    return Array.from({ length: this.below(most + 1) }, make);
  }
}
