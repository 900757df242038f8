import { createHistogram } from 'node:perf_hooks';
import type { BurstTimer } from '../requester.js';
import type { TwoHostReport } from './messages.js';

const NANOSECONDS_PER_MILLISECOND = 1e6;
const NANOSECONDS_PER_MICROSECOND = 1e3;
const MILLISECONDS_PER_SECOND = 1e3;

type Measures = Pick<TwoHostReport, 'messagesPerSecond' | 'bytesPerSecond' | 'latencyMicroseconds'>;

/** Times from each post to its completions. The checks between bursts, and the TCP that they need, are left out. */
export class Meter implements BurstTimer {
  readonly #latencies = createHistogram();
  #busyMilliseconds = 0;
  #postedAt = 0;
  #countedUpTo = 0;

  constructor(private readonly now: () => number = () => performance.now()) {}

  posting(): void {
    this.#postedAt = this.#countedUpTo = this.now();
  }

  completed(): void {
    const now = this.now();
    this.#latencies.record(Math.max(1, Math.round((now - this.#postedAt) * NANOSECONDS_PER_MILLISECOND)));
    this.#busyMilliseconds += now - this.#countedUpTo;
    this.#countedUpTo = now;
  }

  measures(messages: number, size: number): Measures {
    const rate = (messages * MILLISECONDS_PER_SECOND) / this.#busyMilliseconds;
    const at = (percent: number): number => this.#latencies.percentile(percent) / NANOSECONDS_PER_MICROSECOND;
    const min = this.#latencies.min / NANOSECONDS_PER_MICROSECOND;
    return {
      messagesPerSecond: rate,
      bytesPerSecond: rate * size,
      latencyMicroseconds: { min, p50: at(50), p90: at(90), p99: at(99), p999: at(99.9), max: at(100) },
    };
  }
}
