// What a WQE tells the card to do, apart from how it says so. Two WQEs mean the same if these lists are equal.

import { readBits } from '../format/bits.js';
import { ALWAYS_SIGNALED, ctrl } from '../format/control.js';
import type { Field } from '../format/field.js';
import { Opcode, opcodeInfo, type Transport } from '../format/opcodes.js';
import { fieldOf } from '../format/segments/index.js';
import type { PlacedSegment } from '../sandbox/report.js';
import type { ReceiveEntry, WqeEntry } from './entry.js';
import { type FieldValue, listFields } from './fields.js';

export type MeaningfulField = Pick<FieldValue, 'path' | 'width' | 'value'>;

type Segment = readonly FieldValue[];
export type Decoded = WqeEntry | ReceiveEntry;

const TWO_GIB = 2 ** 31;
const MASK_BITS = fieldOf('umr', 'mkey_mask').bits as Readonly<Record<string, number>>;
const GATHERING_SHAPES: readonly unknown[] = ['send', 'write', 'read'];

/** The bit of a UMR's mask without which the card ignores each field of the key context. */
const KEY_FIELD_BITS: Readonly<Record<string, string>> = {
  free: 'free',
  small_fence: 'smallFence',
  access: 'remoteRead',
  qpn: 'qpn',
  mkey_7_0: 'keyByte',
  bsf_en: 'bsfEnable',
  en_rinval: 'remoteInvalidate',
  pd: 'pd',
  start_addr: 'startAddress',
  len: 'length',
  log_page_size: 'pageSize',
};

const fieldNamed = (segment: Segment | undefined, name: string): FieldValue | undefined =>
  segment?.find((field) => field.name === name);
const numberIn = (segment: Segment | undefined, name: string): number => Number(fieldNamed(segment, name)?.value ?? 0);

/** Whether the card passes over this field, whatever the other fields hold. */
function isIgnored(
  type: string,
  field: Pick<Field, 'name' | 'reserved'>,
  opcode: number,
  transport?: Transport,
): boolean {
  if (field.reserved || field.name === 'signature') return true;
  if (type === 'atomic') return field.name === 'compare' && opcode === Opcode.ATOMIC_FA;
  if (type !== 'ctrl') return false;
  if (field.name === 'dci_stream_channel_id') return transport !== 'dci';
  return field.name === 'imm' && !opcodeInfo[opcode]?.imm;
}

/** ds follows from the other segments, except in a NOP, which has none. */
function controlMeaning(control: Segment, opcode: number): MeaningfulField[] {
  const signaled = (mode: FieldValue): number => (Number(mode.value) >= ALWAYS_SIGNALED ? ALWAYS_SIGNALED : 0);
  return control
    .filter((field) => field.name !== 'ds' || opcode === Opcode.NOP)
    .map((field) => (field.name === 'ce' ? { ...field, value: signaled(field) } : field));
}

/** On InfiniBand, an extension without a GRH says no more than the compact form does. */
function extensionMeaning(extension: Segment, isRoce: boolean): Segment {
  if (isRoce) return extension.filter(({ name }) => name !== 'grh');
  return numberIn(extension, 'grh') === 0 ? [] : extension.filter(({ name }) => name !== 'rmac');
}

/** Adds a pointer or inline data to the message. If `joins`, a piece that only continues the last is made one with it. */
function addPiece(meaning: MeaningfulField[], segment: Segment, joins: boolean): void {
  const inline = segment.find(({ value, reserved }) => value instanceof Uint8Array && !reserved);
  const last = meaning.at(-1);
  if (inline) {
    const continues = joins && last?.value instanceof Uint8Array;
    const earlier = continues ? (meaning.pop()?.value as Uint8Array) : [];
    const value = Uint8Array.from([...earlier, ...(inline.value as Uint8Array)]);
    meaning.push({ path: continues ? last.path : inline.path, width: 8 * value.length, value });
  }
  if (segment[0]?.segment !== 'data') return;
  const [count, lkey, address] = ['byte_count', 'lkey', 'addr'].map((name) => fieldNamed(segment, name) as FieldValue);
  const piece = [{ ...count, value: Number(count?.value) || TWO_GIB }, lkey, address] as MeaningfulField[];
  const [lastCount, lastKey] = meaning.slice(-3);
  const continues =
    joins &&
    last?.path.startsWith('data[') &&
    lastKey?.value === lkey?.value &&
    (last.value as bigint) + BigInt(lastCount?.value as number) === address?.value;
  if (!lastCount || !continues) meaning.push(...piece);
  else meaning[meaning.length - 3] = { ...lastCount, value: Number(lastCount.value) + Number(piece[0]?.value) };
}

function segmentsOf(entry: Decoded): FieldValue[][] {
  const segments: FieldValue[][] = entry.segments.map(() => []);
  for (const field of listFields(entry)) segments[field.segmentIndex]?.push(field);
  return segments;
}

/** Whether its address vector holds a MAC address. */
export function isForRoce(entry: Decoded): boolean {
  return entry.segments.some((segment) => segment.type === 'avExtension' && Number(segment.rmac) !== 0);
}

/** The fields that the card acts on, in order. Padding, reserved bits and fields that the opcode ignores are left out. */
export function meaningOf(entry: Decoded, isRoce: boolean): MeaningfulField[] {
  const { opcode = 0, transport } = entry.kind === 'wqe' ? entry : { opcode: Opcode.SEND, transport: undefined };
  // Each piece of a multi-packet send is a frame of its own.
  const joins = GATHERING_SHAPES.includes(opcodeInfo[opcode]?.shape) && opcode !== Opcode.ENHANCED_MPSW;
  const meaning: MeaningfulField[] = [];
  let keyMask = 0n;
  for (const [position, segment] of segmentsOf(entry).entries()) {
    const { type = '' } = entry.segments[position] ?? {};
    const plain = segment.filter((field) => !isIgnored(type, field, opcode, transport));
    const without = (...names: string[]): Segment => plain.filter((field) => !names.includes(field.name));
    if (type === 'umr') keyMask = fieldNamed(segment, 'mkey_mask')?.value as bigint;

    if (type === 'ctrl') meaning.push(...controlMeaning(plain, opcode));
    else if (type === 'data' || type === 'inline') addPiece(meaning, segment, joins);
    else if (type === 'eth' && opcode === Opcode.SEND) {
      meaning.push(...without('inline_hdr_sz', 'header'));
      addPiece(meaning, segment, false);
    } else if (type === 'av' || type === 'dcAv') meaning.push(...without('ext'));
    else if (type === 'avExtension') meaning.push(...extensionMeaning(plain, isRoce));
    else if (type === 'mkey')
      meaning.push(...plain.filter((field) => keyMask & BigInt(MASK_BITS[KEY_FIELD_BITS[field.name] ?? ''] ?? 0)));
    else if (type !== 'opaque' && type !== 'terminator') meaning.push(...plain);
  }
  return meaning;
}

/**
 * A quick test for the commonest way of meaning the same: old contents in padding and in fields that the card ignores.
 * `segments` are those of `actual`. False says nothing.
 */
export function differsOnlyInIgnoredBytes(
  actual: Uint8Array,
  expected: Uint8Array,
  segments: readonly PlacedSegment[],
  transport: Transport,
): boolean {
  if (actual.length < expected.length) return false;
  const opcode = ctrl.opcode(expected, 0);
  const cleaned = actual.slice(0, expected.length);
  const restore = (start: number, end: number): void => {
    for (let at = start; at < Math.min(end, expected.length); at++) cleaned[at] = expected[at] as number;
  };
  for (const { layout, offset, size } of segments) {
    const { type, fields, payload } = layout;
    for (const field of fields) {
      const start = offset + field.bitOffset / 8;
      const isWholeBytes = field.bitOffset % 8 === 0 && field.width % 8 === 0;
      if (isWholeBytes && isIgnored(type, field, opcode, transport)) restore(start, start + field.width / 8);
    }
    if (!payload) continue;
    const length = Number(readBits(actual, offset, fieldOf(type, payload.lengthField)));
    restore(offset + layout.size + length, offset + size);
  }
  return cleaned.every((byte, at) => byte === expected[at]);
}
