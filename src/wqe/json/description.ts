/** The builder's options as JSON: `{"op": "send", "qpn": 420, ...}`. */

import * as v from 'valibot';
import {
  bytes,
  canonical,
  choice,
  fields,
  flag,
  isObject,
  listOf,
  type OptionalFields,
  parse,
  type RequiredFields,
  type Schema,
  signed64,
  text,
  u32,
  u64,
  version,
} from '../../base/schema.js';
import type { Sge } from '../../format/context.js';
import { type Transport, transports } from '../../format/opcodes.js';
import { wqe } from '../build/builder.js';
import type { ControlOptions } from '../build/control.js';
import type { InlineData, RemoteBuffer } from '../build/data.js';
import { namesOf } from '../build/limits.js';
import type { ReceiveWqeOptions } from '../build/receive.js';
import type { EthernetOptions, GlobalRoute, InfinibandPath, RocePath, Route } from '../build/route.js';
import type { Wqe } from '../wqe.js';
import { access, sge, sgeFields } from './context.js';

type Builders = typeof wqe;
type Header = { op?: string; version?: number; comment?: unknown };
type Changes = { with?: Record<string, bigint> };
type RouteOn<Name extends Transport> = Omit<Extract<Route, { transport: Name }>, 'transport'> & {
  transport: Transport;
};

/** For a value of which the builder takes only some, and itself words the error for the rest. */
const narrowed = <Narrow>(schema: v.GenericSchema): Schema<Narrow> => schema as Schema<Narrow>;

function named<Name extends string>(type: string, name: string): Schema<Name> {
  return narrowed(choice(Object.keys(namesOf(type, name))));
}

const inline = fields<InlineData>({ inline: bytes }, {});
const piece = v.lazy((value) => (isObject(value) && 'inline' in value ? inline : sge));
const localAddress = fields<Omit<Sge, 'length'>>({ address: u64, lkey: u32 }, {});
const remote = fields<RemoteBuffer>({ address: u64, rkey: u32 }, {});

const grh = fields<GlobalRoute>({ dgid: text }, { gidIndex: u32, hopLimit: u32, trafficClass: u32, flowLabel: u32 });
const path = { sl: u32, staticRate: u32, forceLoopback: flag };
const roce = fields<RocePath>({ dmac: text, grh }, { ...path, udpPort: u32 });
const infiniband = fields<InfinibandPath>({ dlid: u32 }, { ...path, pathBits: u32, grh, compact: flag });
const av = v.lazy((value) => (isObject(value) && 'dmac' in value ? roce : infiniband));
const datagram = { remoteQpn: u32, qkey: u32, av };
const ethernet: OptionalFields<EthernetOptions> = {
  header: bytes,
  vlan: u32,
  checksum: listOf(named('eth', 'cs_flags')),
  metadata: u32,
  parser: fields<NonNullable<EthernetOptions['parser']>>(
    {},
    { outerL3: u32, outerL4: u32, innerL3: u32, innerL4: u32, flags: listOf(named('eth', 'swp_flags')) },
  ),
};

const transport = choice(transports);
const routes: { readonly [Name in Transport]: Schema<RouteOn<Name>> } = {
  rc: fields({ transport }, {}),
  uc: fields({ transport }, {}),
  ud: fields({ transport, ...datagram }, {}),
  xrc: fields({ transport, srqn: u32 }, {}),
  dci: fields({ transport, dctn: u32, dcKey: u64, av }, { streamId: u32 }),
  eth: fields({ transport }, ethernet),
  ipoib: fields({ transport, ...datagram }, ethernet),
};
const route = narrowed<never>(
  v.lazy((value) => {
    const chosen = v.safeParse(transport, isObject(value) ? value.transport : undefined);
    if (chosen.success) return routes[chosen.output];
    // Its other keys pass, so that the bad transport is what gets reported.
    const others = Object.keys(isObject(value) ? value : {}).filter((key) => key !== 'transport');
    return fields<unknown>({ transport }, Object.fromEntries(others.map((key) => [key, v.unknown()])));
  }),
);

const header: OptionalFields<Header> = { op: text, version, comment: v.unknown() };
const control: OptionalFields<ControlOptions & Changes> = {
  index: u32,
  signaled: flag,
  completion: named('ctrl', 'ce'),
  fence: v.lazy((value) => (typeof value === 'boolean' ? flag : named<never>('ctrl', 'fm'))),
  solicited: flag,
  signature: flag,
  with: v.record(v.string(), u64, 'with must be an object of field paths and values'),
};

/** Takes what the options have beyond those of every WQE. */
function operation<Options>(
  required: NoInfer<RequiredFields<Omit<Options, keyof ControlOptions>>>,
  optional: NoInfer<OptionalFields<Omit<Options, keyof ControlOptions>>>,
): Schema<Options> {
  return narrowed(fields<unknown>({ qpn: u32, ...required }, { ...header, ...control, ...optional }));
}

const gather = { inline: bytes, data: listOf(piece) };
const atomic = { remote, result: sge };
const local = { transport, route };
const size = narrowed<4 | 8>(u32);

const schemas: { readonly [Op in keyof Builders]: Schema<Parameters<Builders[Op]>[0]> } = {
  send: operation({}, { route, ...gather, imm: u32, invalidateRkey: u32 }),
  write: operation({ remote }, { route, ...gather, imm: u32 }),
  read: operation({ remote, data: listOf(sge) }, { route }),
  compareSwap: operation({ ...atomic, compare: u64, swap: u64 }, { route }),
  fetchAdd: operation({ ...atomic, add: signed64 }, { route }),
  maskedCompareSwap: operation(
    { ...atomic, size, compare: u64, swap: u64, compareMask: u64, swapMask: u64 },
    { route },
  ),
  maskedFetchAdd: operation({ ...atomic, size, add: signed64 }, { route, fieldBoundary: u64 }),
  tso: operation({ route, mss: u32 }, { ...gather, header: bytes }),
  multiPacket: operation(
    { packets: listOf(piece) },
    { route, legacy: flag, checksum: ethernet.checksum, metadata: u32 },
  ),
  localInvalidate: operation({ key: u32 }, local),
  bindWindow: operation(
    { type: narrowed<1 | 2>(u32), rkey: u32, newRkey: u32, memory: sge, access },
    { ...local, zeroBased: flag },
  ),
  keyList: operation({ key: u32, access, entries: listOf(sge) }, local),
  keyInterleaved: operation(
    { key: u32, access, entries: listOf(fields<Sge & { skip?: number }>(sgeFields, { skip: u32 })), repeat: u32 },
    local,
  ),
  memcpy: operation({ source: localAddress, destination: localAddress, length: u32, status: localAddress }, local),
  dump: operation({ buffer: sge }, local),
  waitCq: operation({ cqn: u32, count: u32 }, local),
  waitValue: operation(
    { condition: named('waitValue', 'condition'), value: u64 },
    { ...local, memory: localAddress, invert: flag, mask: u64, failIfUnmet: flag },
  ),
  enable: operation({ queue: choice(['send', 'receive']), targetQpn: u32, count: u32 }, local),
  setPsv: operation({ psv: u32 }, { ...local, transientSignature: u64 }),
  tagMatching: operation(
    { operation: named('tm', 'operation') },
    { ...local, entry: u32, softwareCount: u32, listCompletion: flag, tag: u64, mask: u64, buffer: sge },
  ),
  nop: operation({}, { ...local, ds: u32 }),
  opaque: operation({ opcode: u32 }, { ...local, opmod: u32, imm: u32, body: bytes }),
  receive: fields<ReceiveWqeOptions & Header>(
    { data: listOf(sge) },
    {
      ...header,
      stride: u32,
      next: u32,
      signature: fields<NonNullable<ReceiveWqeOptions['signature']>>({ qpn: u32, counter: u32 }, {}),
    },
  ),
};

type Description = Readonly<Record<string, unknown>>;

/** The builder that a description names, and its options. Throws a TypeError or RangeError that names the field. */
export function parseDescription(description: Description): { op: keyof Builders; options: Changes } {
  const op = canonical(Object.keys(schemas) as (keyof Builders)[], description.op, 'op');
  return { op, options: parse(narrowed<Changes>(schemas[op]), description, 'the description') };
}

export function buildDescription(description: Description): Wqe | Uint8Array {
  const { op, options } = parseDescription(description);
  const built = (wqe[op] as (options: unknown) => Wqe | Uint8Array)(options);
  return built instanceof Uint8Array || options.with === undefined ? built : built.with(options.with);
}
