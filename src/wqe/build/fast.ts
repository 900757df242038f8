/**
 * The commonest WQEs, on RC with one pointer, in a single call into the sandbox. This refuses nothing: whatever is
 * unusual or wrong is left to the general builder, which also words the errors.
 * The checks are written out against local constants, as helpers and imported bindings made it half as slow again.
 */
import { sandbox } from '../../sandbox/sandbox.js';
import type { Sge } from '../context.js';
import { Wqe } from '../wqe.js';
import type { GatherOptions, InlineData, RemoteBuffer } from './data.js';
import type { ControlOptions } from './draft.js';
import { limitOf, namesOf } from './limits.js';

export const NO_REMOTE: RemoteBuffer = { address: 0n, rkey: 0 };

// Each is all ones, and so serves as a mask.
const QPN_BITS = limitOf('ctrl', 'qpn') | 0;
const INDEX_BITS = limitOf('ctrl', 'index') | 0;
const LENGTH_BITS = limitOf('data', 'byte_count') | 0;
const SIGNALED = namesOf('ctrl', 'ce').always as number;

function connect() {
  // The draft lies in static memory, which this view reaches however the memory grows.
  const { exports, words } = sandbox();
  return { draft: exports.draftOnePointer, words, at: exports.fastDraftAddress() };
}

let connection: ReturnType<typeof connect> | undefined;

export function buildFast(
  options: ControlOptions & GatherOptions,
  opcode: number,
  imm: number,
  remote: RemoteBuffer | undefined,
): Wqe | undefined {
  const { qpn, index = 0, data } = options;
  if (options.inline !== undefined || options.completion !== undefined || 'signalled' in options) return undefined;
  if (options.fence || options.solicited || options.signature) return undefined;
  if (!Array.isArray(data) || data.length !== 1 || !data[0] || !remote) return undefined;
  const { address, length, lkey, inline } = data[0] as Sge & Partial<InlineData>;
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

  connection ??= connect();
  const { draft, words, at } = connection;
  const size = draft(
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
  return Wqe.copyFrom(words, at, size, 'rc');
}
