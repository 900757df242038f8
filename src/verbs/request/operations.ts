// For each `op` of an ordinary request: the check of its values, and the WQE that libmlx5 would build from them.

import { addend, integer, listOf, MAX_U16, MAX_U32, required, rkeyOf, unsigned64 } from '../../base/values.js';
import type { LocalBuffer } from '../../format/context.js';
import type { Operation } from '../../format/operations.js';
import type { ControlOptions } from '../../wqe/build/control.js';
import type { InlineData } from '../../wqe/build/data.js';
import type { ReliableRoute } from '../../wqe/build/route.js';
import { type Transport, type Wqe, wqe } from '../../wqe/index.js';
import { accessFlags, checkedAccess } from '../memory/access.js';
import { IndirectKey, MemoryWindow } from '../memory/movable-keys.js';
import { MemoryRegion } from '../memory/region.js';
import type { QueuePairBase } from '../queue-pair/base.js';
import type { Resource } from '../resource.js';
import type { InterleavedEntry, OrdinaryRequest } from './types.js';
import { type Buffer, bufferOf, bytesOf, remoteOf } from './values.js';
import { memcpyStatus, splitFrame } from './wqe-parts.js';

const ATOMIC_BYTES = 8;
const MAX_MSS = 0x3fff;
const ETHERNET_HEADER_BYTES = 14;
const CHECKSUMS = ['l3', 'l4'] as const;

/** What a builder takes for every operation. */
export interface Common extends ControlOptions {
  readonly transport: Transport | undefined;
  /** Typed for the builder that takes the fewest. */
  readonly route: ReliableRoute | undefined;
}

/** Members that `RequestFields` also has go to libmlx5 under those names. */
export interface CheckedOperation {
  readonly kind: Operation;
  /** It stays on this side, so it has no route. */
  readonly isLocal?: boolean;
  readonly solicited?: boolean;
  readonly checksum?: boolean;
  readonly address?: bigint;
  readonly operand?: bigint;
  readonly swap?: bigint;
  /** A bind gets these two only when it is posted, since each bind moves its window's key on. */
  rkey?: number;
  immediate?: number;
  readonly access?: number;
  readonly repeat?: number;
  readonly mss?: number;
  readonly entries?: readonly Buffer[];
  readonly bytes?: Uint8Array | undefined;
  readonly window?: MemoryWindow;
  readonly region?: MemoryRegion;
  readonly key?: IndirectKey;
  /** Names what the verbs calls cannot express, so that only `build` can. */
  readonly beyondVerbs?: string | undefined;
  build(this: CheckedOperation, common: Common): Wqe;
}

function pieceOf(given: LocalBuffer | InlineData): Buffer | InlineData {
  const { inline } = required('an item of data', given) as Partial<InlineData>;
  return inline === undefined ? bufferOf(given as LocalBuffer) : { inline: bytesOf('inline', inline) };
}

/** `data` is the whole payload in order, for a builder. `fields` are the same for the verbs calls, if they can say it. */
function payloadOf({ inline, data = [] }: { inline?: Uint8Array; data?: readonly (LocalBuffer | InlineData)[] }) {
  const bytes = inline === undefined ? undefined : bytesOf('inline', inline);
  const pieces = listOf('data', data, pieceOf);
  const entries = pieces.filter((piece): piece is Buffer => !('inline' in piece));
  const isMixed = entries.length < pieces.length || (bytes !== undefined && entries.length > 0);
  const fields = { entries, bytes, beyondVerbs: isMixed ? 'inline data among buffers' : undefined };
  return { data: bytes ? [{ inline: bytes }, ...pieces] : pieces, fields };
}

const optionalWord = (name: string, value: number | undefined): number | undefined =>
  value === undefined ? undefined : integer(name, value);

function atomicOf(request: RequestFor<'compareSwap' | 'fetchAdd'>) {
  const remote = remoteOf(request.remote);
  const given: LocalBuffer | undefined = request.result;
  const result = given && bufferOf(given);
  if (result?.length !== ATOMIC_BYTES) throw new RangeError(`an atomic's result must be a buffer of 8 bytes`);
  return { remote, result };
}

// The card has 16 bits for the length and for the stride, and libmlx5 would truncate them.
function interleavedEntryOf(given: InterleavedEntry): Buffer & { readonly skip: number } {
  const buffer = bufferOf(given);
  const length = integer("an entry's length", buffer.length, 1, MAX_U16);
  return { ...buffer, skip: integer("an entry's skip", given.skip ?? 0, 0, MAX_U16 - length) };
}

/** libmlx5 needs the object behind a key, so a number is looked up among the device's. */
function keyHolder<Holder extends Resource>(
  qp: QueuePairBase,
  name: string,
  given: Holder | number,
  kind: abstract new (...args: never[]) => Holder,
): Holder {
  const holder = typeof given === 'number' ? qp.pd.holderOfKey(name, given) : given;
  return qp.requireRelative(name, holder as Holder, kind);
}

/** An interleaved layout spends one of the key's entries on its `header`. */
function layoutOf<Entry>(
  request: RequestFor<'keyList' | 'keyInterleaved'>,
  qp: QueuePairBase,
  entryOf: (given: LocalBuffer) => Entry,
  header: number,
) {
  const key = keyHolder(qp, 'key', request.key, IndirectKey);
  const access = checkedAccess(request.access);
  const entries = listOf('entries', request.entries, entryOf);
  integer("the number of buffers in this key's layout", entries.length, 1, key.maxEntries - header);
  return {
    fields: { isLocal: true, key, access: accessFlags(access), entries },
    options: { key: key.lkey, access, entries },
  };
}

type Op = OrdinaryRequest['op'];
type RequestFor<Name extends Op> = Extract<OrdinaryRequest, { op: Name }>;

export const operationChecks: {
  readonly [Name in Op]: (request: RequestFor<Name>, qp: QueuePairBase) => CheckedOperation;
} = {
  send(request, qp) {
    const { data, fields } = payloadOf(request);
    const imm = optionalWord('imm', request.imm);
    const { invalidateRkey: key } = request;
    const invalidateRkey = key === undefined ? undefined : rkeyOf('invalidateRkey', key);
    if (imm !== undefined && invalidateRkey !== undefined)
      throw new RangeError('a send carries imm or invalidateRkey, not both');
    const isFrame = qp.transport === 'eth';
    const checksum = isFrame && Boolean(request.checksum);
    return {
      kind: imm !== undefined ? 'sendImm' : invalidateRkey !== undefined ? 'sendInvalidate' : 'send',
      immediate: imm ?? invalidateRkey,
      solicited: Boolean(request.solicited),
      checksum,
      ...fields,
      build(common) {
        if (!isFrame) return wqe.send({ ...common, data, imm, invalidateRkey });
        const { header, rest } = splitFrame(qp.pd, data);
        return wqe.send({
          ...common,
          data: rest,
          route: { transport: 'eth', header, checksum: checksum ? CHECKSUMS : [] },
        });
      },
    };
  },

  write(request) {
    const remote = remoteOf(request.remote);
    const { data, fields } = payloadOf(request);
    const imm = optionalWord('imm', request.imm);
    return {
      kind: imm === undefined ? 'write' : 'writeImm',
      immediate: imm,
      solicited: Boolean(request.solicited),
      ...remote,
      ...fields,
      build: (common) => wqe.write({ ...common, remote, data, imm }),
    };
  },

  read(request) {
    const remote = remoteOf(request.remote);
    const data = listOf('data', request.data, bufferOf);
    return { kind: 'read', ...remote, entries: data, build: (common) => wqe.read({ ...common, remote, data }) };
  },

  compareSwap(request) {
    const { remote, result } = atomicOf(request);
    const compare = unsigned64('compare', request.compare);
    const swap = unsigned64('swap', request.swap);
    const build = (common: Common): Wqe => wqe.compareSwap({ ...common, remote, result, compare, swap });
    return { kind: 'compareSwap', ...remote, entries: [result], operand: compare, swap, build };
  },

  fetchAdd(request) {
    const { remote, result } = atomicOf(request);
    const add = addend('add', request.add);
    const build = (common: Common): Wqe => wqe.fetchAdd({ ...common, remote, result, add });
    return { kind: 'fetchAdd', ...remote, entries: [result], operand: add, build };
  },

  tso(request) {
    const header = bytesOf('header', request.header);
    if (header.length < ETHERNET_HEADER_BYTES) throw new RangeError('a TSO header has at least 14 bytes');
    const mss = integer('mss', request.mss, 1, MAX_MSS);
    const { data, fields } = payloadOf(request);
    const checksum = Boolean(request.checksum);
    const route = { transport: 'eth', header, checksum: checksum ? CHECKSUMS : [] } as const;
    return {
      kind: 'tso',
      entries: fields.entries,
      bytes: header,
      mss,
      checksum,
      beyondVerbs: fields.entries.length < data.length ? 'inline data after a TSO header' : undefined,
      build: (common) => wqe.tso({ ...common, route, mss, data }),
    };
  },

  bindWindow(request, qp) {
    const window = keyHolder(qp, 'window', request.window, MemoryWindow);
    const region = keyHolder(qp, 'region', request.region, MemoryRegion);
    const memory = region.range(request.offset ?? 0, request.length);
    const access = checkedAccess(request.access);
    return {
      kind: 'bindWindow',
      isLocal: true,
      window,
      region,
      address: memory.address,
      operand: BigInt(memory.length),
      access: accessFlags(access),
      build(common) {
        const keys = { rkey: this.rkey as number, newRkey: this.immediate as number };
        return wqe.bindWindow({ ...common, ...keys, type: window.type, memory, access });
      },
    };
  },

  localInvalidate(request) {
    const key = rkeyOf('key', request.key);
    return {
      kind: 'localInvalidate',
      isLocal: true,
      immediate: key,
      build: (common) => wqe.localInvalidate({ ...common, key }),
    };
  },

  memcpy(request, qp) {
    const length = integer('length', request.length, 1, MAX_U32);
    const sideOf = (side: Omit<LocalBuffer, 'length'>): Buffer =>
      bufferOf({ address: side?.address, lkey: side?.lkey, length });
    const source = sideOf(request.source);
    const destination = sideOf(request.destination);
    const build = (common: Common): Wqe =>
      wqe.memcpy({ ...common, source, destination, length, status: memcpyStatus(qp.pd) });
    return { kind: 'memcpy', isLocal: true, entries: [source, destination], build };
  },

  keyList(request, qp) {
    const { fields, options } = layoutOf(request, qp, bufferOf, 0);
    return { kind: 'keyList', ...fields, build: (common) => wqe.keyList({ ...common, ...options }) };
  },

  keyInterleaved(request, qp) {
    const { fields, options } = layoutOf(request, qp, interleavedEntryOf, 1);
    const repeat = integer('repeat', request.repeat, 1, MAX_U32);
    return {
      kind: 'keyInterleaved',
      ...fields,
      repeat,
      build: (common) => wqe.keyInterleaved({ ...common, ...options, repeat }),
    };
  },
};
