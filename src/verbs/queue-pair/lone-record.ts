import { Allocation } from '../../sandbox/allocation.js';
import * as format from '../../sandbox/records/check.js';
import { WORD_BYTES } from '../../sandbox/records/layout.js';
import { sandbox } from '../../sandbox/sandbox.js';
import * as codec from '../../wqe/index.js';
import { addon } from '../native/addon.js';
import type { Handle } from '../native/calls.js';
import * as records from '../../sandbox/addon/writer.js';
import { invalidWqe } from './batches.js';

// V8 folds a module's own constants, where it would load an import.
const { HEADER_BYTES, MAX_WQE_BYTES } = records;
const { ONLY_WARNINGS } = format;
const { Wqe } = codec;

/** The bits that a whole number of octowords, up to the largest WQE, can have. */
const SIZE_BITS = MAX_WQE_BYTES;
const SMALL_ID_BITS = 0x7fff_ffff;

// A `PostOrder` of native/addon/post_send.cpp, and then the record.
const [ORDER_HANDLE, ORDER_OFFSET, ORDER_LENGTH] = [0, 1, 2];
const RECORD_AT = 48;
const RECORD_SIZE = RECORD_AT / WORD_BYTES;
const RECORD_ID = RECORD_SIZE + 2;
const WQE_AT = RECORD_AT + HEADER_BYTES;

/** A raw record that stays in place, so that posting one WQE changes only its size, its id and its body. */
export class LoneRecord {
  static #shared: LoneRecord | undefined;
  readonly #block = new Allocation(WQE_AT + MAX_WQE_BYTES);
  readonly #checkWqe = sandbox().exports.checkWqe;
  readonly #postOrdered = addon<{ postOrdered(order: number): void }>().postOrdered;

  private constructor() {
    this.#block.words[ORDER_OFFSET] = this.#block.address + RECORD_AT;
  }

  static shared(): LoneRecord {
    LoneRecord.#shared ??= new LoneRecord();
    return LoneRecord.#shared;
  }

  /** Gives false, having done nothing, for what needs the general way. A `context` of 0 skips validation. */
  post(qp: Handle, wqe: unknown, id: unknown, context: number): boolean {
    if (!(wqe instanceof Wqe) || typeof id !== 'number' || (id & SMALL_ID_BITS) !== id) return false;
    const { byteLength } = wqe;
    if ((byteLength & SIZE_BITS) !== byteLength) return false;
    const { address, words } = this.#block;
    words[ORDER_HANDLE] = qp | 0;
    words[ORDER_LENGTH] = HEADER_BYTES + byteLength;
    words[RECORD_SIZE] = HEADER_BYTES + byteLength;
    words[RECORD_ID] = id | 0;
    wqe.copyTo(words, WQE_AT);
    const checkWqe = this.#checkWqe;
    if (context !== 0 && checkWqe(address + WQE_AT, byteLength, context) > ONLY_WARNINGS) throw invalidWqe(0);
    this.#postOrdered(address);
    return true;
  }
}
