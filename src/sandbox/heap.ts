interface FreeRange {
  readonly start: number;
  readonly end: number;
  /** In its bin. */
  position: number;
}

/** How many ranges of a bin are tried before a larger bin. Aligned rings leave many holes that fit no later ring. */
const TRIES_PER_BIN = 4;

const binOf = (size: number): number => 31 - Math.clz32(size);

/** The bookkeeping of an address range. It lives outside the memory that it manages, so no stray write harms it. */
export class Heap {
  /** Free ranges, never adjacent, by the power of two of their size. */
  readonly #bins: FreeRange[][] = Array.from({ length: 32 }, () => []);
  // Not Maps: in a large one, a key that is deleted and set again and again takes longer each time.
  /** Each free range under its start and under its end. */
  readonly #borders: Record<number, FreeRange> = {};
  readonly #takenEnds: Record<number, number> = {};

  constructor(start: number, end: number) {
    this.#list(start, end);
  }

  /** Returns undefined when no range is large enough. */
  take(size: number, align: number): number | undefined {
    const range = this.#find(size, align, TRIES_PER_BIN) ?? this.#find(size, align, Number.POSITIVE_INFINITY);
    if (range === undefined) return undefined;
    const start = Math.ceil(range.start / align) * align;
    this.#unlist(range);
    this.#list(range.start, start);
    this.#list(start + size, range.end);
    this.#takenEnds[start] = start + size;
    return start;
  }

  give(start: number): void {
    const end = this.#takenEnds[start];
    if (end === undefined) throw new RangeError(`sandbox address ${start} is not allocated`);
    delete this.#takenEnds[start];
    const before = this.#borders[start];
    const after = this.#borders[end];
    if (before) this.#unlist(before);
    if (after) this.#unlist(after);
    this.#list(before?.start ?? start, after?.end ?? end);
  }

  #find(size: number, align: number, tries: number): FreeRange | undefined {
    for (let power = binOf(size); power < this.#bins.length; power++) {
      const bin = this.#bins[power] as FreeRange[];
      for (let position = bin.length - 1; position >= Math.max(bin.length - tries, 0); position--) {
        const range = bin[position] as FreeRange;
        if (Math.ceil(range.start / align) * align + size <= range.end) return range;
      }
    }
    return undefined;
  }

  #list(start: number, end: number): void {
    if (start === end) return;
    const bin = this.#bins[binOf(end - start)] as FreeRange[];
    const range = { start, end, position: bin.length };
    bin.push(range);
    this.#borders[start] = this.#borders[end] = range;
  }

  #unlist({ start, end, position }: FreeRange): void {
    const bin = this.#bins[binOf(end - start)] as FreeRange[];
    const last = bin.pop() as FreeRange;
    if (position < bin.length) bin[position] = last;
    last.position = position;
    delete this.#borders[start];
    delete this.#borders[end];
  }
}
