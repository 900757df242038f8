import { BLOCK_BYTES } from '../../format/field.js';
import { Allocation } from '../allocation.js';
import { wordIndexes } from '../records/layout.js';
import { MAX_WQE_BLOCKS } from '../records/queue.js';
import { addonRecords } from './records.js';

const { size: WQE_AT, offsets } = addonRecords.CompletionFields;
const Word = wordIndexes(addonRecords.CompletionFields);
const GID_BYTES = 16;
const WORD_RANGE = 2 ** 32;

/** Where the addon leaves the completion that it has polled. Each thread has one. */
export class CompletionRecord {
  static #shared: CompletionRecord | undefined;
  readonly #memory = new Allocation(WQE_AT + MAX_WQE_BLOCKS * BLOCK_BYTES);

  static shared(): CompletionRecord {
    CompletionRecord.#shared ??= new CompletionRecord();
    return CompletionRecord.#shared;
  }

  /** Has the addon's `call` fill it from the queue with that handle. False when the queue is empty. */
  poll(call: (queue: number, address: number) => true | undefined, queue: number): boolean {
    return call(queue, this.#memory.address) === true;
  }

  read() {
    const { words, bytes } = this.#memory;
    const word = (index: number): number => (words[index] as number) >>> 0;
    return {
      id: word(Word.id + 1) * WORD_RANGE + word(Word.id),
      status: word(Word.status),
      opcode: word(Word.opcode),
      vendorError: word(Word.vendorError),
      byteLength: word(Word.byteLength),
      immediate: word(Word.immediate),
      qpn: word(Word.qpn),
      sourceQpn: word(Word.sourceQpn),
      sourceLid: word(Word.sourceLid),
      flags: word(Word.flags),
      isReceive: word(Word.isReceive) !== 0,
      timestamp:
        word(Word.timestamp) | word(Word.timestamp + 1)
          ? (BigInt(word(Word.timestamp + 1)) << 32n) | BigInt(word(Word.timestamp))
          : undefined,
      sourceGid: word(Word.hasSourceGid) ? bytes.slice(offsets.sourceGid, offsets.sourceGid + GID_BYTES) : undefined,
    };
  }

  /** The WQE of a send that failed on mlx5. */
  copyWqe(): Uint8Array | undefined {
    const length = this.#memory.words[Word.wqeLength] as number;
    return length > 0 ? this.#memory.bytes.slice(WQE_AT, WQE_AT + length) : undefined;
  }
}
