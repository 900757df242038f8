import type { DeviceBase } from '../device-info.js';
import { addon, setReadableListener } from '../native/addon.js';
import type { Handle } from '../native/calls.js';
import { Resource } from '../resource.js';
import { type WaitOptions, WaitQueue } from '../wait.js';
import type { CompletionQueue } from './queue.js';

/** Lets completion queues wake the event loop, so that `cq.next()` sleeps and does not poll. */
export class CompletionChannel extends Resource {
  /** Queues that fired while nobody was in their `next()`. */
  readonly #fired = new Set<CompletionQueue>();
  readonly #listeners = new Set<object>();
  readonly #waits = new WaitQueue<CompletionQueue>({
    take: () => this.poll(),
    watch: () => this.listen(this),
    idle: () => this.stopListening(this),
    describeTimeout: (milliseconds) => `no completion event within ${milliseconds} ms`,
  });

  /** @internal */
  constructor(device: DeviceBase) {
    super('completion channel', addon().createChannel(device.handle).handle, device);
  }

  /** A queue that has fired since its `arm()`, if there is one. */
  poll(): CompletionQueue | undefined {
    this.#readEvents();
    const [queue] = this.#fired;
    if (queue) this.#fired.delete(queue);
    return queue;
  }

  /** Waits for an armed queue to fire. Only those who call `cq.arm()` themselves need this. */
  next(options?: WaitOptions): Promise<CompletionQueue> {
    return this.#waits.next(options);
  }

  /** @internal Watches the descriptor on behalf of `listener`. */
  listen(listener: object): void {
    this.#listeners.add(listener);
    setReadableListener(this.handle, this.#onReadable);
    addon().watchChannel(this.handle);
  }

  /** @internal */
  stopListening(listener: object): void {
    this.#listeners.delete(listener);
    if (this.#listeners.size === 0 && !this.closed) setReadableListener(this.handle, undefined);
  }

  /** @internal */
  forget(queue: CompletionQueue): void {
    this.#fired.delete(queue);
  }

  /** @internal */
  protected override onClosed(formerHandle: Handle): void {
    setReadableListener(formerHandle, undefined);
    this.#waits.failAll(this.closedError());
  }

  #readEvents(): void {
    for (let handle = addon().takeChannelEvent(this.handle); handle; handle = addon().takeChannelEvent(this.handle)) {
      const queue = this.relative(handle) as CompletionQueue | undefined;
      if (queue?.onEvent()) this.#fired.add(queue);
    }
  }

  readonly #onReadable = (): void => {
    try {
      this.#readEvents();
      this.#waits.wake();
      if (this.#listeners.size > 0) addon().watchChannel(this.handle);
    } catch (error) {
      // The descriptor has failed, as when the card is removed. Those in cq.next() get their timeouts.
      this.#waits.failAll(error);
    }
  };
}
