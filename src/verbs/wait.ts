import { setImmediate as nextTurn } from 'node:timers/promises';
import { integer, MAX_I32 } from '../base/values.js';
import { TimeoutError } from './errors.js';

export interface WaitOptions {
  /** In milliseconds. The default is 5000. */
  readonly timeout?: number;
  readonly signal?: AbortSignal;
}

export const DEFAULT_TIMEOUT_MS = 5000;

// Most completions come within microseconds. After this long, looking once a millisecond costs little delay.
const EAGER_POLLING_MS = 1;
// A loop whose items are always ready would otherwise never let timers and I/O run.
const ITEMS_PER_TURN = 256;

export interface WaitSource<T> {
  /** The next item if there is one. It may throw, which fails the oldest waiter. */
  take(): T | undefined;
  /** Arranges one call of the queue's `wake()`. Without it the queue polls. */
  watch?(): void;
  /** Nobody is waiting any more. */
  idle?(): void;
  describeTimeout(milliseconds: number): string;
}

interface Waiter<T> {
  resolve(item: T): void;
  reject(error: unknown): void;
}

/** Hands items to those who wait for them, first come first served, without blocking the event loop. */
export class WaitQueue<T> {
  readonly #source: WaitSource<T>;
  readonly #waiters = new Set<Waiter<T>>();
  #isPollScheduled = false;
  #eagerUntil = 0;
  #readyItems = 0;
  #turn: Promise<void> = Promise.resolve();

  constructor(source: WaitSource<T>) {
    this.#source = source;
  }

  get hasWaiters(): boolean {
    return this.#waiters.size > 0;
  }

  async next({ timeout = DEFAULT_TIMEOUT_MS, signal }: WaitOptions = {}): Promise<T> {
    integer('timeout', timeout, 0, MAX_I32);
    signal?.throwIfAborted();
    const item = this.hasWaiters ? undefined : this.#source.take();
    if (item === undefined) return this.#enqueue(timeout, signal);
    if (++this.#readyItems % ITEMS_PER_TURN === 0) this.#turn = nextTurn();
    // Later callers wait for the same turn, so that none overtakes.
    await this.#turn;
    return item;
  }

  wake(): void {
    this.#serve();
    if (this.hasWaiters) this.#keepLooking();
  }

  failAll(error: unknown): void {
    for (const waiter of this.#waiters) waiter.reject(error);
  }

  #enqueue(timeout: number, signal: AbortSignal | undefined): Promise<T> {
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', abort);
        if (this.#waiters.delete(waiter) && !this.hasWaiters) this.#source.idle?.();
      };
      const waiter: Waiter<T> = {
        resolve(item) {
          leave();
          resolve(item);
        },
        reject(error) {
          leave();
          reject(error);
        },
      };
      const abort = (): void => waiter.reject(signal?.reason);
      const timer = setTimeout(() => {
        // The item may have come long ago, while the event loop was busy.
        this.#serve();
        if (this.#waiters.has(waiter)) waiter.reject(new TimeoutError(this.#source.describeTimeout(timeout)));
      }, timeout);
      signal?.addEventListener('abort', abort);
      this.#waiters.add(waiter);
      this.#eagerUntil = performance.now() + EAGER_POLLING_MS;
      this.#keepLooking();
    });
  }

  #serve(): void {
    for (const waiter of this.#waiters) {
      try {
        const item = this.#source.take();
        if (item === undefined) return;
        waiter.resolve(item);
      } catch (error) {
        waiter.reject(error);
      }
    }
  }

  #keepLooking(): void {
    if (this.#source.watch) {
      this.#watch();
    } else if (!this.#isPollScheduled) {
      this.#isPollScheduled = true;
      if (performance.now() < this.#eagerUntil) setImmediate(this.#poll);
      else setTimeout(this.#poll, 1);
    }
  }

  #watch(): void {
    try {
      this.#source.watch?.();
    } catch (error) {
      this.failAll(error);
    }
    // What came just before the watch began raises no event.
    this.#serve();
  }

  readonly #poll = (): void => {
    this.#isPollScheduled = false;
    this.wake();
  };
}
