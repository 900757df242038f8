import { addend, fitting, notOneOf, required, type U64, unsigned64 } from '../../base/values.js';
import type { LocalBuffer } from '../../format/context.js';
import { Opcode, type OpcodeName } from '../../format/opcodes.js';
import type { Draft } from '../../sandbox/draft.js';
import type { Wqe } from '../wqe.js';
import { beginWqe, type ControlOptions, finishWqe } from './control.js';
import { appendPointer, appendRemote, type PeerBuffer } from './data.js';
import { opmodOf } from './limits.js';
import { appendRoute, type EndpointRoute, type ReliableRoute, streamOf } from './route.js';

interface AtomicOptions extends ControlOptions {
  readonly route?: ReliableRoute | EndpointRoute;
  readonly remote: PeerBuffer;
  /** Receives the old value. Its length must be the operand size. */
  readonly result: LocalBuffer;
}

export interface CompareSwapOptions extends AtomicOptions {
  readonly compare: U64;
  readonly swap: U64;
}

export interface FetchAddOptions extends AtomicOptions {
  /** A negative value subtracts. */
  readonly add: U64;
}

export interface MaskedCompareSwapOptions extends CompareSwapOptions {
  readonly size: 4 | 8;
  readonly compareMask: U64;
  readonly swapMask: U64;
}

export interface MaskedFetchAddOptions extends FetchAddOptions {
  readonly size: 4 | 8;
  /** Bit positions whose carry is discarded. Default 0: an ordinary add. */
  readonly fieldBoundary?: U64;
}

const PLAIN_BYTES = 8;

function beginAtomic(options: AtomicOptions, opcode: OpcodeName): Draft {
  const draft = beginWqe();
  if (options.route !== undefined) appendRoute(draft, opcode, options.route);
  appendRemote(draft, options.remote);
  return draft;
}

function finishAtomic(draft: Draft, options: AtomicOptions, size: number, opcode: number, opmod = 0): Wqe {
  const { result, route } = options;
  if (required('result', result).length !== size) {
    throw new RangeError(`result.length must be the operand size, ${size}, not ${result.length}`);
  }
  appendPointer(draft, result);
  return finishWqe(draft, options, route?.transport ?? 'rc', opcode, opmod, 0, streamOf(route));
}

function compareSwap(options: CompareSwapOptions): Wqe {
  const draft = beginAtomic(options, 'ATOMIC_CS');
  draft.appendAtomic(unsigned64('swap', options.swap), unsigned64('compare', options.compare));
  return finishAtomic(draft, options, PLAIN_BYTES, Opcode.ATOMIC_CS);
}

function fetchAdd(options: FetchAddOptions): Wqe {
  const draft = beginAtomic(options, 'ATOMIC_FA');
  draft.appendAtomic(addend('add', options.add), 0n);
  return finishAtomic(draft, options, PLAIN_BYTES, Opcode.ATOMIC_FA);
}

function maskedOpmod(size: number): number {
  return size === 4 || size === 8 ? opmodOf('ATOMIC_MASKED_CS', `bytes${size}`) : notOneOf('size', size, ['4', '8']);
}

function maskedCompareSwap(options: MaskedCompareSwapOptions): Wqe {
  const { size } = options;
  const opmod = maskedOpmod(size);
  const swap = fitting('swap', options.swap, 8 * size);
  const compare = fitting('compare', options.compare, 8 * size);
  const swapMask = fitting('swapMask', options.swapMask, 8 * size);
  const compareMask = fitting('compareMask', options.compareMask, 8 * size);
  const draft = beginAtomic(options, 'ATOMIC_MASKED_CS');
  if (size === 8) draft.appendMaskedCs64(swap, compare, swapMask, compareMask);
  else draft.appendMaskedCs32(Number(swap), Number(compare), Number(swapMask), Number(compareMask));
  return finishAtomic(draft, options, size, Opcode.ATOMIC_MASKED_CS, opmod);
}

function maskedFetchAdd(options: MaskedFetchAddOptions): Wqe {
  const { size } = options;
  const opmod = maskedOpmod(size);
  const add = addend('add', options.add, 8 * size);
  const boundary = fitting('fieldBoundary', options.fieldBoundary ?? 0, 8 * size);
  const draft = beginAtomic(options, 'ATOMIC_MASKED_FA');
  if (size === 8) draft.appendMaskedFa64(add, boundary);
  else draft.appendMaskedFa32(Number(add), Number(boundary));
  return finishAtomic(draft, options, size, Opcode.ATOMIC_MASKED_FA, opmod);
}

export default { compareSwap, fetchAdd, maskedCompareSwap, maskedFetchAdd };
