// Changes to one WQE. They know no offsets: segments come from the sandbox's walk and fields from the layout table.

import { readBits } from '../../format/bits.js';
import {
  type BitRange,
  BLOCK_BYTES,
  MAX_DS,
  MAX_WQE_BYTES,
  OCTOWORD_BYTES,
  padToOctoword,
  type Field as TableField,
} from '../../format/field.js';
import { Opcode, opcodeInfo, type Transport } from '../../format/opcodes.js';
import { layouts } from '../../format/segments/index.js';
import { Fields, holdsLocalKey, Kind } from './fields.js';
import { MAX_INLINE } from './ordinary.js';
import { type Random, weighted } from './random.js';
import { messageLength, StagedWqe } from './staged-wqe.js';
import { positionOfKey, pristine, testbedKeys } from './testbed.js';

/** Gives false when the WQE has nothing for it to change. `donor` supplies segments to splice in. */
type Mutation = (staged: StagedWqe, random: Random, donor: () => StagedWqe) => boolean;

const LONG_BITS = 64;
const NOTHING = new Uint8Array(0);
const OPCODES = Object.values(Opcode);
/** A small receive, the MTUs, and drivers' largest message. */
const LENGTH_LIMITS = [24, 64, 1024, 2048, 4096, 4096, 2 ** 30];

/** Around an Ethernet header with and without a VLAN tag, the queue's limit, and as much as fits. */
const INLINE_LENGTHS = [0, 2, 13, 14, 17, 18, MAX_INLINE, MAX_INLINE + 1, MAX_WQE_BYTES];

/** What mutations need of a field, worked out once. */
interface Field extends BitRange {
  readonly named: readonly number[];
  /** Its named values are bits, and not alternatives. */
  readonly isFlags: boolean;
}

function fieldOf({ bitOffset, width, values, bits }: TableField): Field {
  return { bitOffset, width, named: Object.values(values ?? bits ?? {}), isFlags: bits !== undefined };
}

const namedFields = layouts.map(({ fields }) => fields.filter((field) => !field.reserved).map(fieldOf));
const reservedFields = layouts.map(({ fields }) => fields.filter((field) => field.reserved).map(fieldOf));
const swappableFields = layouts.map(({ fields, packed }) =>
  [...fields, ...packed].filter((field) => !field.reserved && field.width > 8 && field.width <= LONG_BITS).map(fieldOf),
);

/** The position of a segment that passes `test`, or -1. */
function someSegment(staged: StagedWqe, random: Random, test: (kind: number) => boolean): number {
  let chosen = -1;
  for (let position = 0, seen = 0; position < staged.count; position++) {
    if (test(staged.kindAt(position)) && random.below(++seen) === 0) chosen = position;
  }
  return chosen;
}

function onField(
  table: readonly Field[][],
  change: (staged: StagedWqe, segment: number, field: Field, random: Random) => void,
): Mutation {
  const hasFields = (kind: number): boolean => table[kind]?.length !== 0;
  return (staged, random) => {
    const position = someSegment(staged, random, hasFields);
    if (position < 0) return false;
    change(staged, staged.offsetAt(position), random.pick(table[staged.kindAt(position)] as Field[]), random);
    return true;
  };
}

function flipBit(staged: StagedWqe, segment: number, { bitOffset, width }: Field, random: Random): void {
  const bit = bitOffset + random.below(width);
  const at = segment + (bit >> 3);
  staged.bytes[at] = (staged.bytes[at] as number) ^ (0x80 >> (bit & 7));
}

function boundaryOf(field: Field, present: bigint, random: Random): bigint {
  const { named, isFlags } = field;
  if (named.length > 0 && random.chance(0.6)) return BigInt(random.pick(named)) ^ (isFlags ? present : 0n);
  const half = 1n << BigInt(field.width - 1);
  return BigInt.asUintN(LONG_BITS, random.pick([0n, 1n, -1n, -2n, half, half - 1n, present + 1n, present - 1n]));
}

function toBoundary(staged: StagedWqe, segment: number, field: Field, random: Random): void {
  if (field.width > LONG_BITS || field.width === 1 || random.chance(0.25)) flipBit(staged, segment, field, random);
  else staged.setBits(field, segment, boundaryOf(field, BigInt(readBits(staged.bytes, segment, field)), random));
}

function reverseBytes(staged: StagedWqe, segment: number, { bitOffset, width }: Field): void {
  staged.bytes.subarray(segment + (bitOffset >> 3), segment + ((bitOffset + width + 7) >> 3)).reverse();
}

const swapEveryWord: Mutation = (staged, random) => {
  const position = random.below(staged.count);
  for (let at = staged.offsetAt(position); at + 4 <= staged.offsetAt(position + 1); at += 4) {
    staged.view.setUint32(at, staged.view.getUint32(at), true);
  }
  return true;
};

const falsifyDs: Mutation = (staged, random) => {
  const ds = staged.get(Fields.ds);
  const inBlocks = Math.ceil(staged.length / BLOCK_BYTES);
  const wrong = random.pick([0, 1, ds - 1, ds - 1, ds - 2, inBlocks, ds + 1, random.between(1, MAX_DS), MAX_DS]);
  staged.set(Fields.ds, 0, wrong);
  // In a real ring the octowords after a WQE are more often old segments than zeros.
  const size = staged.get(Fields.ds) * OCTOWORD_BYTES;
  if (random.chance(0.1)) return true;
  for (; staged.length < size; staged.length += OCTOWORD_BYTES) {
    staged.bytes.copyWithin(staged.length, staged.length - OCTOWORD_BYTES, staged.length);
  }
  return true;
};

/** Wraps a change to the segments after the control segment. ds usually follows, so that the change itself is seen. */
function onSegment(
  change: (staged: StagedWqe, position: number, random: Random, donor: () => StagedWqe) => void,
): Mutation {
  return (staged, random, donor) => {
    if (staged.count < 2) return false;
    change(staged, random.between(1, staged.count - 1), random, donor);
    // MTT entries are half an octoword.
    staged.length -= staged.length % OCTOWORD_BYTES;
    if (random.chance(0.95)) staged.fixDs();
    return true;
  };
}

const segmentOf = (staged: StagedWqe, position: number): Uint8Array =>
  staged.copy(staged.offsetAt(position), staged.offsetAt(position + 1));

const dropSegment = onSegment((staged, position) =>
  staged.replace(staged.offsetAt(position), staged.offsetAt(position + 1), NOTHING),
);

const repeatSegment = onSegment((staged, position, random) => {
  const segment = segmentOf(staged, position);
  const start = staged.offsetAt(position);
  // A READ may take 32 octowords, and any WQE 63.
  const limit = random.pick([32, 33, MAX_DS]) * OCTOWORD_BYTES;
  const times = random.chance(0.75) ? random.between(1, 3) : Math.floor((limit - staged.length) / segment.length);
  for (let left = times; left > 0; left--) staged.replace(start, start, segment);
});

const swapSegments = onSegment((staged, position) => {
  const first = position + 1 < staged.count ? position : position - 1;
  const earlier = segmentOf(staged, first);
  staged.bytes.set(segmentOf(staged, first + 1), staged.offsetAt(first));
  staged.bytes.set(earlier, staged.offsetAt(first + 2) - earlier.length);
});

const spliceSegment = onSegment((staged, position, random, donor) => {
  const other = donor();
  const from = random.below(other.count);
  const takesTail = random.chance(0.3);
  const piece = other.copy(other.offsetAt(from), other.offsetAt(takesTail ? other.count : from + 1));
  const end = takesTail ? staged.length : staged.offsetAt(position + random.below(2));
  staged.replace(staged.offsetAt(position), end, piece);
});

const hasInlineLength = (kind: number): boolean => kind === Kind.inline || kind === Kind.eth;

const stretchInline: Mutation = (staged, random) => {
  const position = someSegment(staged, random, hasInlineLength);
  if (position < 0) return false;
  const field = staged.kindAt(position) === Kind.inline ? Fields.inlineCount : Fields.headerSize;
  const segment = staged.offsetAt(position);
  const present = staged.get(field, segment);
  const header = staged.layoutAt(position).size;
  const fillsSegment = staged.offsetAt(position + 1) - segment - header;
  const fillsWqe = staged.length - segment - header;
  staged.set(
    field,
    segment,
    random.pick([0, present - 1, present + 1, fillsSegment, fillsSegment + 1, fillsWqe, fillsWqe + 1, -1]),
  );
  return true;
};

/** Gives inline data or an inline header another length, and the room for it. */
const resizeInline: Mutation = (staged, random) => {
  const position = someSegment(staged, random, hasInlineLength);
  if (position < 0) return false;
  const [start, end] = [staged.offsetAt(position), staged.offsetAt(position + 1)];
  const fixedBytes = staged.layoutAt(position).size;
  const most = MAX_WQE_BYTES - (staged.length - (end - start)) - fixedBytes;
  const length = Math.min(random.pick(INLINE_LENGTHS), most);
  const size = padToOctoword(fixedBytes + length);
  const kept = Math.min(start + size, end);
  staged.replace(kept, end, pristine.subarray(0, start + size - kept));
  staged.set(staged.kindAt(position) === Kind.inline ? Fields.inlineCount : Fields.headerSize, start, length);
  staged.fixDs();
  return true;
};

const holdsKey = (kind: number): boolean => kind === Kind.raddr || holdsLocalKey(kind);

const changeKey: Mutation = (staged, random) => {
  const { key, address } = random.pick(testbedKeys);
  const namesKey = positionOfKey(staged.get(Fields.imm)) >= 0;
  const position = namesKey && random.chance(0.6) ? 0 : someSegment(staged, random, holdsKey);
  if (position < 0) return false;
  const segment = staged.offsetAt(position);
  const isRemote = staged.kindAt(position) === Kind.raddr;
  const field = position === 0 ? Fields.imm : isRemote ? Fields.rkey : Fields.lkey;
  // The low byte is what tells a key from its earlier self.
  if (random.chance(0.2)) staged.set(field, segment, staged.get(field, segment) + random.pick([-1, 1]));
  else {
    staged.set(field, segment, key);
    if (position !== 0 && random.chance(0.7))
      staged.setAddress(isRemote ? Fields.remoteAddress : Fields.address, segment, address);
  }
  return true;
};

const isBuffer = (kind: number): boolean => kind === Kind.data || kind === Kind.raddr || kind === Kind.klm;

/** Puts a buffer's start or end on the edge of its key, or one step to either side. */
const moveToEdge: Mutation = (staged, random) => {
  const position = someSegment(staged, random, isBuffer);
  if (position < 0) return false;
  const segment = staged.offsetAt(position);
  const isRemote = staged.kindAt(position) === Kind.raddr;
  const key = testbedKeys[positionOfKey(staged.get(isRemote ? Fields.rkey : Fields.lkey, segment))];
  if (!key) return false;
  const field = isRemote ? Fields.remoteAddress : Fields.address;
  const length = isRemote ? messageLength(staged) : staged.get(Fields.byteCount, segment);
  const step = random.pick([-1, 0, 1, 1, 8, -8]);
  const end = key.address + key.length;
  if (!isRemote && random.chance(0.3))
    staged.set(Fields.byteCount, segment, end - staged.getAddress(field, segment) + step);
  else staged.setAddress(field, segment, random.chance(0.4) ? key.address - step : end - length + step);
  return true;
};

const isPointer = (kind: number): boolean => kind === Kind.data;

/** Makes the whole message as long as some limit, or one byte off. */
const stretchMessage: Mutation = (staged, random) => {
  const position = someSegment(staged, random, isPointer);
  if (position < 0) return false;
  const segment = staged.offsetAt(position);
  const others = messageLength(staged) - staged.get(Fields.byteCount, segment);
  const length = random.pick(LENGTH_LIMITS) + random.between(-1, 1) - others;
  const key = testbedKeys[positionOfKey(staged.get(Fields.lkey, segment))];
  if (length < 0 || !key) return false;
  staged.set(Fields.byteCount, segment, length);
  staged.setAddress(Fields.address, segment, key.address);
  return true;
};

const changeOpcode: Mutation = (staged, random) => {
  staged.set(Fields.opcode, 0, random.chance(0.7) ? random.pick(OPCODES) : random.below(256));
  return true;
};

const changeOpmod: Mutation = (staged, random) => {
  const opmods = opcodeInfo[staged.get(Fields.opcode)]?.opmods;
  if (typeof opmods !== 'object') return false;
  staged.set(Fields.opmod, 0, random.pick(Object.values(opmods)));
  // Larger operands need more room.
  const octowords = random.pick([0, 0, 1, 2, 3]);
  for (let left = octowords; left > 0; left--)
    staged.replace(staged.length, staged.length, staged.copy(staged.length - OCTOWORD_BYTES));
  if (octowords > 0) staged.fixDs();
  return true;
};

const mutations = weighted<Mutation>([
  [20, onField(namedFields, toBoundary)],
  [3, onField(reservedFields, flipBit)],
  [5, onField(swappableFields, reverseBytes)],
  [2, swapEveryWord],
  [8, falsifyDs],
  [4, dropSegment],
  [4, repeatSegment],
  [3, swapSegments],
  [4, spliceSegment],
  [6, stretchInline],
  [8, resizeInline],
  [16, changeKey],
  [14, moveToEdge],
  [6, stretchMessage],
  [5, changeOpcode],
  [4, changeOpmod],
]);

let stagedWqes: readonly [StagedWqe, StagedWqe] | undefined;

/** A copy of a WQE with one mutation. `donor` gives another WQE, and is called only for a splice. */
export function mutate(bytes: Uint8Array, transport: Transport, random: Random, donor: () => Uint8Array): Uint8Array {
  stagedWqes ??= [new StagedWqe(), new StagedWqe()];
  const [staged, other] = stagedWqes;
  staged.load(bytes).walk(transport);
  const walkedDonor = (): StagedWqe => other.load(donor()).walk(transport);
  while (!random.pick(mutations)(staged, random, walkedDonor));
  return staged.copy();
}
