interface Span {
  start: number;
  end: number;
}

/** First-fit bookkeeping of an address range. It lives outside the memory that it manages, so no stray write harms it. */
export class Heap {
  /** Sorted, and never adjacent. */
  readonly #free: Span[];
  readonly #ends = new Map<number, number>();

  constructor(start: number, end: number) {
    this.#free = [{ start, end }];
  }

  /** Returns undefined when no span is large enough. */
  take(size: number, align: number): number | undefined {
    for (const [position, span] of this.#free.entries()) {
      const start = Math.ceil(span.start / align) * align;
      const end = start + size;
      if (end > span.end) continue;
      const pieces = [
        { start: span.start, end: start },
        { start: end, end: span.end },
      ];
      this.#free.splice(position, 1, ...pieces.filter((piece) => piece.start < piece.end));
      this.#ends.set(start, end);
      return start;
    }
    return undefined;
  }

  give(start: number): void {
    const end = this.#ends.get(start);
    if (end === undefined) throw new RangeError(`sandbox address ${start} is not allocated`);
    this.#ends.delete(start);

    const following = this.#free.findIndex((span) => span.start >= end);
    const position = following < 0 ? this.#free.length : following;
    const before = this.#free[position - 1];
    const after = this.#free[position];
    const joinsBefore = before?.end === start;
    const joinsAfter = after?.start === end;
    const merged = { start: joinsBefore ? before.start : start, end: joinsAfter ? after.end : end };
    this.#free.splice(position - Number(joinsBefore), Number(joinsBefore) + Number(joinsAfter), merged);
  }
}
