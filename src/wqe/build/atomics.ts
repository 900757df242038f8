import { fitting, notOneOf, required, type U64, unsigned64 } from '../../base/values.js';
import { Opcode, type OpcodeName } from '../../format/opcodes.js';
import type { SandboxExports } from '../../sandbox/exports.js';
import type { Sge } from '../context.js';
import type { Wqe } from '../wqe.js';
import { appendPointer, appendRemote, type RemoteBuffer } from './data.js';
import { beginWqe, type ControlOptions, finishWqe } from './draft.js';
import { opmodOf } from './limits.js';
import { appendRoute, type ReliableRoute, streamOf } from './route.js';

interface AtomicOptions extends ControlOptions {
  readonly route?: ReliableRoute;
  readonly remote: RemoteBuffer;
  /** Receives the old value. Its length must be the operand size. */
  readonly result: Sge;
}

export interface CompareSwapOptions extends AtomicOptions {
  readonly compare: U64;
  readonly swap: U64;
}

export interface FetchAddOptions extends AtomicOptions {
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

function beginAtomic(options: AtomicOptions, opcode: OpcodeName): SandboxExports {
  const exports = beginWqe();
  if (options.route !== undefined) appendRoute(exports, opcode, options.route);
  appendRemote(exports, options.remote);
  return exports;
}

function finishAtomic(exports: SandboxExports, options: AtomicOptions, size: number, opcode: number, opmod = 0): Wqe {
  const { result, route } = options;
  if (required('result', result).length !== size) {
    throw new RangeError(`result.length must be the operand size, ${size}, not ${result.length}`);
  }
  appendPointer(exports, result);
  return finishWqe(options, route?.transport ?? 'rc', opcode, opmod, 0, streamOf(route));
}

export function compareSwap(options: CompareSwapOptions): Wqe {
  const exports = beginAtomic(options, 'ATOMIC_CS');
  exports.appendAtomic(unsigned64('swap', options.swap), unsigned64('compare', options.compare));
  return finishAtomic(exports, options, PLAIN_BYTES, Opcode.ATOMIC_CS);
}

export function fetchAdd(options: FetchAddOptions): Wqe {
  const exports = beginAtomic(options, 'ATOMIC_FA');
  exports.appendAtomic(unsigned64('add', options.add), 0n);
  return finishAtomic(exports, options, PLAIN_BYTES, Opcode.ATOMIC_FA);
}

function maskedOpmod(size: number): number {
  return size === 4 || size === 8 ? opmodOf('ATOMIC_MASKED_CS', `bytes${size}`) : notOneOf('size', size, ['4', '8']);
}

export function maskedCompareSwap(options: MaskedCompareSwapOptions): Wqe {
  const { size } = options;
  const opmod = maskedOpmod(size);
  const swap = fitting('swap', options.swap, 8 * size);
  const compare = fitting('compare', options.compare, 8 * size);
  const swapMask = fitting('swapMask', options.swapMask, 8 * size);
  const compareMask = fitting('compareMask', options.compareMask, 8 * size);
  const exports = beginAtomic(options, 'ATOMIC_MASKED_CS');
  if (size === 8) exports.appendMaskedCs64(swap, compare, swapMask, compareMask);
  else exports.appendMaskedCs32(Number(swap), Number(compare), Number(swapMask), Number(compareMask));
  return finishAtomic(exports, options, size, Opcode.ATOMIC_MASKED_CS, opmod);
}

export function maskedFetchAdd(options: MaskedFetchAddOptions): Wqe {
  const { size } = options;
  const opmod = maskedOpmod(size);
  const add = fitting('add', options.add, 8 * size);
  const boundary = fitting('fieldBoundary', options.fieldBoundary ?? 0, 8 * size);
  const exports = beginAtomic(options, 'ATOMIC_MASKED_FA');
  if (size === 8) exports.appendMaskedFa64(add, boundary);
  else exports.appendMaskedFa32(Number(add), Number(boundary));
  return finishAtomic(exports, options, size, Opcode.ATOMIC_MASKED_FA, opmod);
}
