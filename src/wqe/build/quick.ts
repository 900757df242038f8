/**
 * The commonest WQEs, on RC with one pointer, in a single call into the sandbox. This refuses nothing: whatever is
 * unusual or wrong is left to the general builder, which also words the errors.
 */
import { sandbox } from '../../sandbox/sandbox.js';
import type { Sge } from '../context.js';
import { Wqe } from '../wqe.js';
import { type GatherOptions, type InlineData, MAX_POINTER_BYTES, type RemoteBuffer } from './data.js';
import { type ControlOptions, draftAddress, MAX_INDEX, MAX_QPN, SIGNALED } from './draft.js';

export const NO_REMOTE: RemoteBuffer = { address: 0n, rkey: 0 };

function isU32(value: unknown): value is number {
  return typeof value === 'number' && value >>> 0 === value;
}

function isU64(value: unknown): value is bigint {
  return typeof value === 'bigint' && BigInt.asUintN(64, value) === value;
}

export function buildQuickly(
  options: ControlOptions & GatherOptions,
  opcode: number,
  imm: number,
  remote: RemoteBuffer | undefined,
): Wqe | undefined {
  const { qpn, index = 0, data } = options;
  if (
    options.inline !== undefined ||
    options.completion !== undefined ||
    options.fence ||
    options.solicited ||
    options.signature
  )
    return undefined;
  if (!Array.isArray(data) || data.length !== 1 || !remote) return undefined;
  const { address, length, lkey, inline } = data[0] as Sge & Partial<InlineData>;
  const { address: remoteAddress, rkey } = remote;
  const fits =
    isU32(qpn) &&
    qpn <= MAX_QPN &&
    isU32(index) &&
    index <= MAX_INDEX &&
    isU32(imm) &&
    isU32(rkey) &&
    isU32(lkey) &&
    isU32(length) &&
    length !== 0 &&
    length <= MAX_POINTER_BYTES &&
    isU64(address) &&
    isU64(remoteAddress);
  if (!fits || inline !== undefined) return undefined;
  const { exports, words } = sandbox();
  const ce = options.signaled ? SIGNALED : 0;
  const size = exports.draftOnePointer(opcode, index, qpn, ce, imm, remoteAddress, rkey, length, lkey, address);
  return Wqe.copyFrom(words, draftAddress(), size, 'rc');
}
