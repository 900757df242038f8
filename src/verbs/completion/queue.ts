import { choice, integer } from '../../base/values.js';
import { CompletionRecord } from '../../sandbox/addon/completion.js';
import type { Device } from '../device.js';
import { addon } from '../native/addon.js';
import type { CreatedCq, NativeOptions } from '../native/calls.js';
import { optionalHandleOf, Resource } from '../resource.js';
import { type WaitOptions, WaitQueue } from '../wait.js';
import type { CompletionChannel } from './channel.js';
import type { Completion } from './completion.js';
import { CompletionError, type Sender } from './error.js';
import { CompletionList } from './list.js';
import { readCompletion } from './record.js';

const DEFAULT_SIZE = 256;
const TIMEOUT_HINT = 'A send completes only if it is signalled, and waits while the peer has no receive posted';

export interface CompletionQueueOptions {
  /** The least number of completions that it holds. The default is 256. */
  readonly size?: number;
  /** Bytes in an entry. Only mlx5 has 128. */
  readonly cqeSize?: 64 | 128;
  /** With a channel, `next()` sleeps until the device raises an event. */
  readonly channel?: CompletionChannel;
  /** False makes a queue that is read with `ibv_poll_cq`, as happens anyway on a provider with nothing newer. */
  readonly extended?: boolean;
  /** On EFA, reports the GID of a sender for which the receiver's protection domain has no address handle. */
  readonly sourceGid?: boolean;
  /** Gives each completion a `timestamp`. */
  readonly timestamps?: boolean;
  /** For direct queue pairs, and only for them. The sandbox reads the ring itself, so there is no channel. */
  readonly direct?: boolean;
}

export function nativeCqOptions(device: Device, options: CompletionQueueOptions): NativeOptions {
  const { size = DEFAULT_SIZE, cqeSize = 64, extended = true, timestamps = false } = options;
  if (timestamps && (!extended || options.direct))
    throw new RangeError('timestamps need an extended queue that is not direct');
  choice('cqeSize', cqeSize, extended ? [64, 128] : [64]);
  return {
    size: integer('size', size, 1, device.attributes.maxCqe),
    cqeSize,
    extended,
    timestamps,
    channel: optionalHandleOf('channel', options.channel),
  };
}

export function requireCompletionList(list: CompletionList): CompletionList {
  if (list instanceof CompletionList) return list;
  throw new TypeError('pollMany() needs a CompletionList');
}

export class CompletionQueue extends Resource {
  readonly device: Device;
  readonly channel: CompletionChannel | undefined;
  /** @internal The queue pairs that send through this queue. */
  readonly senders = new Set<Sender>();
  /** @internal The fuzzer fails most of its WQEs, and has them already. */
  copiesFailedWqes = true;
  #size: number;
  #isArmedByCaller = false;
  readonly #waits: WaitQueue<Completion>;

  /** @internal */
  constructor(device: Device, { handle, size }: CreatedCq, channel?: CompletionChannel) {
    super('completion queue', handle, device);
    this.device = device;
    this.channel = channel;
    this.#size = size;
    this.#waits = new WaitQueue({
      take: () => this.#successOrThrow(this.poll()),
      describeTimeout: (milliseconds) => `no completion on ${device.name} within ${milliseconds} ms. ${TIMEOUT_HINT}`,
      ...(channel && {
        watch: () => {
          addon().armCq(this.handle, false);
          channel.listen(this);
        },
        idle: () => channel.stopListening(this),
      }),
    });
  }

  /** How many completions it really holds. */
  get size(): number {
    return this.#size;
  }

  /** The oldest completion, whatever its status, or undefined if there is none. */
  poll(): Completion | undefined {
    const record = CompletionRecord.shared();
    return record.poll(addon().pollCq, this.handle) ? readCompletion(record, this.copiesFailedWqes) : undefined;
  }

  /** Replaces what `list` holds with as many completions as there are and fit, and gives their number. */
  pollMany(list: CompletionList): number {
    requireCompletionList(list).restart(0);
    while (list.length < list.capacity) {
      const completion = this.poll();
      if (!completion) break;
      list.set(list.length, completion);
    }
    return list.length;
  }

  /** Waits for the next completion. A failed one rejects with a `CompletionError`. */
  next(options?: WaitOptions): Promise<Completion> {
    return this.#waits.next(options);
  }

  /** Completions that have not been polled are kept. */
  resize(size: number): void {
    this.#size = addon().resizeCq(this.handle, integer('size', size, 1, this.device.attributes.maxCqe));
  }

  /** Asks for one event on the channel at the next completion, or at the next solicited or failed one. */
  arm({ solicitedOnly = false }: { readonly solicitedOnly?: boolean } = {}): void {
    if (!this.channel) throw new TypeError('this completion queue was created without a channel');
    addon().armCq(this.handle, solicitedOnly);
    this.#isArmedByCaller = true;
  }

  /** @internal The channel has an event for this queue. Returns whether `arm()` had asked for one. */
  onEvent(): boolean {
    const wasAskedFor = this.#isArmedByCaller;
    this.#isArmedByCaller = false;
    this.#waits.wake();
    return wasAskedFor;
  }

  /** @internal */
  errorFor(completion: Completion): CompletionError {
    const sender = [...this.senders].find(({ number }) => number === completion.qpn);
    const { driver } = this.device;
    return new CompletionError(completion, driver.failureOf(completion), driver.hasWqes, sender);
  }

  /** @internal */
  protected override onClosed(): void {
    this.channel?.forget(this);
    this.#waits.failAll(this.closedError());
  }

  #successOrThrow(completion: Completion | undefined): Completion | undefined {
    if (completion === undefined || completion.status === 'success') return completion;
    throw this.errorFor(completion);
  }
}
