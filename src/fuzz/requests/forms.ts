// The kinds of request that are generated: for each, the builder, its opcode and the options that are its own.
import { ALL_RIGHTS } from '../../format/context.js';
import { BLOCK_BYTES, OCTOWORD_BYTES } from '../../format/field.js';
import type { OpcodeName, Transport } from '../../format/opcodes.js';
import { type Wqe, wqe } from '../../wqe/index.js';
import { type ListRules, lengthOf, lengthUpTo, localBuffer, type Piece, pieces, remoteBuffer } from './buffers.js';
import type { Choices } from './choices.js';
import type { Limits, RequestFlag } from './constraints.js';
import { bits, edgy, listLengths, subset, wideBits } from './edges.js';

export type Op =
  | 'nop'
  | 'send'
  | 'write'
  | 'read'
  | 'compareSwap'
  | 'fetchAdd'
  | 'maskedCompareSwap'
  | 'maskedFetchAdd'
  | 'tso'
  | 'multiPacket'
  | 'localInvalidate'
  | 'bindWindow'
  | 'keyList'
  | 'keyInterleaved'
  | 'memcpy';

export type Options = Record<string, unknown>;

export interface Draft {
  readonly op: Op;
  readonly transport: Transport;
  readonly choices: Choices;
  readonly limits: Limits;
  /** It has the control segment's options and the route already. */
  readonly options: Options;
}

export interface Form {
  readonly op: Op;
  readonly opcode: OpcodeName;
  /** How often it is drawn, against the others. */
  readonly weight: number;
  readonly needs?: RequestFlag;
  /** It sends nothing, and so names its transport in place of a route. */
  readonly isLocal?: true;
  /** It needs no window, indirect key or special queue, so any endpoint can post it. */
  readonly isBindable?: true;
  /** Adds the rest of the options. */
  complete(draft: Draft): void;
}

export const build = (op: Op, options: Options): Wqe => (wqe[op] as (options: object) => Wqe)(options);

const MAX_READ_DS = 512 / OCTOWORD_BYTES;
const LARGEST_MTU = 4096;
const MAX_FRAME_BYTES = 9216;
const MAX_MSS = 2 ** 14 - 1;
const MAX_STRIDE_PART = 2 ** 15;
const STATUS_BYTES = 64;
const RADDR_OCTOWORDS = 1;
const BLOCK_OCTOWORDS = BLOCK_BYTES / OCTOWORD_BYTES;
const UMR_HEAD_OCTOWORDS = 2 * BLOCK_OCTOWORDS;

/** The size of the control segment and the route together, which is that of an empty send. */
function headOctowords({ transport, options }: Draft): number {
  return transport === 'rc' ? 1 : build('send', { qpn: 0, route: options.route }).ds;
}

function gather({ choices, limits }: Draft, room: number, maxLength: number, rules?: Partial<ListRules>): Piece[] {
  const allowsEmpty = limits.emptyBuffers ?? true;
  const area = limits.binding?.source;
  const usual = { room: Math.max(room, 0), maxLength, minPieces: 0, allowsInline: true, allowsEmpty, area };
  return pieces(choices, limits, rules ? { ...usual, ...rules } : usual);
}

function solicit({ choices, limits, options }: Draft): void {
  options.solicited = limits.flags.includes('solicited') && choices.chance('solicited', 0.3);
}

function send(draft: Draft): void {
  const { transport, limits, options } = draft;
  const isDatagram = transport === 'ud' || transport === 'ipoib';
  const longest = isDatagram ? LARGEST_MTU : transport === 'eth' ? MAX_FRAME_BYTES : limits.maxLength;
  const header = (options.route as { header?: Uint8Array }).header?.length ?? 0;
  options.data = gather(draft, limits.maxDs - headOctowords(draft), limits.binding?.maxSend ?? longest - header);
  solicit(draft);
}

function transfer(draft: Draft): void {
  const { op, choices, limits, options } = draft;
  const { binding, maxDs, emptyBuffers = false } = limits;
  const room = (op === 'read' ? Math.min(maxDs, MAX_READ_DS) : maxDs) - headOctowords(draft) - RADDR_OCTOWORDS;
  const scatter = op === 'read' && { allowsInline: false, allowsEmpty: emptyBuffers, area: binding?.destination };
  const data = gather(draft, room, binding?.remote.length ?? limits.maxLength, scatter || undefined);
  options.remote = remoteBuffer(choices.group('remote'), lengthOf(data), binding?.remote);
  options.data = data;
}

function withWord(name: string, ...parts: Form['complete'][]): Form['complete'] {
  return (draft) => {
    for (const part of parts) part(draft);
    draft.options[name] = bits(draft.choices, 'imm', 32);
  };
}

function atomic(op: Op, opcode: OpcodeName, operands: readonly string[]): Form {
  const isMasked = op.startsWith('masked');
  const complete = ({ choices, limits: { binding }, options }: Draft): void => {
    const size = isMasked && choices.chance('narrow') ? 4 : 8;
    options.remote = remoteBuffer(choices.group('remote'), size, binding?.remote, size);
    options.result = localBuffer(choices.group('result'), size, binding?.destination);
    if (isMasked) options.size = size;
    for (const name of operands) options[name] = wideBits(choices, name, 8 * size);
  };
  return { op, opcode, weight: 2, isBindable: true, complete };
}

function tso(draft: Draft): void {
  const { choices, limits, options } = draft;
  const rules = { minPieces: 1, allowsInline: false, allowsEmpty: false };
  options.data = gather(draft, limits.maxDs - headOctowords(draft), 2 ** 18, rules);
  options.mss = 1 + choices.upTo('mss', MAX_MSS - 1, edgy);
}

function multiPacket(draft: Draft): void {
  // The WQE starts with the control segment and an Ethernet segment that has no header.
  const limits = { ...draft.limits, maxBuffers: Math.max(draft.limits.maxBuffers, 1) };
  const room = Math.max(limits.maxDs - 2, 1);
  draft.options.packets = gather({ ...draft, limits }, room, MAX_FRAME_BYTES, { minPieces: 1, allowsEmpty: false });
}

function bindWindow({ choices, limits, options }: Draft): void {
  const rkey = bits(choices, 'key', 32);
  // A bind moves its key on by one in the low byte, as `ibv_inc_rkey` does.
  const newRkey = ((rkey & ~0xff) | ((rkey + 1) & 0xff)) >>> 0;
  const memory = localBuffer(choices.group('memory'), lengthUpTo(choices, limits.maxLength));
  Object.assign(options, {
    type: 1 + choices.upTo('type', 1),
    rkey,
    newRkey,
    memory,
    access: subset(choices, ALL_RIGHTS),
  });
}

function indirectKey({ op, choices, limits, options }: Draft): void {
  const isList = op === 'keyList';
  // The list is padded to whole blocks, and an interleaved one has a header.
  const room = limits.maxDs - (limits.maxDs % BLOCK_OCTOWORDS) - UMR_HEAD_OCTOWORDS - Number(!isList);
  const most = Math.max(Math.min(room, limits.maxBuffers), 1);
  options.key = bits(choices, 'key', 32);
  options.access = subset(choices, ALL_RIGHTS);
  options.entries = choices.list('data', 1, most, listLengths(1)).map((item) => {
    const entry = localBuffer(item, lengthUpTo(item, Math.min(isList ? Infinity : MAX_STRIDE_PART, limits.maxLength)));
    return isList ? entry : { ...entry, skip: item.upTo('skip', MAX_STRIDE_PART - 1, edgy) };
  });
  if (!isList) options.repeat = 1 + bits(choices, 'repeat', 16);
}

function memcpy({ choices, limits, options }: Draft): void {
  const length = lengthUpTo(choices, limits.maxLength);
  const place = (name: string, size: number, alignment = 1): Options => {
    const { address, lkey } = localBuffer(choices.group(name), size, undefined, alignment);
    return { address, lkey };
  };
  const status = place('status', STATUS_BYTES, STATUS_BYTES);
  Object.assign(options, {
    source: place('source', length),
    destination: place('destination', length),
    length,
    status,
  });
}

function nop({ choices, limits, options }: Draft): void {
  options.ds = 1 + choices.upTo('ds', limits.maxDs - 1, edgy);
}

function localInvalidate({ choices, options }: Draft): void {
  options.key = bits(choices, 'key', 32);
}

const local = { weight: 1, isLocal: true } as const;
const bindable = { weight: 2, isBindable: true } as const;

/** Shrinking moves towards the first. */
export const forms: readonly Form[] = [
  { ...bindable, op: 'send', opcode: 'SEND', weight: 6, complete: send },
  { ...bindable, op: 'write', opcode: 'RDMA_WRITE', weight: 6, complete: transfer },
  { ...bindable, op: 'read', opcode: 'RDMA_READ', weight: 3, complete: transfer },
  { ...bindable, op: 'send', opcode: 'SEND_IMM', needs: 'imm', complete: withWord('imm', send) },
  { ...bindable, op: 'write', opcode: 'RDMA_WRITE_IMM', needs: 'imm', complete: withWord('imm', transfer, solicit) },
  { op: 'send', opcode: 'SEND_INVAL', weight: 1, needs: 'invalidate', complete: withWord('invalidateRkey', send) },
  atomic('fetchAdd', 'ATOMIC_FA', ['add']),
  atomic('compareSwap', 'ATOMIC_CS', ['compare', 'swap']),
  atomic('maskedFetchAdd', 'ATOMIC_MASKED_FA', ['add', 'fieldBoundary']),
  atomic('maskedCompareSwap', 'ATOMIC_MASKED_CS', ['compare', 'swap', 'compareMask', 'swapMask']),
  { op: 'tso', opcode: 'TSO', weight: 1, complete: tso },
  { ...local, op: 'multiPacket', opcode: 'ENHANCED_MPSW', complete: multiPacket },
  { ...local, op: 'nop', opcode: 'NOP', isBindable: true, complete: nop },
  { ...local, op: 'localInvalidate', opcode: 'UMR', complete: localInvalidate },
  { ...local, op: 'bindWindow', opcode: 'UMR', complete: bindWindow },
  { ...local, op: 'keyList', opcode: 'UMR', complete: indirectKey },
  { ...local, op: 'keyInterleaved', opcode: 'UMR', complete: indirectKey },
  { ...local, op: 'memcpy', opcode: 'MMO', complete: memcpy },
];
