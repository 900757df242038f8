import { WORD_BYTES, wordIndexes } from '../records/layout.js';
import { queueRecords } from '../records/queue.js';
import { sandbox } from '../sandbox.js';
import type { RingMemory } from './memory.js';
import type { PolledList } from './polled.js';

const Word = wordIndexes(queueRecords.CompletionRing);

/** Where libmlx5 has put a completion queue's ring. */
export type CompletionRingPlace = Readonly<Record<'ring' | 'entries' | 'stride' | 'doorbellRecord', number>>;

/** The ring of a direct completion queue, which the sandbox reads. */
export class CompletionRing {
  readonly address: number;
  readonly #state: Int32Array;

  constructor(memory: RingMemory, place: CompletionRingPlace) {
    const { size } = queueRecords.CompletionRing;
    this.address = memory.allocate(size);
    this.#state = new Int32Array(sandbox().memory.buffer, this.address, size / WORD_BYTES);
    for (const name of ['ring', 'entries', 'stride', 'doorbellRecord'] as const) this.#state[Word[name]] = place[name];
  }

  /** Replaces what `list` holds, and gives the number of completions. */
  pollInto(list: PolledList): number {
    return sandbox().exports.pollCompletions(this.address, list.address, list.capacity);
  }

  /** Among those of the last poll. */
  get hasFailures(): boolean {
    return this.#state[Word.failures] !== 0;
  }
}
