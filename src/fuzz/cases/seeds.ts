// Valid WQEs of every opcode and transport that the software NIC runs. All cases start from these.

import { ALL_RIGHTS } from '../../format/context.js';
import { OCTOWORD_BYTES } from '../../format/field.js';
import { type OpcodeName, opcodes } from '../../format/opcodes.js';
import { layoutOf } from '../../format/segments/index.js';
import type { ConnectedRoute, ReliableRoute } from '../../wqe/build/route.js';
import { segment, Wqe, wqe } from '../../wqe/index.js';
import { lengthOf, type Piece } from '../requests/buffers.js';
import { type FuzzTransport, fuzzTransports, type Step } from './case.js';
import { type Random, weighted } from './random.js';
import { bytesOfWqe } from './staged-wqe.js';
import {
  ARENA_START,
  INDIRECT_ENTRIES,
  Keys,
  pristine,
  CLIENT_QPN as qpn,
  REMOTE_RIGHTS,
  routeOf,
  type TestbedBuffer,
  type TestbedKey,
  within,
} from './testbed.js';

const MIN_INLINE_HEADER = 18;
const STATUS_BYTES = 64;
const LIST_ALIGNMENT = 2048;
const UMR_HEAD_BYTES = ['ctrl', 'umr', 'mkey'].reduce((sum, type) => sum + layoutOf(type).size, 0);
const SIGNALED_SHARE = 0.85;

// Ethernet, IPv4 and TCP, between two addresses set aside for documentation.
const TCP_HEADER = Uint8Array.from([
  ...[2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1, 0x08, 0x00],
  ...[0x45, 0, 0, 40, 0, 1, 0x40, 0, 64, 6, 0, 0, 192, 0, 2, 1, 192, 0, 2, 2],
  ...[0x30, 0x39, 0, 80, 0, 0, 0, 1, 0, 0, 0, 0, 0x50, 0x18, 0xff, 0xff, 0, 0, 0, 0],
]);

// Around the sizes at which a WQE gains an octoword or a block, or a payload fits a CQE.
const LENGTHS = [1, 2, 4, 8, 11, 12, 13, 16, 28, 29, 31, 32, 33, 44, 60, 63, 64, 65, 100, 128];
const PIECE_COUNTS = weighted([
  [1, 0],
  [10, 1],
  [5, 2],
  [3, 3],
  [1, 6],
]);
const FENCES = weighted<false | 'small' | 'fence' | true>([
  [12, false],
  [1, 'small'],
  [1, 'fence'],
  [1, true],
]);
const SOURCES = weighted([
  [12, Keys.source],
  [1, Keys.listKey],
  [1, Keys.stripedKey],
]);
const SINKS = weighted([
  [12, Keys.sink],
  [1, Keys.listKey],
  [1, Keys.stripedKey],
]);
const TARGETS = weighted([
  [8, Keys.remote],
  [1, Keys.peerWindow],
  [1, Keys.listKey],
  [1, Keys.stripedKey],
]);

function somewhereIn(key: TestbedKey, length: number, random: Random, alignment = 1): TestbedBuffer {
  const places = Math.floor((key.length - length) / alignment);
  return within(key, (random.chance(0.1) ? random.pick([0, places]) : random.between(0, places)) * alignment, length);
}

function noise(length: number, random: Random): Uint8Array {
  const start = random.below(pristine.length - length);
  return pristine.subarray(start, start + length);
}

function pointers(keys: readonly TestbedKey[], count: number, random: Random): TestbedBuffer[] {
  const buffers = [];
  for (let left = count; left > 0; left--) buffers.push(somewhereIn(random.pick(keys), random.pick(LENGTHS), random));
  return buffers;
}

function gather(random: Random): Piece[] {
  const pieces: Piece[] = pointers(SOURCES, random.pick(PIECE_COUNTS), random);
  if (random.chance(0.3)) pieces[random.below(pieces.length)] = { inline: noise(random.pick(LENGTHS), random) };
  return pieces;
}

function target(length: number, random: Random, alignment = 1): TestbedBuffer {
  const key = random.pick(TARGETS);
  return somewhereIn(length <= key.length ? key : Keys.remote, length, random, alignment);
}

const signaled = (random: Random): boolean => random.chance(SIGNALED_SHARE);
const route = (transport: FuzzTransport, random: Random) => routeOf(transport, random.chance(0.2));

function send(transport: FuzzTransport, random: Random, imm?: number, invalidateRkey?: number): Wqe {
  const header = TCP_HEADER.subarray(0, random.chance(0.5) ? MIN_INLINE_HEADER : TCP_HEADER.length);
  return wqe.send({
    qpn,
    signaled: signaled(random),
    fence: random.pick(FENCES),
    solicited: random.chance(0.1),
    route:
      transport === 'eth'
        ? { transport, header, checksum: random.chance(0.2) ? ['l3', 'l4'] : [] }
        : route(transport, random),
    data: gather(random),
    imm,
    invalidateRkey,
  });
}

function write(transport: FuzzTransport, random: Random, imm?: number): Wqe {
  const data = gather(random);
  const remote = target(lengthOf(data), random);
  const way = route(transport, random) as ConnectedRoute;
  return wqe.write({ qpn, signaled: signaled(random), fence: random.pick(FENCES), route: way, remote, data, imm });
}

function read(transport: FuzzTransport, random: Random): Wqe {
  const data = pointers(SINKS, random.pick(PIECE_COUNTS), random);
  const remote = target(lengthOf(data), random);
  const way = route(transport, random) as ReliableRoute;
  return wqe.read({ qpn, signaled: signaled(random), fence: random.pick(FENCES), route: way, remote, data });
}

const arena = new DataView(pristine.buffer);

function atomic(name: 'compareSwap' | 'fetchAdd' | 'maskedCompareSwap' | 'maskedFetchAdd'): Seed {
  return (transport, random) => {
    const size = name.startsWith('masked') && random.chance(0.5) ? 4 : 8;
    const operand = (): bigint => (size === 4 ? BigInt(random.word()) : random.long());
    const remote = target(size, random, size);
    // Half of the comparisons hold, or nothing would ever be swapped.
    const holds = remote.address >= ARENA_START && random.chance(0.5);
    const present = holds ? arena.getBigUint64(remote.address - ARENA_START, true) : operand();
    const value = operand();
    const mask = operand();
    return wqe[name]({
      qpn,
      signaled: signaled(random),
      route: route(transport, random) as ReliableRoute,
      remote,
      result: somewhereIn(Keys.sink, size, random),
      size,
      compare: BigInt.asUintN(8 * size, present),
      compareMask: operand(),
      swap: value,
      swapMask: mask,
      add: value,
      fieldBoundary: mask,
    });
  };
}

function tso(_: FuzzTransport, random: Random): Wqe {
  const data = pointers(SOURCES, random.between(1, 3), random);
  const way = { transport: 'eth', header: TCP_HEADER, checksum: ['l3', 'l4'] } as const;
  return wqe.tso({ qpn, signaled: signaled(random), route: way, mss: random.pick([16, 64, 100, 1460]), data });
}

export function memcpy(transport: FuzzTransport, random: Random): Wqe {
  const length = random.pick(LENGTHS);
  return wqe.memcpy({
    qpn,
    transport,
    signaled: signaled(random),
    length,
    source: somewhereIn(random.pick(SOURCES), length, random),
    destination: somewhereIn(random.pick(SINKS), length, random),
    status: within(Keys.inbox, Keys.inbox.length - STATUS_BYTES, STATUS_BYTES),
  });
}

/** A UMR, and the key as it is afterwards. */
export interface KeyChange {
  readonly umr: Wqe;
  readonly key: TestbedKey;
}

function bind(transport: FuzzTransport, random: Random): KeyChange {
  const type = random.chance(0.5) ? 1 : 2;
  const window = type === 1 ? Keys.sharedWindow : Keys.freeWindow;
  const memory = somewhereIn(Keys.remote, 8 * random.between(1, 64), random, 8);
  const zeroBased = type === 2 && random.chance(0.3);
  const access = random.chance(0.7) ? REMOTE_RIGHTS : [random.pick(REMOTE_RIGHTS)];
  const options = { qpn, transport, signaled: signaled(random), type, memory, access, zeroBased } as const;
  const key = { ...window, key: window.key + 1, address: zeroBased ? 0 : memory.address, length: memory.length };
  return { umr: wqe.bindWindow({ ...options, rkey: window.key, newRkey: key.key }), key };
}

function configure(transport: FuzzTransport, random: Random): KeyChange {
  const indirect = random.pick([Keys.freeKey, Keys.freeKey, Keys.listKey]);
  const access = random.chance(0.7) ? ALL_RIGHTS : [random.pick(ALL_RIGHTS)];
  const options = { qpn, transport, signaled: signaled(random), key: indirect.key, access };
  if (random.chance(0.5)) {
    // Now and then more than the key can hold.
    const entries = pointers([Keys.remote, Keys.inbox], random.between(1, INDIRECT_ENTRIES + 1), random);
    return { umr: wqe.keyList({ ...options, entries }), key: { ...indirect, length: lengthOf(entries) } };
  }
  const repeat = random.between(1, 4);
  const entries = Array.from({ length: random.between(1, 3) }, (_, column) => ({
    ...within(Keys.remote, 640 * column, random.pick(LENGTHS)),
    skip: random.pick([0, 1, 8, 32]),
  }));
  const key = { ...indirect, length: repeat * lengthOf(entries) };
  return { umr: wqe.keyInterleaved({ ...options, entries, repeat }), key };
}

/** A UMR whose list lies in memory. That holds noise, which matters only to a later use of the key. */
function listByPointer(transport: FuzzTransport, random: Random): Wqe {
  const { umr } = configure(transport, random);
  const address = ARENA_START + LIST_ALIGNMENT * random.between(1, 2);
  const pointer = segment('listPointer', { mkey: Keys.source.key, address });
  const joined = Wqe.fromSegments([umr.bytes.subarray(0, UMR_HEAD_BYTES), pointer], transport);
  return joined.with({ 'ctrl.ds': joined.byteLength / OCTOWORD_BYTES, 'umr.flags': 0 });
}

export function invalidation(transport: FuzzTransport, key: number, random: Random): Wqe {
  return wqe.localInvalidate({ qpn, transport, signaled: signaled(random), fence: 'small', key });
}

export function keyChange(transport: FuzzTransport, random: Random): KeyChange {
  if (random.chance(0.45)) return bind(transport, random);
  if (random.chance(0.75)) return configure(transport, random);
  const key = random.pick([Keys.listKey, Keys.stripedKey]);
  return { umr: invalidation(transport, key.key, random), key };
}

/** A write from or to a key that has just changed, which shows what the change did. */
export function useOf(key: TestbedKey, transport: FuzzTransport, random: Random): Wqe {
  const length = random.chance(0.3) ? key.length : random.between(1, key.length);
  const keyed = somewhereIn(key, length, random);
  const isTarget = key.kind === 'window' || random.chance(0.5);
  const data = [isTarget ? somewhereIn(Keys.source, length, random) : keyed];
  const remote = isTarget ? keyed : somewhereIn(Keys.remote, length, random);
  const fence = random.chance(0.9) && 'small';
  return wqe.write({ qpn, signaled: true, fence, route: routeOf(transport) as ConnectedRoute, remote, data });
}

/** A write of what a copy has just put in place. */
export function useOfCopy(copy: Wqe, transport: FuzzTransport, random: Random): Wqe {
  const [address, length, lkey] = ['address', 'byteCount', 'lkey'].map((name) =>
    Number(copy.get(`data[1].${name}`)),
  ) as [number, number, number];
  const remote = somewhereIn(Keys.remote, length, random);
  const way = routeOf(transport) as ConnectedRoute;
  return wqe.write({
    qpn,
    signaled: true,
    fence: random.chance(0.7),
    route: way,
    remote,
    data: [{ address, length, lkey }],
  });
}

/** A READ, and a write that sends what it reads or changes what it reads from. */
export function readThenWrite(transport: FuzzTransport, random: Random): Wqe[] {
  const length = random.between(1, 64);
  const [sink, read] = [somewhereIn(Keys.sink, length, random), somewhereIn(Keys.remote, length, random)];
  const forwards = random.chance(0.5);
  const data = [forwards ? sink : somewhereIn(Keys.source, length, random)];
  const remote = forwards ? somewhereIn(Keys.remote, length, random) : read;
  const common = { qpn, signaled: true, route: routeOf(transport) as ReliableRoute };
  return [
    wqe.read({ ...common, remote: read, data: [sink] }),
    wqe.write({ ...common, fence: random.pick(['fence', true, false, false] as const), remote, data }),
  ];
}

type Seed = (transport: FuzzTransport, random: Random) => Wqe;

const seeds = {
  NOP: (transport, random) =>
    wqe.nop({ qpn, transport, signaled: signaled(random), ds: random.pick([1, 1, 2, 4, 5, 16]) }),
  SEND: send,
  SEND_IMM: (transport, random) => send(transport, random, random.word()),
  SEND_INVAL: (transport, random) => send(transport, random, undefined, Keys.peerWindow.key),
  RDMA_WRITE: write,
  RDMA_WRITE_IMM: (transport, random) => write(transport, random, random.word()),
  RDMA_READ: read,
  ATOMIC_CS: atomic('compareSwap'),
  ATOMIC_FA: atomic('fetchAdd'),
  ATOMIC_MASKED_CS: atomic('maskedCompareSwap'),
  ATOMIC_MASKED_FA: atomic('maskedFetchAdd'),
  TSO: tso,
  UMR: (transport, random) =>
    random.chance(0.2) ? listByPointer(transport, random) : keyChange(transport, random).umr,
  MMO: memcpy,
} as const satisfies Partial<Record<OpcodeName, Seed>>;

export type SeededOpcode = keyof typeof seeds;
export const seededOpcodes = Object.keys(seeds) as SeededOpcode[];

export interface Pair {
  readonly opcode: SeededOpcode;
  readonly transport: FuzzTransport;
}

/** Every opcode with every transport on which it is known to complete. */
export const pairs: readonly Pair[] = seededOpcodes.flatMap((opcode) => {
  const known = opcodes[opcode].completesOn ?? opcodes[opcode].transports;
  return fuzzTransports.filter((transport) => known?.includes(transport)).map((transport) => ({ opcode, transport }));
});

export function rawStep(built: Wqe): Step {
  return { bytes: bytesOfWqe(built), via: 'raw' };
}

export function seedStep({ opcode, transport }: Pair, random: Random): Step {
  return rawStep(seeds[opcode](transport, random));
}
