import { CompletionRing } from '../../sandbox/rings/completion-ring.js';
import { RingMemory } from '../../sandbox/rings/memory.js';
import { PolledList } from '../../sandbox/rings/polled.js';
import type { Device } from '../device.js';
import { cqRingDomainOf } from '../memory/ring-domain.js';
import { addon } from '../native/addon.js';
import type { CreatedCq } from '../native/calls.js';
import { adopting } from '../resource.js';
import { runNicForPoll } from '../software-nic.js';
import type { Completion } from './completion.js';
import type { CompletionList } from './list.js';
import { readPolled } from './polled.js';
import { CompletionQueue, type CompletionQueueOptions, nativeCqOptions, requireCompletionList } from './queue.js';

let lastPolled: PolledList | undefined;

/** A completion queue whose ring lies in the sandbox's memory and is read there, with no native call. */
export class DirectCompletionQueue extends CompletionQueue {
  readonly ring: CompletionRing;
  /** The card's number for it. */
  readonly number: number;

  static create(device: Device, options: CompletionQueueOptions): DirectCompletionQueue {
    // Arming through libmlx5 would tell the card a consumer index that libmlx5 no longer knows.
    if (options.channel) throw new RangeError('a direct completion queue is polled, and takes no channel or events');
    if (options.extended === false) throw new RangeError('a direct completion queue must be an extended one');
    const native = { ...nativeCqOptions(device, options), direct: true, parentDomain: cqRingDomainOf(device) };
    const memory = new RingMemory();
    return memory.during(() =>
      adopting(
        device,
        addon().createCq(device.handle, native),
        (created) => new DirectCompletionQueue(device, created, memory),
      ),
    );
  }

  private constructor(device: Device, created: CreatedCq, memory: RingMemory) {
    super(device, created);
    const place = addon().locateCq(this.handle);
    this.number = place.number;
    this.ring = new CompletionRing(this.hold(memory), place);
  }

  override poll(): Completion | undefined {
    if (this.closed) throw this.closedError();
    lastPolled ??= new PolledList(1);
    return this.#pollInto(lastPolled) === 0 ? undefined : readPolled(lastPolled, 0, this.copiesFailedWqes);
  }

  override pollMany(list: CompletionList): number {
    if (this.closed) throw this.closedError();
    const count = this.#pollInto(requireCompletionList(list).polled);
    list.restart(count);
    if (this.ring.hasFailures) list.readFailures();
    return count;
  }

  #pollInto(list: PolledList): number {
    const count = this.ring.pollInto(list);
    return count === 0 && this.device.simulated && runNicForPoll() ? this.ring.pollInto(list) : count;
  }
}
