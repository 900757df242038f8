/** Random descriptions of everything that libmlx5 can build, for each transport. */
import fc from 'fast-check';

export interface Case {
  queue: string;
  api: 'ibv_post_send' | 'ibv_wr';
  /** How near the ring's end the WQE starts. */
  blocksLeft: number;
  /** The `ibv_rate` of its address handle. */
  rate: number;
  description: Record<string, unknown>;
}

export const ETH_HEADER_BYTES = 18;

// fast-check favours values near the limits, which is where packing goes wrong.
const bits = (width: number) => fc.bigInt(0n, 2n ** BigInt(width) - 1n).map(Number);
const between = (min: number, max: number) => fc.integer({ min, max });
const u64 = fc.bigInt(0n, 2n ** 64n - 1n).map((value) => `0x${value.toString(16)}`);
const aligned64 = fc.bigInt(0n, 2n ** 61n - 1n).map((value) => `0x${(8n * value).toString(16)}`);
const hex = (min: number, max = min) =>
  fc.uint8Array({ minLength: min, maxLength: max, size: 'max' }).map((bytes) => Buffer.from(bytes).toString('hex'));
const record = (fields: Record<string, fc.Arbitrary<unknown>>) => fc.record(fields, { noNullPrototype: true });
const merged = (...parts: fc.Arbitrary<object>[]) => fc.tuple(...parts).map((objects) => Object.assign({}, ...objects));
const list = (item: fc.Arbitrary<unknown>, minLength: number, maxLength: number) =>
  fc.array(item, { minLength, maxLength });

const sge = (length: fc.Arbitrary<number>) => record({ address: u64, length, lkey: bits(32) });
const buffer = sge(between(1, 2 ** 31 - 1));
const pointers = record({ data: list(fc.oneof({ weight: 7, arbitrary: buffer }, sge(fc.constant(0))), 0, 8) });
const gather = fc.oneof(pointers, record({ inline: hex(0, 256) }));
const remote = record({ remote: record({ address: u64, rkey: bits(32) }) });
const atomic = record({ remote: record({ address: aligned64, rkey: bits(32) }), result: sge(fc.constant(8)) });
const imm = record({ imm: bits(32) });
const access = fc.subarray(['localWrite', 'remoteRead', 'remoteWrite', 'remoteAtomic']);
const place = record({ address: u64, lkey: bits(32) });

const globalRoute = { flowLabel: between(1, 2 ** 20 - 1), hopLimit: bits(8), trafficClass: bits(8) };
const infiniband = record({ dlid: between(1, 0xbfff), sl: bits(4), pathBits: bits(7) });
/** It is the kernel that finds the MAC address, so that is filled in once the address handle exists. */
const roce = fc.tuple(hex(8), bits(3), record(globalRoute)).map(([interfaceId, sl, grh]) => {
  const label = grh.flowLabel as number;
  const dgid = `fe80000000000000${interfaceId}`;
  return { dmac: '', sl, udpPort: 0xc000 | ((label & 0x3fff) ^ (label >> 14)), grh: { ...grh, dgid, gidIndex: 1 } };
});
const av = fc.oneof(infiniband, merged(infiniband, record({ grh: record({ ...globalRoute, dgid: hex(16) }) })), roce);

const checksum = fc.constantFrom([], ['l3', 'l4']);
const routes: Record<string, Record<string, fc.Arbitrary<unknown>>> = {
  rc: {},
  uc: {},
  ud: { remoteQpn: bits(24), qkey: bits(32), av },
  xrc: { srqn: bits(24) },
  dci: { dctn: bits(24), dcKey: u64, av, streamId: bits(16) },
  eth: { header: hex(ETH_HEADER_BYTES), checksum },
};

const bind = (type: number) =>
  fc.tuple(bits(24), bits(8), bits(8)).chain(([index, oldByte, newByte]) =>
    record({
      type: fc.constant(type),
      rkey: fc.constant(index * 256 + oldByte),
      newRkey: fc.constant(index * 256 + newByte),
      memory: sge(fc.oneof(between(1, 2 ** 31), fc.constant(0))),
      access,
      zeroBased: fc.boolean(),
    }),
  );

const reliable = ['rc', 'xrc', 'dci'];
const connected = [...reliable, 'uc'];
// libmlx5 44 adds up a list's lengths in an int, so only lists under 2 GiB get the right length from it.
const listed = sge(between(1, 2 ** 27));
const interleaved = merged(sge(between(1, 0x7fff)), record({ skip: between(0, 0x8000) }));

interface Operation {
  op: string;
  queues: string[];
  fields: fc.Arbitrary<object>;
  /** It sends nothing, so it has no route. */
  local?: true;
  api?: Case['api'];
}

const operations: Record<string, Operation> = {
  send: { op: 'send', queues: [...connected, 'ud'], fields: gather },
  'send with immediate': { op: 'send', queues: [...connected, 'ud'], fields: merged(gather, imm) },
  'send with invalidate': {
    op: 'send',
    queues: connected,
    fields: merged(gather, record({ invalidateRkey: bits(32) })),
  },
  write: { op: 'write', queues: connected, fields: merged(remote, gather) },
  'write with immediate': { op: 'write', queues: connected, fields: merged(remote, gather, imm) },
  read: { op: 'read', queues: reliable, fields: merged(remote, pointers) },
  'compare and swap': {
    op: 'compareSwap',
    queues: reliable,
    fields: merged(atomic, record({ compare: u64, swap: u64 })),
  },
  'fetch and add': { op: 'fetchAdd', queues: reliable, fields: merged(atomic, record({ add: u64 })) },
  'local invalidate': { op: 'localInvalidate', queues: connected, local: true, fields: record({ key: bits(32) }) },
  // The ibv_wr_* builder writes every window as type 2.
  'type 1 bind': { op: 'bindWindow', queues: ['rc', 'uc', 'xrc'], local: true, api: 'ibv_post_send', fields: bind(1) },
  'type 2 bind': { op: 'bindWindow', queues: connected, local: true, fields: bind(2) },
  'key list': {
    op: 'keyList',
    queues: ['rc'],
    local: true,
    api: 'ibv_wr',
    fields: record({ access, entries: list(listed, 1, 12) }),
  },
  'interleaved key': {
    op: 'keyInterleaved',
    queues: ['rc'],
    local: true,
    api: 'ibv_wr',
    fields: record({ access, entries: list(interleaved, 1, 11), repeat: between(1, 2 ** 31 - 1) }),
  },
  memcpy: {
    op: 'memcpy',
    queues: ['rc', 'dci'],
    local: true,
    api: 'ibv_wr',
    fields: record({ source: place, destination: place, length: between(1, 2 ** 30) }),
  },
  frame: {
    op: 'send',
    queues: ['eth'],
    fields: fc.oneof(record({ inline: hex(1, 200) }), record({ data: list(sge(between(1, 1500)), 1, 8) })),
  },
  tso: {
    op: 'tso',
    queues: ['eth'],
    fields: record({
      route: record({ transport: fc.constant('eth'), header: hex(14, 128), checksum }),
      mss: between(1, 2 ** 14 - 1),
      data: list(sge(between(1, 30_000)), 1, 8),
    }),
  },
};

function casesOf(queue: string, { op, fields, local, api }: Operation): fc.Arbitrary<Case> {
  const route = record({ transport: fc.constant(queue), ...routes[queue] });
  const common = record({
    op: fc.constant(op),
    signaled: fc.boolean(),
    solicited: fc.boolean(),
    fence: fc.boolean(),
    ...(local ? { transport: fc.constant(queue) } : { route }),
  });
  return fc.record({
    queue: fc.constant(queue),
    api: api ? fc.constant(api) : fc.constantFrom<Case['api']>('ibv_wr', queue === 'dci' ? 'ibv_wr' : 'ibv_post_send'),
    // libmlx5 misplaces the data segments when a TSO header crosses the ring's end, so such a WQE is no reference.
    blocksLeft: between(op === 'tso' ? 3 : 1, 6),
    rate: fc.constantFrom(0, 2, 3, 7),
    description: merged(common, fields),
  });
}

/** One arbitrary for each pair of operation and transport. */
export const sendCases: [string, fc.Arbitrary<Case>][] = Object.entries(operations).flatMap(([name, operation]) =>
  operation.queues.map((queue): [string, fc.Arbitrary<Case>] => [`${name} on ${queue}`, casesOf(queue, operation)]),
);

export const receiveLists = list(buffer, 0, 7);
