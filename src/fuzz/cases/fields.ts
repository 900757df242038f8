// The layout table, in the form that a loop of a million cases needs: numbers looked up once.

import { lookUp } from '../../base/values.js';
import { fieldOf, layouts } from '../../format/segments/index.js';
import { namesOf } from '../../wqe/build/limits.js';
import type { SegmentEntry } from '../../wqe/fields.generated.js';

const WORD_BITS = 32;

/** A field that lies within one big-endian word. Of a 64-bit field, its high word. */
export interface WordField {
  readonly offset: number;
  readonly shift: number;
  readonly mask: number;
}

function wordField(type: string, name: string): WordField {
  const field = fieldOf(type, name);
  const width = Math.min(field.width, WORD_BITS);
  const shift = WORD_BITS - (field.bitOffset % WORD_BITS) - width;
  return { offset: (field.bitOffset >> 5) * 4, shift, mask: (2 ** width - 1) | 0 };
}

/** A named value or bit of a field. */
export function named(type: string, field: string, name: string): number {
  return lookUp(`${type}.${field}`, name, namesOf(type, field));
}

export const Fields = {
  opmod: wordField('ctrl', 'opmod'),
  index: wordField('ctrl', 'index'),
  opcode: wordField('ctrl', 'opcode'),
  qpn: wordField('ctrl', 'qpn'),
  ds: wordField('ctrl', 'ds'),
  fm: wordField('ctrl', 'fm'),
  ce: wordField('ctrl', 'ce'),
  se: wordField('ctrl', 'se'),
  imm: wordField('ctrl', 'imm'),
  byteCount: wordField('data', 'byte_count'),
  // KLMs, interleaved entries, list pointers and a copy's metadata keep these two in the same place.
  lkey: wordField('data', 'lkey'),
  address: wordField('data', 'address'),
  inlineCount: wordField('inline', 'byte_count'),
  remoteAddress: wordField('raddr', 'address'),
  rkey: wordField('raddr', 'rkey'),
  srqn: wordField('xrc', 'srqn'),
  extended: wordField('av', 'ext'),
  destination: wordField('av', 'destination'),
  lid: wordField('av', 'rlid'),
  headerSize: wordField('eth', 'headerSize'),
  checksums: wordField('eth', 'cs_flags'),
  mss: wordField('eth', 'mss'),
  trailer: wordField('eth', 'insert_trailer'),
  umrFlags: wordField('umr', 'flags'),
  umrMask: wordField('umr', 'mkey_mask'),
  umrOctowords: wordField('umr', 'klm_octowords'),
  umrOffset: wordField('umr', 'bsf_octowords'),
  keyQpn: wordField('mkey', 'qpn'),
  keyByte: wordField('mkey', 'keyByte'),
  keyStart: wordField('mkey', 'address'),
  klmCount: wordField('klm', 'byte_count'),
  cycleBytes: wordField('repeat', 'byte_count'),
  cycles: wordField('repeat', 'repeat_count'),
  cycleEntries: wordField('repeat', 'num_ent'),
  stride: wordField('repeatEntry', 'stride'),
  strideCount: wordField('repeatEntry', 'byte_count'),
} as const;

/** Reads a field of the segment that starts `bytes`. */
export function fieldIn(bytes: Uint8Array, { offset, shift, mask }: WordField): number {
  const high = ((bytes[offset] as number) << 24) | ((bytes[offset + 1] as number) << 16);
  const word = high | ((bytes[offset + 2] as number) << 8) | (bytes[offset + 3] as number);
  return ((word >>> shift) & mask) >>> 0;
}

const numbers = Object.fromEntries(layouts.map(({ type }, kind) => [type, kind]));
/** The sandbox's numbers for kinds of segment. From a prototype V8 loads them as constants. */
export const Kind: Readonly<Record<SegmentEntry['type'] | 'bsf', number>> = Object.create(numbers);

/** Whether it has `Fields.lkey` and `Fields.address`. */
export function holdsLocalKey(kind: number): boolean {
  const { data, klm, repeatEntry, listPointer, mmo } = Kind;
  return kind === data || kind === klm || kind === repeatEntry || kind === listPointer || kind === mmo;
}

export function isRoute(kind: number): boolean {
  return kind === Kind.xrc || kind === Kind.av || kind === Kind.dcAv || kind === Kind.avExtension;
}
