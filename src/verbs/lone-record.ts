import { sandbox } from '../sandbox/sandbox.js';
import { isSmall } from '../wqe/batch-arguments.js';
import { Block } from '../wqe/batch-memory.js';
import { ONLY_WARNINGS } from '../wqe/format/queue-records.js';
import { Wqe } from '../wqe/index.js';
import { addon } from './addon.js';
import type { Handle } from './addon-calls.js';
import { invalidWqe } from './batches.js';
import * as records from './records.js';

const { HEADER_BYTES, MAX_WQE_BYTES } = records;
/** The bits that a whole number of octowords, up to the largest WQE, can have. */
const SIZE_BITS = MAX_WQE_BYTES;
const SIZE_WORD = 0;
const ID_WORD = 2;

/** A raw record that stays in place, so that posting one WQE changes only its size, its id and its body. */
export class LoneRecord {
  static #shared: LoneRecord | undefined;
  readonly #block = new Block(HEADER_BYTES + MAX_WQE_BYTES);
  readonly #exports = sandbox().exports;
  readonly #addon = addon();

  static shared(): LoneRecord {
    LoneRecord.#shared ??= new LoneRecord();
    return LoneRecord.#shared;
  }

  static takes(wqe: unknown, id: unknown): wqe is Wqe {
    return (
      wqe instanceof Wqe && (wqe.byteLength & SIZE_BITS) === wqe.byteLength && typeof id === 'number' && isSmall(id)
    );
  }

  /** A `context` of 0 skips validation. */
  post(qp: Handle, wqe: Wqe, id: number, context: number): void {
    const { address, words } = this.#block;
    const size = HEADER_BYTES + wqe.byteLength;
    words[SIZE_WORD] = size;
    words[ID_WORD] = id;
    wqe.copyTo(words, HEADER_BYTES);
    if (context !== 0 && this.#exports.checkWqe(address + HEADER_BYTES, wqe.byteLength, context) > ONLY_WARNINGS)
      throw invalidWqe(0);
    this.#addon.postSend(qp, address, size);
  }
}
