/** An entry as a flat list of fields, for printing, byte maps and mutation. */

import { fromHex } from '../base/hex.js';
import { requireBytes, type U64 } from '../base/values.js';
import { readBits } from '../format/bits.js';
import { type Field, padToOctoword } from '../format/field.js';
import { layoutOf, segmentPaths } from '../format/segments/index.js';
import { statusOfSyndrome } from '../format/statuses.js';
import type { PlacedSegment } from '../sandbox/report.js';
import { writeBits } from '../sandbox/staging.js';
import type { Entry } from './entry.js';
import type { SegmentEntry } from './fields.generated.js';

export interface FieldValue {
  /** As findings and `Wqe.with` name it: `data[0].lkey`. */
  readonly path: string;
  /** The segment's type, or an opaque segment's name. */
  readonly segment: string;
  readonly segmentIndex: number;
  readonly name: string;
  /** The bytes that hold any of its bits. */
  readonly offset: number;
  readonly size: number;
  /** From the most significant bit of the entry's first byte. */
  readonly bitOffset: number;
  readonly width: number;
  /** Bytes for a payload, padding or an opaque body. */
  readonly value: number | bigint | Uint8Array;
  readonly reserved: boolean;
  readonly meaning: string;
  /** The value in words, where it has a name. */
  readonly note?: string;
}

function payloadSize(segment: SegmentEntry, key: string): number {
  return String((segment as Record<string, unknown>)[key] ?? '').length / 2;
}

function placeSegments(segments: readonly SegmentEntry[]): PlacedSegment[] {
  let end = 0;
  return segments.map((segment) => {
    const layout = layoutOf(segment.type === 'opaque' ? segment.name : segment.type);
    let size = layout.opaque ? payloadSize(segment, 'data') : layout.size;
    if (layout.payload) size = padToOctoword(size + payloadSize(segment, layout.payload.key));
    end += size;
    return { layout, offset: end - size, size };
  });
}

function noteOn(type: string, field: Field, value: number | bigint): string | undefined {
  if (type === 'data' && field.name === 'byte_count' && value === 0) return '2 GiB';
  if (type === 'errorCqe' && field.name === 'syndrome') return statusOfSyndrome(Number(value))?.words;
  if (field.values) return Object.keys(field.values).find((name) => field.values?.[name] === value);
  if (field.bits === undefined) return undefined;
  const set = Object.entries(field.bits).filter(([, bit]) => (BigInt(value) & BigInt(bit)) !== 0n);
  return set.map(([name]) => name).join(', ') || undefined;
}

type Place = Pick<FieldValue, 'segment' | 'segmentIndex'> & { readonly segmentPath: string };
type Description = Pick<FieldValue, 'name' | 'width' | 'reserved' | 'meaning'>;

function fieldValue(
  place: Place,
  about: Description,
  bitOffset: number,
  value: FieldValue['value'],
  note?: string,
): FieldValue {
  const { segment, segmentIndex, segmentPath } = place;
  const { name, width, reserved, meaning } = about;
  const offset = bitOffset >> 3;
  const size = ((bitOffset + width + 7) >> 3) - offset;
  const path = `${segmentPath}.${name}`;
  return { path, segment, segmentIndex, name, offset, size, bitOffset, width, value, reserved, meaning, note };
}

/** Every bit of the entry, in order, each in exactly one field. */
export function listFields(entry: Pick<Entry, 'hex' | 'segments'>): FieldValue[] {
  const bytes = fromHex(entry.hex);
  const placed = placeSegments(entry.segments);
  const paths = segmentPaths(placed);
  const fields: FieldValue[] = [];
  for (const [segmentIndex, { layout, offset, size }] of placed.entries()) {
    const place = { segment: layout.type, segmentIndex, segmentPath: paths[segmentIndex] as string };
    const addBytes = (name: string, start: number, end: number, meaning: string, reserved = false): void => {
      const about = { name, width: 8 * (end - start), reserved, meaning };
      if (end > start) fields.push(fieldValue(place, about, 8 * start, bytes.slice(start, end)));
    };

    for (const field of layout.fields) {
      const value = readBits(bytes, offset, field);
      fields.push(fieldValue(place, field, 8 * offset + field.bitOffset, value, noteOn(layout.type, field, value)));
    }
    if (layout.opaque) addBytes('data', offset, offset + size, layout.title);
    if (layout.payload) {
      const { key, meaning } = layout.payload;
      const payloadEnd = offset + layout.size + payloadSize(entry.segments[segmentIndex] as SegmentEntry, key);
      addBytes(key, offset + layout.size, payloadEnd, meaning);
      addBytes('padding', payloadEnd, offset + size, 'Not read; may hold old contents', true);
    }
  }
  return fields;
}

/** Changes one field in the entry's bytes, in place. Throws if the value does not fit. */
export function setField(
  bytes: Uint8Array,
  field: Pick<FieldValue, 'path' | 'bitOffset' | 'width'>,
  value: U64 | Uint8Array,
): void {
  if (field.bitOffset + field.width > 8 * requireBytes('bytes', bytes).length) {
    throw new RangeError(`${field.path} lies past the end of these ${bytes.length} bytes`);
  }
  if (!(value instanceof Uint8Array)) writeBits(bytes, 0, field, value, field.path);
  else if (8 * value.length === field.width && field.bitOffset % 8 === 0) bytes.set(value, field.bitOffset / 8);
  else throw new RangeError(`${field.path} takes ${field.width} bits, not ${value.length} bytes`);
}
