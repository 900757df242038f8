// What a WQE does to memory, written from the layout table alone. It shares nothing with the software NIC.
import { readBits } from '../../wqe/bits.js';
import type { Field, SegmentLayout } from '../../wqe/format/field.js';
import { Opcode } from '../../wqe/format/opcodes.js';
import { findField } from '../../wqe/format/segments.js';
import { type FuzzCase, opcodeInfo } from '../cases/case.js';
import { Fields, Kind } from '../cases/fields.js';
import { GRH_BYTES, receiveEntries } from '../cases/scene.js';
import { messageLength, type Slate } from '../cases/slate.js';
import type { MemoryModel } from './memory.js';

const STATUS_BYTES = 64;
const ALL_BITS = -1n;
/** Checksums are filled in no further into a frame than this, in any packet that the seeds can become. */
const CHECKSUM_REACH = 128;
const TCP_HEADERS_BYTES = 54;

export interface ExpectedFrame {
  readonly bytes: Uint8Array;
  /** The card rewrites lengths and checksums in this many bytes at the start. */
  readonly rewritten: number;
}

function forEachPointer(slate: Slate, visit: (key: number, address: number, length: number) => void): void {
  for (let position = 1; position < slate.count; position++) {
    if (slate.kindAt(position) !== Kind.data) continue;
    const at = slate.offsetAt(position);
    visit(slate.get(Fields.lkey, at), slate.getAddress(Fields.address, at), slate.get(Fields.byteCount, at));
  }
}

function gather(slate: Slate, memory: MemoryModel): void {
  for (let position = 1; position < slate.count; position++) {
    const kind = slate.kindAt(position);
    const at = slate.offsetAt(position);
    if (kind === Kind.data) {
      memory.take(
        slate.get(Fields.lkey, at),
        slate.getAddress(Fields.address, at),
        slate.get(Fields.byteCount, at),
        'local',
      );
    } else if (kind === Kind.inline || kind === Kind.eth) {
      const length = slate.get(kind === Kind.eth ? Fields.headerSize : Fields.inlineCount, at);
      memory.takeInline(slate.bytes, at + slate.layoutAt(position).size, length);
    }
  }
}

const remoteKey = (slate: Slate): number => slate.get(Fields.rkey, slate.find(Kind.raddr));
const remoteAddress = (slate: Slate): number => slate.getAddress(Fields.remoteAddress, slate.find(Kind.raddr));

function receive({ transport, receive: kind }: FuzzCase, memory: MemoryModel): void {
  let header = transport === 'ud' ? GRH_BYTES : 0;
  for (const { lkey, address, length } of receiveEntries[kind]) {
    const skipped = Math.min(header, length);
    memory.scribble(lkey, address, skipped);
    memory.put(lkey, address + skipped, length - skipped, 'remote');
    header -= skipped;
  }
}

/** Adds, dropping the carry out of each bit of `boundaries`. */
function addInFields(first: bigint, second: bigint, boundaries: bigint): bigint {
  let sum = first;
  for (let carry = second; carry !== 0n; ) [sum, carry] = [sum ^ carry, (sum & carry & ~boundaries) << 1n];
  return sum;
}

function atomicResult(slate: Slate, position: number, old: bigint): bigint {
  const layout: SegmentLayout = slate.layoutAt(position);
  const operand = (field: Field | undefined, absent = 0n): bigint =>
    field ? BigInt(readBits(slate.bytes, slate.offsetAt(position), field)) : absent;
  const [value, second] = layout.fields;
  const opcode = slate.get(Fields.opcode);
  if (opcode === Opcode.ATOMIC_FA) return old + operand(value);
  if (opcode === Opcode.ATOMIC_MASKED_FA) return addInFields(old, operand(value), operand(second));
  if ((old ^ operand(second)) & operand(findField(layout, 'compare_mask'), ALL_BITS)) return old;
  const replaced = operand(findField(layout, 'swap_mask'), ALL_BITS);
  return (old & ~replaced) | (operand(value) & replaced);
}

/** The target is a little-endian word. A 4-byte result is big-endian; the order of an 8-byte one is a card's setting. */
function atomic(slate: Slate, memory: MemoryModel, simulated: boolean): void {
  let position = 1;
  while (slate.kindAt(position - 1) !== Kind.raddr) position++;
  const isNarrow = slate.layoutAt(position).fields[0]?.width === 32;
  const { word } = memory;
  memory.take(remoteKey(slate), remoteAddress(slate), isNarrow ? 4 : 8, 'remote');
  const old = isNarrow ? BigInt(word.getUint32(0, true)) : word.getBigUint64(0, true);
  word.setBigUint64(0, atomicResult(slate, position, old), true);
  memory.putBack(remoteKey(slate), remoteAddress(slate));
  if (isNarrow) word.setUint32(0, Number(old));
  else word.setBigUint64(0, old, true);
  forEachPointer(slate, (key, address, length) => {
    memory.put(key, address, length, 'local');
    if (!simulated) memory.loosen(key, address, length);
  });
}

function writeStatus(slate: Slate, memory: MemoryModel): void {
  const metadata = slate.find(Kind.mmo);
  memory.scribble(slate.get(Fields.lkey, metadata), slate.getAddress(Fields.address, metadata), STATUS_BYTES);
}

function copy(slate: Slate, memory: MemoryModel): void {
  let isSource = true;
  forEachPointer(slate, (key, address, length) => {
    if (isSource) memory.take(key, address, length, 'local');
    else memory.put(key, address, length, 'local');
    isSource = false;
  });
  writeStatus(slate, memory);
}

/** Applies a WQE that succeeds and reaches its peer. Afterwards `memory` holds its message. */
export function applySuccess(slate: Slate, fuzzCase: FuzzCase, memory: MemoryModel, simulated: boolean): void {
  const shape = opcodeInfo[slate.get(Fields.opcode)]?.shape;
  if (shape === 'send') {
    gather(slate, memory);
    if (fuzzCase.transport !== 'eth') receive(fuzzCase, memory);
  } else if (shape === 'write') {
    gather(slate, memory);
    memory.put(remoteKey(slate), remoteAddress(slate), memory.length, 'remote');
  } else if (shape === 'read') {
    memory.take(remoteKey(slate), remoteAddress(slate), messageLength(slate), 'remote');
    forEachPointer(slate, (key, address, length) => memory.put(key, address, length, 'local'));
  } else if (shape === 'atomic' || shape === 'maskedAtomic') atomic(slate, memory, simulated);
  else if (shape === 'memoryToMemory') copy(slate, memory);
  else if (shape === 'umr') memory.keys.apply(slate);
}

/** The peer gets to refuse a message only if the sender's own buffers are sound, beneath any indirect key too. */
export function followLocalBuffers(slate: Slate, memory: MemoryModel): void {
  const shape = opcodeInfo[slate.get(Fields.opcode)]?.shape;
  forEachPointer(slate, (key, address, length) =>
    memory.follow(key, address, length, shape !== 'send' && shape !== 'write'),
  );
}

export function loosenReceive({ receive: kind }: FuzzCase, memory: MemoryModel): void {
  for (const { lkey, address, length } of receiveEntries[kind])
    if (kind !== 'readOnly') memory.loosen(lkey, address, length);
}

/** Nobody knows how much moves before a bad local buffer is met, so the message's proper destinations may hold anything. */
export function loosenDestinations(slate: Slate, fuzzCase: FuzzCase, memory: MemoryModel): void {
  const shape = opcodeInfo[slate.get(Fields.opcode)]?.shape;
  if (shape === 'send') loosenReceive(fuzzCase, memory);
  if (shape === 'memoryToMemory') writeStatus(slate, memory);
  if (shape !== 'read' && slate.find(Kind.raddr) !== 0)
    memory.loosen(remoteKey(slate), remoteAddress(slate), messageLength(slate));
  if (shape !== 'write' && shape !== 'send')
    forEachPointer(slate, (key, address, length) => memory.loosen(key, address, length));
}

/** The frames of an Ethernet send whose message is in `memory`. */
export function framesOf(slate: Slate, { message }: MemoryModel): ExpectedFrame[] {
  const ethernet = slate.find(Kind.eth);
  const rewritten = slate.get(Fields.checksums, ethernet) === 0 ? 0 : CHECKSUM_REACH;
  if (slate.get(Fields.opcode) !== Opcode.TSO) return [{ bytes: message, rewritten }];
  const header = slate.get(Fields.headerSize, ethernet);
  const mss = slate.get(Fields.mss, ethernet);
  const frames: ExpectedFrame[] = [];
  for (let at = header; at < message.length || frames.length === 0; at += mss) {
    frames.push({ bytes: message.subarray(at - header, at + mss), rewritten: Math.max(header, TCP_HEADERS_BYTES) });
  }
  return frames;
}
