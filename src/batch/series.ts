import type { SeriesRows } from '../sandbox/batch/series-rows.js';
import { columnsOf, type ManyRequests } from './many.js';
import type { Span } from './span.js';

const FIRST_NUMBER = -2;
/** Small enough to stay a small integer in every build of V8. */
const NUMBERS = 2 ** 29;

let made = 0;

/** Adds to a batch requests that share an opcode and two spans. Get one from `batch.writes()` or `batch.reads()`. */
export class Series {
  /** @internal The batch notes by this which series is open. It is negative, so that it cannot be taken for a position. */
  readonly number: number = FIRST_NUMBER - (made++ % NUMBERS);

  /** @internal */
  constructor(
    /** @internal */ readonly batch: SeriesRows,
    /** @internal */ readonly opcode: number,
    /** @internal */ readonly remote: Span,
    /** @internal */ readonly local: Span,
  ) {}

  /** Adds one whole request. The batch's `signaled()`, `fence()` and `imm()` then apply to it. */
  add(remoteOffset: number, offset: number, length: number, id = 0): void {
    this.batch.addToSeries(this, remoteOffset, offset, length, id);
  }

  /** Adds a request for each element of the arrays, or `count` of them at strides. If one is refused, none is added. */
  addMany(requests: ManyRequests): void {
    this.batch.addManyToSeries(this, columnsOf(requests));
  }
}
