// What a WQE does to memory, written from the layout table alone. It shares nothing with the software NIC.

import { readBits } from '../../format/bits.js';
import { GRH_BYTES } from '../../format/context.js';
import type { Field, SegmentLayout } from '../../format/field.js';
import { fetches, Opcode, opcodeInfo } from '../../format/opcodes.js';
import { findField } from '../../format/segments/index.js';
import type { FuzzCase } from '../cases/case.js';
import { Fields, Kind } from '../cases/fields.js';
import { forEachPointer, messageLength, type StagedWqe } from '../cases/staged-wqe.js';
import { receiveEntries } from '../cases/testbed.js';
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

function gather(staged: StagedWqe, memory: MemoryModel): void {
  for (let position = 1; position < staged.count; position++) {
    const kind = staged.kindAt(position);
    const at = staged.offsetAt(position);
    if (kind === Kind.data) {
      memory.take(
        staged.get(Fields.lkey, at),
        staged.getAddress(Fields.address, at),
        staged.get(Fields.byteCount, at),
        'local',
      );
    } else if (kind === Kind.inline || kind === Kind.eth) {
      const length = staged.get(kind === Kind.eth ? Fields.headerSize : Fields.inlineCount, at);
      memory.takeInline(staged.bytes, at + staged.layoutAt(position).size, length);
    }
  }
}

const remoteKey = (staged: StagedWqe): number => staged.get(Fields.rkey, staged.find(Kind.raddr));
const remoteAddress = (staged: StagedWqe): number => staged.getAddress(Fields.remoteAddress, staged.find(Kind.raddr));

function receive({ transport, receive: kind }: FuzzCase, memory: MemoryModel): void {
  let header = transport === 'ud' ? GRH_BYTES : 0;
  for (const { lkey, address, length } of receiveEntries[kind]) {
    const skipped = Math.min(header, length);
    memory.writeUndefined(lkey, address, skipped);
    memory.put(lkey, address + skipped, length - skipped, 'remote');
    header -= skipped;
  }
}

/** Adds, dropping the carry out of each bit of `boundaries`. */
function addInFields(first: bigint, second: bigint, boundaries: bigint): bigint {
  return ((first & ~boundaries) + (second & ~boundaries)) ^ ((first ^ second) & boundaries);
}

function atomicResult(staged: StagedWqe, position: number, old: bigint): bigint {
  const layout: SegmentLayout = staged.layoutAt(position);
  const operand = (field: Field | undefined, absent = 0n): bigint =>
    field ? BigInt(readBits(staged.bytes, staged.offsetAt(position), field)) : absent;
  const [value, second] = layout.fields;
  const opcode = staged.get(Fields.opcode);
  if (opcode === Opcode.ATOMIC_FA) return old + operand(value);
  if (opcode === Opcode.ATOMIC_MASKED_FA) return addInFields(old, operand(value), operand(second));
  if ((old ^ operand(second)) & operand(findField(layout, 'compare_mask'), ALL_BITS)) return old;
  const replaced = operand(findField(layout, 'swap_mask'), ALL_BITS);
  return (old & ~replaced) | (operand(value) & replaced);
}

/** The target is a little-endian word. A 4-byte result is big-endian; the order of an 8-byte one is a card's setting. */
function atomic(staged: StagedWqe, memory: MemoryModel, simulated: boolean): void {
  let position = 1;
  while (staged.kindAt(position - 1) !== Kind.raddr) position++;
  const isNarrow = staged.layoutAt(position).fields[0]?.width === 32;
  const { word } = memory;
  memory.take(remoteKey(staged), remoteAddress(staged), isNarrow ? 4 : 8, 'remote');
  const old = isNarrow ? BigInt(word.getUint32(0, true)) : word.getBigUint64(0, true);
  word.setBigUint64(0, atomicResult(staged, position, old), true);
  memory.putBack(remoteKey(staged), remoteAddress(staged));
  if (isNarrow) word.setUint32(0, Number(old));
  else word.setBigUint64(0, old, true);
  forEachPointer(staged, (key, address, length) => {
    memory.put(key, address, length, 'local');
    if (!simulated) memory.markUndefined(key, address, length);
  });
}

function writeStatus(staged: StagedWqe, memory: MemoryModel): void {
  const metadata = staged.find(Kind.mmo);
  memory.writeUndefined(staged.get(Fields.lkey, metadata), staged.getAddress(Fields.address, metadata), STATUS_BYTES);
}

function copy(staged: StagedWqe, memory: MemoryModel): void {
  let isSource = true;
  forEachPointer(staged, (key, address, length) => {
    if (isSource) memory.take(key, address, length, 'local');
    else memory.put(key, address, length, 'local');
    isSource = false;
  });
  writeStatus(staged, memory);
}

/** Applies a WQE that succeeds and reaches its peer. Afterwards `memory` holds its message. */
export function applySuccess(staged: StagedWqe, fuzzCase: FuzzCase, memory: MemoryModel, simulated: boolean): void {
  const shape = opcodeInfo[staged.get(Fields.opcode)]?.shape;
  if (shape === 'send') {
    gather(staged, memory);
    if (fuzzCase.transport !== 'eth') receive(fuzzCase, memory);
  } else if (shape === 'write') {
    gather(staged, memory);
    memory.put(remoteKey(staged), remoteAddress(staged), memory.length, 'remote');
  } else if (shape === 'read') {
    memory.take(remoteKey(staged), remoteAddress(staged), messageLength(staged), 'remote');
    forEachPointer(staged, (key, address, length) => memory.put(key, address, length, 'local'));
  } else if (shape === 'atomic' || shape === 'maskedAtomic') atomic(staged, memory, simulated);
  else if (shape === 'memoryToMemory') copy(staged, memory);
  else if (shape === 'umr') memory.keys.apply(staged);
}

/** The peer gets to refuse a message only if the buffers that it is gathered from are sound, beneath any indirect key too. */
export function followLocalBuffers(staged: StagedWqe, memory: MemoryModel): void {
  if (fetches(staged.get(Fields.opcode))) return;
  forEachPointer(staged, (key, address, length) => memory.follow(key, address, length, false));
}

export function markReceiveUndefined({ receive: kind }: FuzzCase, memory: MemoryModel): void {
  for (const { lkey, address, length } of receiveEntries[kind])
    if (kind !== 'readOnly') memory.markUndefined(lkey, address, length);
}

/** Nobody knows how much moves before a bad local buffer is met, so the message's proper destinations may hold anything. */
export function markDestinationsUndefined(staged: StagedWqe, fuzzCase: FuzzCase, memory: MemoryModel): void {
  const shape = opcodeInfo[staged.get(Fields.opcode)]?.shape;
  if (shape === 'send') markReceiveUndefined(fuzzCase, memory);
  if (shape === 'memoryToMemory') writeStatus(staged, memory);
  // The peer has its say first, and may find a fault beneath an indirect key.
  if (fetches(staged.get(Fields.opcode)))
    memory.follow(remoteKey(staged), remoteAddress(staged), messageLength(staged), shape !== 'read');
  if (shape !== 'read' && staged.find(Kind.raddr) !== 0)
    memory.markUndefined(remoteKey(staged), remoteAddress(staged), messageLength(staged));
  if (shape !== 'write' && shape !== 'send')
    forEachPointer(staged, (key, address, length) => memory.markUndefined(key, address, length));
}

/** The frames of an Ethernet send whose message is in `memory`. */
export function framesOf(staged: StagedWqe, { message }: MemoryModel): ExpectedFrame[] {
  const ethernet = staged.find(Kind.eth);
  const rewritten = staged.get(Fields.checksums, ethernet) === 0 ? 0 : CHECKSUM_REACH;
  if (staged.get(Fields.opcode) !== Opcode.TSO) return [{ bytes: message, rewritten }];
  const header = staged.get(Fields.headerSize, ethernet);
  const mss = staged.get(Fields.mss, ethernet);
  const frames: ExpectedFrame[] = [];
  for (let at = header; at < message.length || frames.length === 0; at += mss) {
    frames.push({ bytes: message.subarray(at - header, at + mss), rewritten: Math.max(header, TCP_HEADERS_BYTES) });
  }
  return frames;
}
