/** The builder's options as JSON: `{"op": "send", "qpn": 420, ...}`. */
import * as v from 'valibot';
import {
  access,
  bytes,
  canonical,
  choice,
  fields,
  flag,
  isObject,
  listOf,
  parse,
  sge,
  sgeFields,
  text,
  u32,
  u64,
  version,
} from '../../base/schema.js';
import { type Transport, transports } from '../../format/opcodes.js';
import { fieldOf } from '../../format/segments/index.js';
import { wqe } from '../build/builder.js';
import type { Wqe } from '../wqe.js';

function named(type: string, name: string): v.GenericSchema<unknown, string> {
  const { values, bits } = fieldOf(type, name);
  return choice(Object.keys(values ?? bits ?? {}));
}

const piece = v.lazy((value) => (isObject(value) && 'inline' in value ? fields({ inline: bytes }, {}) : sge));
const localAddress = fields({ address: u64, lkey: u32 }, {});
const remote = fields({ address: u64, rkey: u32 }, {});
const checksum = listOf(named('eth', 'cs_flags'));

const grh = fields({ dgid: text }, { gidIndex: u32, hopLimit: u32, trafficClass: u32, flowLabel: u32 });
const path = { sl: u32, staticRate: u32, forceLoopback: flag };
const av = v.lazy((value) =>
  isObject(value) && 'dmac' in value
    ? fields({ dmac: text, grh }, { ...path, udpPort: u32 })
    : fields({ dlid: u32 }, { ...path, pathBits: u32, grh, compact: flag }),
);
const datagram = { remoteQpn: u32, qkey: u32, av };
const parser = fields(
  {},
  { outerL3: u32, outerL4: u32, innerL3: u32, innerL4: u32, flags: listOf(named('eth', 'swp_flags')) },
);
const ethernet = { header: bytes, vlan: u32, checksum, metadata: u32, parser };

const transport = choice(transports);
const routes: Readonly<Record<Transport, v.GenericSchema>> = {
  rc: fields({ transport }, {}),
  uc: fields({ transport }, {}),
  ud: fields({ transport, ...datagram }, {}),
  xrc: fields({ transport, srqn: u32 }, {}),
  dci: fields({ transport, dctn: u32, dcKey: u64, av }, { streamId: u32 }),
  eth: fields({ transport }, ethernet),
  ipoib: fields({ transport, ...datagram }, ethernet),
};
const route = v.lazy((value) => {
  const chosen = v.safeParse(transport, isObject(value) ? value.transport : undefined);
  return chosen.success ? routes[chosen.output] : fields({ transport }, isObject(value) ? anyKeysOf(value) : {});
});

/** Lets an object's other keys pass, so that its bad transport is what gets reported. */
function anyKeysOf({ transport: _, ...rest }: Record<string, unknown>): v.ObjectEntries {
  return Object.fromEntries(Object.keys(rest).map((key) => [key, v.unknown()]));
}

const header = { op: text, version, comment: v.unknown() };
const control = {
  ...header,
  index: u32,
  signaled: flag,
  completion: named('ctrl', 'ce'),
  fence: v.lazy((value) => (typeof value === 'boolean' ? flag : named('ctrl', 'fm'))),
  solicited: flag,
  signature: flag,
  with: v.record(v.string(), u64, 'with must be an object of field paths and values'),
};

function operation(required: v.ObjectEntries, optional: v.ObjectEntries): v.GenericSchema {
  return fields({ qpn: u32, ...required }, { ...control, ...optional });
}

const gather = { inline: bytes, data: listOf(piece) };
const atomic = { remote, result: sge };
const local = { transport };

const schemas: Readonly<Record<keyof typeof wqe, v.GenericSchema>> = {
  send: operation({}, { route, ...gather, imm: u32, invalidateRkey: u32 }),
  write: operation({ remote }, { route, ...gather, imm: u32 }),
  read: operation({ remote, data: listOf(sge) }, { route }),
  compareSwap: operation({ ...atomic, compare: u64, swap: u64 }, { route }),
  fetchAdd: operation({ ...atomic, add: u64 }, { route }),
  maskedCompareSwap: operation(
    { ...atomic, size: u32, compare: u64, swap: u64, compareMask: u64, swapMask: u64 },
    { route },
  ),
  maskedFetchAdd: operation({ ...atomic, size: u32, add: u64 }, { route, fieldBoundary: u64 }),
  tso: operation({ route, mss: u32 }, gather),
  multiPacket: operation({ packets: listOf(piece) }, { legacy: flag, checksum, metadata: u32 }),
  localInvalidate: operation({ key: u32 }, local),
  bindWindow: operation({ type: u32, rkey: u32, newRkey: u32, memory: sge, access }, { ...local, zeroBased: flag }),
  keyList: operation({ key: u32, access, entries: listOf(sge) }, local),
  keyInterleaved: operation(
    { key: u32, access, entries: listOf(fields(sgeFields, { skip: u32 })), repeat: u32 },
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
  receive: fields(
    { data: listOf(sge) },
    { ...header, stride: u32, next: u32, signature: fields({ qpn: u32, counter: u32 }, {}) },
  ),
};

/** Builds what a description asks for. Throws a TypeError or RangeError that names the field. */
export function buildDescription(description: Readonly<Record<string, unknown>>): Wqe | Uint8Array {
  const op = canonical(Object.keys(schemas) as (keyof typeof wqe)[], description.op, 'op');
  const options = parse(schemas[op], description, 'the description') as { with?: Record<string, bigint> };
  const built = (wqe[op] as (options: unknown) => Wqe | Uint8Array)(options);
  return built instanceof Uint8Array || options.with === undefined ? built : built.with(options.with);
}
