/**
 * The commonest WQEs, on RC with one pointer, in a single call into the sandbox. This refuses nothing: whatever is
 * unusual or wrong is left to the general builder, which also words the errors.
 * The checks are written out against local constants, as helpers and imported bindings made it half as slow again.
 */

import type { LocalBuffer } from '../../format/context.js';
import { Opcode } from '../../format/opcodes.js';
import { onePointerDraft } from '../../sandbox/draft.js';
import { Wqe } from '../wqe.js';
import type { ControlOptions } from './control.js';
import type { GatherOptions, InlineData, PeerBuffer } from './data.js';
import { limitOf, namesOf } from './limits.js';
import type { ReadOptions, SendWqeOptions, WriteOptions } from './messages.js';

const NO_REMOTE: PeerBuffer = { address: 0n, rkey: 0 };

// Each is all ones, and so serves as a mask.
const QPN_BITS = limitOf('ctrl', 'qpn') | 0;
const INDEX_BITS = limitOf('ctrl', 'index') | 0;
const LENGTH_BITS = limitOf('data', 'byte_count') | 0;
const SIGNALED = namesOf('ctrl', 'ce').always as number;

let onePointer: ReturnType<typeof onePointerDraft> | undefined;

function buildFast(
  options: ControlOptions & GatherOptions,
  opcode: number,
  imm: number,
  remote: PeerBuffer | undefined,
): Wqe | undefined {
  const { qpn, index = 0, data } = options;
  if (options.inline !== undefined || options.completion !== undefined || 'signalled' in options) return undefined;
  if (options.fence || options.solicited || options.signature) return undefined;
  if (!Array.isArray(data) || data.length !== 1 || !data[0] || !remote) return undefined;
  const { address, length, lkey, inline } = data[0] as LocalBuffer & Partial<InlineData>;
  const { address: remoteAddress, rkey } = remote;
  if (inline !== undefined) return undefined;
  if (typeof qpn !== 'number' || (qpn & QPN_BITS) !== qpn) return undefined;
  if (typeof index !== 'number' || (index & INDEX_BITS) !== index) return undefined;
  if (typeof length !== 'number' || (length & LENGTH_BITS) !== length || length === 0) return undefined;
  if (typeof imm !== 'number' || imm >>> 0 !== imm) return undefined;
  if (typeof lkey !== 'number' || lkey >>> 0 !== lkey) return undefined;
  if (typeof rkey !== 'number' || rkey >>> 0 !== rkey) return undefined;
  if (typeof address !== 'bigint' || BigInt.asUintN(64, address) !== address) return undefined;
  if (typeof remoteAddress !== 'bigint' || BigInt.asUintN(64, remoteAddress) !== remoteAddress) return undefined;

  onePointer ??= onePointerDraft();
  const { write, words } = onePointer;
  const size = write(
    opcode,
    index,
    qpn,
    options.signaled ? SIGNALED : 0,
    imm,
    remoteAddress,
    rkey,
    length,
    lkey,
    address,
  );
  return Wqe.copyFrom(words, 0, size, 'rc');
}

export function fastSend(options: SendWqeOptions): Wqe | undefined {
  const isPlain = options.route === undefined && options.imm === undefined && options.invalidateRkey === undefined;
  return isPlain ? buildFast(options, Opcode.SEND, 0, NO_REMOTE) : undefined;
}

export function fastWrite(options: WriteOptions): Wqe | undefined {
  const { route, imm, remote } = options;
  if (route !== undefined) return undefined;
  return buildFast(
    options,
    imm === undefined ? Opcode.RDMA_WRITE : Opcode.RDMA_WRITE_IMM,
    imm === undefined ? 0 : imm,
    remote,
  );
}

export function fastRead(options: ReadOptions): Wqe | undefined {
  return options.route === undefined ? buildFast(options, Opcode.RDMA_READ, 0, options.remote) : undefined;
}
