import { WORD_BYTES, wordIndexes } from '../../sandbox/records/layout.js';
import { queueRecords } from '../../sandbox/records/queue.js';
import { sandbox } from '../../sandbox/sandbox.js';
import type { Completion } from './completion.js';
import type { CompletionList } from './list.js';
import {
  CompletionQueue,
  type CompletionQueueOptions,
  nativeCqOptions,
  requireCompletionList,
} from './queue.js';
import type { Device } from '../device.js';
import { addon } from '../native/addon.js';
import type { CreatedCq } from '../native/calls.js';
import { cqRingDomainOf, type DirectCalls, withRings } from '../memory/ring-domain.js';
import { hasProblem, readPolled } from './polled.js';

const Ring = wordIndexes(queueRecords.CompletionRing);

/** A completion queue whose ring lies in the sandbox's memory and is read there, with no native call. */
export class DirectCompletionQueue extends CompletionQueue {
  /** Of its `CompletionRing` record. */
  readonly address: number;
  /** The card's number for it. */
  readonly number: number;
  readonly #record: Int32Array;
  readonly #polled: number;

  static create(device: Device, options: CompletionQueueOptions): DirectCompletionQueue {
    // Arming through libmlx5 would tell the card a consumer index that libmlx5 no longer knows.
    if (options.channel) throw new RangeError('a direct completion queue is polled, and takes no channel or events');
    if (options.extended === false) throw new RangeError('a direct completion queue must be an extended one');
    const native = { ...nativeCqOptions(device, options), direct: true, parentDomain: cqRingDomainOf(device) };
    const { created, blocks } = withRings(() => addon().createCq(device.handle, native));
    return new DirectCompletionQueue(device, created, blocks);
  }

  private constructor(device: Device, created: CreatedCq, blocks: readonly number[]) {
    super(device, created);
    for (const block of blocks) this.holdBlock(block);
    const box = sandbox();
    this.#polled = this.holdBlock(box.allocate(queueRecords.Polled.size));
    this.address = this.holdBlock(box.allocate(queueRecords.CompletionRing.size));
    this.#record = new Int32Array(box.memory.buffer, this.address, queueRecords.CompletionRing.size / WORD_BYTES);
    const { number, ring, entries, stride, doorbellRecord } = addon<DirectCalls>().locateCq(this.handle);
    this.number = number;
    this.#record[Ring.ring] = ring;
    this.#record[Ring.entries] = entries;
    this.#record[Ring.stride] = stride;
    this.#record[Ring.doorbellRecord] = doorbellRecord;
  }

  override poll(): Completion | undefined {
    if (this.closed) throw this.closedError();
    return sandbox().exports.pollCompletions(this.address, this.#polled, 1) === 0
      ? undefined
      : readPolled(this.#polled, this.copiesFailedWqes);
  }

  override pollMany(list: CompletionList): number {
    if (this.closed) throw this.closedError();
    const count = sandbox().exports.pollCompletions(
      this.address,
      requireCompletionList(list).addressOf(0),
      list.capacity,
    );
    list.restart(count);
    if (this.#record[Ring.failures] !== 0) readFailures(list);
    return count;
  }
}

function readFailures(list: CompletionList): void {
  for (let position = 0; position < list.length; position++) {
    const polled = list.addressOf(position);
    if (hasProblem(polled)) list.set(position, readPolled(polled));
  }
}
