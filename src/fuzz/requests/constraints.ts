// What a user can say of the requests that they want, and the limits that the generator works within.

import { choice, integer, requireList } from '../../base/values.js';
import { GRH_BYTES } from '../../format/context.js';
import { MAX_DS, MAX_WQE_BYTES, OCTOWORD_BYTES } from '../../format/field.js';
import { transports } from '../../format/opcodes.js';
import type { Route, Sge, U64 } from '../../wqe/index.js';

export const requestFlags = ['signaled', 'solicited', 'fence', 'imm', 'invalidate'] as const;
export type RequestFlag = (typeof requestFlags)[number];

export const inlineModes = ['mixed', 'alone', 'only', 'none'] as const;
export type InlineMode = (typeof inlineModes)[number];

/** What an encoder supports. Whatever is left out is limited only by the WQE format. */
export interface RequestLimits {
  /** The number of items in `data`, inline pieces included. */
  readonly minBuffers?: number | undefined;
  readonly maxBuffers?: number | undefined;
  /**
   * - `mixed`, the default: inline pieces and buffers, in any order.
   * - `alone`: either one inline piece or buffers, as libmlx5 has it.
   * - `only`: always one inline piece, where the opcode allows that.
   * - `none`: never.
   */
  readonly inline?: InlineMode | undefined;
  /** The inline bytes of one request. */
  readonly maxInline?: number | undefined;
  /** All the bytes of one message. The default is 2 GiB. */
  readonly maxLength?: number | undefined;
  /** The size of the WQE, in 16-byte units. */
  readonly maxDs?: number | undefined;
  /** Whether `data` may hold buffers of length 0. By default it may, except in a read. */
  readonly emptyBuffers?: boolean | undefined;
  /** The flags that may be set. The default is all. */
  readonly flags?: readonly RequestFlag[] | undefined;
}

/** The parts of an `Endpoint` that generators read. */
export interface LiveEndpoint {
  readonly qp: {
    readonly number: number;
    readonly transport: string;
    readonly caps: Readonly<Record<'maxSendSge' | 'maxRecvSge' | 'maxInline' | 'maxWqeBytes', number>>;
  };
  readonly mr: Sge;
  readonly remote: { readonly address: U64; readonly length: number; readonly rkey: number };
  readonly route: Route | undefined;
}

/** Memory under one key. */
export interface Area {
  readonly address: bigint;
  readonly length: number;
  readonly key: number;
}

/** A queue pair that exists, and memory that its requests may name. */
export interface Binding {
  readonly qpn: number;
  readonly route: Route;
  readonly source: Area;
  readonly destination: Area;
  readonly remote: Area;
  readonly maxBuffers: number;
  readonly maxInline: number;
  readonly maxWqeBytes: number;
  /** The longest message that the peer can receive. */
  readonly maxSend: number;
}

export interface Limits
  extends Readonly<Record<'minBuffers' | 'maxBuffers' | 'maxInline' | 'maxLength' | 'maxDs', number>> {
  readonly inline: InlineMode;
  readonly emptyBuffers: boolean | undefined;
  readonly flags: readonly RequestFlag[];
  readonly binding: Binding | undefined;
}

export const MAX_MESSAGE_BYTES = 2 ** 31;
/** No port has a smaller MTU than this, and a datagram must fit in one. */
const SMALLEST_MTU = 256;

export const listOf = <Item>(given: Item | readonly Item[]): readonly Item[] =>
  Array.isArray(given) ? given : [given as Item];

export function limitsOf(given: RequestLimits, binding?: Binding): Limits {
  const { maxBuffers = MAX_DS, maxInline = MAX_WQE_BYTES, maxLength = MAX_MESSAGE_BYTES, maxDs = MAX_DS } = given;
  const within = (name: string, value: number, min: number, max: number): number =>
    Math.min(integer(name, value, min, Number.MAX_SAFE_INTEGER), max);
  const mostBuffers = within('maxBuffers', maxBuffers, 0, binding?.maxBuffers ?? MAX_DS);
  const mostInline = within('maxInline', maxInline, 0, binding?.maxInline ?? MAX_WQE_BYTES);
  const { inline = 'mixed', flags = requestFlags } = given;
  choice('inline', inline, inlineModes);
  for (const flag of requireList('flags', flags)) choice('a flag', flag, requestFlags);
  if (inline === 'only' && mostInline === 0) throw new RangeError("inline is 'only', and no inline byte is allowed");
  return {
    minBuffers: integer('minBuffers', given.minBuffers ?? 0, 0, inline === 'only' ? 1 : mostBuffers),
    maxBuffers: mostBuffers,
    maxInline: mostInline,
    maxLength: within('maxLength', maxLength, 1, MAX_MESSAGE_BYTES),
    maxDs: within('maxDs', maxDs, 1, (binding?.maxWqeBytes ?? MAX_WQE_BYTES) / OCTOWORD_BYTES),
    inline: mostInline === 0 ? 'none' : inline,
    emptyBuffers: given.emptyBuffers,
    flags,
    binding,
  };
}

/** Requests gather from the first half of the endpoint's buffer, and reads and atomics fill the second. */
export function bindingOf({ qp, mr, remote, route }: LiveEndpoint): Binding {
  const { transport } = qp;
  choice("the endpoint's transport", transport, transports);
  const { maxSendSge, maxInline, maxWqeBytes } = qp.caps;
  if (maxWqeBytes === 0 || transport === 'eth') throw new RangeError('the endpoint must be an mlx5 one, and not eth');
  if (Math.min(mr.length, remote.length) < 2 * GRH_BYTES)
    throw new RangeError(`both endpoints' buffers must hold at least ${2 * GRH_BYTES} bytes`);
  const half = mr.length >>> 1;
  return {
    qpn: qp.number,
    route: route ?? { transport: 'rc' },
    source: { address: BigInt(mr.address), length: half, key: mr.lkey },
    destination: { address: BigInt(mr.address) + BigInt(half), length: half, key: mr.lkey },
    remote: { address: BigInt(remote.address), length: remote.length, key: remote.rkey },
    maxBuffers: maxSendSge,
    maxInline,
    maxWqeBytes,
    maxSend: transport === 'ud' ? Math.min(remote.length - GRH_BYTES, SMALLEST_MTU) : remote.length,
  };
}
