import fc, { type Arbitrary } from 'fast-check';
import { type OpcodeName, opcodes, type Transport } from '../format/opcodes.js';
import { type Wqe, wqe } from '../wqe/index.js';

type Op =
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

export type WqeRequest = {
  [Name in Op]: {
    readonly op: Name;
    readonly transport: Transport;
    readonly options: Parameters<(typeof wqe)[Name]>[0];
    readonly wqe: Wqe;
  };
}[Op];

type Members = Record<string, Arbitrary<unknown>>;

// Together they stay within the 1008 bytes of a WQE and the 2 GiB of a message.
const MAX_PIECES = 6;
const MAX_INLINE_BYTES = 120;
const MAX_BUFFER_BYTES = 2 ** 27;

const bits = (width: number): Arbitrary<number> => fc.integer({ min: 0, max: 2 ** width - 1 });
const wideBits = (width: number): Arbitrary<bigint> => fc.bigInt({ min: 0n, max: 2n ** BigInt(width) - 1n });
const bytes = (minLength: number, maxLength: number): Arbitrary<Uint8Array> =>
  fc.uint8Array({ minLength, maxLength, size: 'max' });
const record = (members: Members): Arbitrary<object> => fc.record(members, { noNullPrototype: true });
const some = (item: Arbitrary<unknown>, minLength: number): Arbitrary<unknown[]> =>
  fc.array(item, { minLength, maxLength: MAX_PIECES });
const aligned = (alignment: number): Arbitrary<bigint> =>
  wideBits(64).map((address) => address - (address % BigInt(alignment)));

const length = fc.integer({ min: 1, max: MAX_BUFFER_BYTES });
const place = { address: wideBits(64), lkey: bits(32) };
const buffer = record({ ...place, length });
const piece = fc.oneof(buffer, record({ inline: bytes(1, MAX_INLINE_BYTES) }));
const remote = (alignment: number): Arbitrary<object> => record({ address: aligned(alignment), rkey: bits(32) });
const access = fc.subarray(['localWrite', 'remoteRead', 'remoteWrite', 'remoteAtomic']);

const control = {
  qpn: bits(24),
  index: bits(16),
  signaled: fc.boolean(),
  fence: fc.constantFrom('none', 'small', 'fence', 'fenceAndSmall'),
};

const grh = record({
  dgid: bytes(16, 16),
  gidIndex: bits(8),
  hopLimit: bits(8),
  trafficClass: bits(8),
  flowLabel: bits(20),
});
const addressVector = fc.oneof(
  record({ dlid: bits(16), sl: bits(4), compact: fc.boolean() }),
  record({ dlid: bits(16), sl: bits(4), grh }),
  record({ dmac: bytes(6, 6), udpPort: bits(16), grh }),
);
const datagram = { remoteQpn: bits(24), qkey: bits(32), av: addressVector };
const ethernet = { header: bytes(18, 80), checksum: fc.subarray(['l3', 'l4']) };
const routes: Record<Transport, Members> = {
  rc: {},
  uc: {},
  ud: datagram,
  xrc: { srqn: bits(24) },
  dci: { dctn: bits(24), dcKey: wideBits(64), av: addressVector },
  eth: ethernet,
  ipoib: { ...datagram, ...ethernet },
};

function atomic(size: number, operands: readonly string[]): Members {
  const result = record({ ...place, length: fc.constant(size) });
  return { remote: remote(size), result, ...Object.fromEntries(operands.map((name) => [name, wideBits(8 * size)])) };
}

const masked = (op: Op, opcode: OpcodeName, operands: readonly string[]): Form[] =>
  [4, 8].map((size) => ({ op, opcode, members: { ...atomic(size, operands), size: fc.constant(size) } }));

interface Form {
  readonly op: Op;
  readonly opcode: OpcodeName;
  readonly members: Members;
  /** It sends nothing, and so names its transport in place of a route. */
  readonly isLocal?: true;
}

const message = { data: some(piece, 0), solicited: fc.boolean() };
const indirect = { key: bits(32), access };
const stride = record({ ...place, length: fc.integer({ min: 1, max: 2 ** 15 }), skip: bits(15) });
const forms: readonly Form[] = [
  { op: 'send', opcode: 'SEND', members: message },
  { op: 'send', opcode: 'SEND_IMM', members: { ...message, imm: bits(32) } },
  { op: 'send', opcode: 'SEND_INVAL', members: { ...message, invalidateRkey: bits(32) } },
  { op: 'write', opcode: 'RDMA_WRITE', members: { data: message.data, remote: remote(1) } },
  { op: 'write', opcode: 'RDMA_WRITE_IMM', members: { ...message, remote: remote(1), imm: bits(32) } },
  { op: 'read', opcode: 'RDMA_READ', members: { data: some(buffer, 0), remote: remote(1) } },
  { op: 'compareSwap', opcode: 'ATOMIC_CS', members: atomic(8, ['compare', 'swap']) },
  { op: 'fetchAdd', opcode: 'ATOMIC_FA', members: atomic(8, ['add']) },
  ...masked('maskedCompareSwap', 'ATOMIC_MASKED_CS', ['compare', 'swap', 'compareMask', 'swapMask']),
  ...masked('maskedFetchAdd', 'ATOMIC_MASKED_FA', ['add', 'fieldBoundary']),
  { op: 'tso', opcode: 'TSO', members: { data: some(buffer, 1), mss: fc.integer({ min: 1, max: 2 ** 14 - 1 }) } },
  { op: 'multiPacket', opcode: 'ENHANCED_MPSW', isLocal: true, members: { packets: some(piece, 1) } },
  { op: 'nop', opcode: 'NOP', isLocal: true, members: { ds: fc.integer({ min: 1, max: 63 }) } },
  { op: 'localInvalidate', opcode: 'UMR', isLocal: true, members: { key: bits(32) } },
  {
    op: 'bindWindow',
    opcode: 'UMR',
    isLocal: true,
    members: { type: fc.constantFrom(1, 2), rkey: bits(32), memory: buffer, access },
  },
  { op: 'keyList', opcode: 'UMR', isLocal: true, members: { ...indirect, entries: some(buffer, 1) } },
  {
    op: 'keyInterleaved',
    opcode: 'UMR',
    isLocal: true,
    members: { ...indirect, entries: some(stride, 1), repeat: fc.integer({ min: 1, max: 2 ** 16 }) },
  },
  {
    op: 'memcpy',
    opcode: 'MMO',
    isLocal: true,
    members: {
      source: record(place),
      destination: record(place),
      length,
      status: record({ ...place, address: aligned(64) }),
    },
  },
];

/** A bind moves its key on by one in the low byte, as `ibv_inc_rkey` does. */
function completed(op: Op, drawn: object): object {
  if (op !== 'bindWindow') return drawn;
  const { rkey } = drawn as { rkey: number };
  return { ...drawn, newRkey: ((rkey & ~0xff) | ((rkey + 1) & 0xff)) >>> 0 };
}

export function requestsOn(transport: Transport): { op: Op; arbitrary: Arbitrary<WqeRequest> }[] {
  const named = { transport: fc.constant(transport) };
  return forms
    .filter(({ opcode }) => opcodes[opcode].transports?.includes(transport) ?? true)
    .map(({ op, members, isLocal }) => {
      const way = isLocal ? named : { route: record({ ...named, ...routes[transport] }) };
      const arbitrary = record({ ...control, ...way, ...members }).map((drawn) => {
        const options = completed(op, drawn);
        return { op, transport, options, wqe: (wqe[op] as (options: object) => Wqe)(options) } as WqeRequest;
      });
      return { op, arbitrary };
    });
}
