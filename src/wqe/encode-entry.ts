/** Rebuilds bytes from an entry's fields. Its `hex` is never read, so an edited field always shows. */

import { fromHex } from '../base/hex.js';
import { notOneOf, parseNumeric } from '../base/values.js';
import { readBits } from '../format/bits.js';
import { OCTOWORD_BYTES, padToOctoword, type SegmentLayout } from '../format/field.js';
import { isErrorCqe } from '../format/opcodes.js';
import { fieldOf, findField, findLayout, layouts } from '../format/segments/index.js';
import { MAX_ENTRY_BYTES, writeBits } from '../sandbox/staging.js';
import { type Entry, promotedKeys } from './entry.js';
import { Wqe } from './wqe.js';

type Values = Readonly<Record<string, unknown>>;

/** An entry, perhaps edited or cut down. A missing field is zero, but ds and payload lengths are derived. */
export type EntryFields = Entry | ({ readonly kind: Entry['kind'] } & Values);

function asValues(value: unknown, path: string): Values {
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value as Values;
  throw new TypeError(`${path} must be an object`);
}

function layoutFor(type: unknown, path: string): SegmentLayout {
  const layout = findLayout(String(type));
  if (layout !== undefined && !layout.opaque) return layout;
  const types = layouts.filter((known) => !known.opaque).map((known) => known.type);
  return notOneOf(`${path}.type`, type, [...types, 'opaque']);
}

function withPayload(layout: SegmentLayout, values: Values, path: string): Uint8Array {
  if (layout.payload === undefined) return new Uint8Array(layout.size);
  const { key, lengthField } = layout.payload;
  const payload = fromHex(values[key] ?? '', `${path}.${key}`);
  const end = layout.size + payload.length;
  const bytes = new Uint8Array(padToOctoword(end));
  bytes.set(payload, layout.size);
  bytes.set(fromHex(values.padding ?? '', `${path}.padding`).subarray(0, bytes.length - end), end);
  writeBits(bytes, 0, fieldOf(layout.type, lengthField), payload.length, `the length of ${path}.${key}`);
  return bytes;
}

function encodeSegment(values: Values, top: Values, path: string): Uint8Array {
  if (values.type === 'opaque') return fromHex(values.data, `${path}.data`);
  const layout = layoutFor(values.type, path);
  const bytes = withPayload(layout, values, path);
  for (const field of layout.fields) if (field.implied) writeBits(bytes, 0, field, field.implied, path);
  for (const key of promotedKeys[layout.type] ?? []) {
    if (top[key] !== undefined) writeBits(bytes, 0, fieldOf(layout.type, key), parseNumeric(top[key]), key);
  }
  // Reserved bits go last, since one of an earlier release may now lie inside a field.
  const rank = ([key]: [string, unknown]): number => Number(findField(layout, key)?.reserved ?? false);
  for (const [key, value] of Object.entries(values).sort((one, other) => rank(one) - rank(other))) {
    const notAField = key === 'type' || (layout.payload && (key === layout.payload.key || key === 'padding'));
    if (notAField || value === undefined) continue;
    const field = findField(layout, key);
    if (field === undefined) {
      const keys = layout.fields.filter((known) => !known.reserved).map((known) => known.key);
      throw new RangeError(`${path}.${key} is not a field of ${layout.type}, which has ${keys.join(', ')}`);
    }
    writeBits(bytes, 0, field, parseNumeric(value), `${path}.${key}`);
  }
  for (const key of promotedKeys[layout.type] ?? []) {
    const stored = Number(readBits(bytes, 0, fieldOf(layout.type, key)));
    if (top[key] !== undefined && stored !== Number(parseNumeric(top[key]))) {
      throw new RangeError(`${key} is given at the top of the entry and again, differently, in ${path}`);
    }
  }
  return bytes;
}

/** Segments that an entry written by hand may leave out. */
function impliedSegments(entry: Values, given: readonly Values[]): Values[] {
  if (entry.opcode === undefined) return [];
  if (entry.kind === 'wqe') return given[0]?.type === 'ctrl' ? [] : [{ type: 'ctrl' }];
  if (entry.kind !== 'cqe' || given.length > 0) return [];
  return isErrorCqe(entry.opcode)
    ? [{ type: 'errorHead' }, { type: 'errorCqe' }]
    : [{ type: 'packet' }, { type: 'cqe' }];
}

export function encodeEntry(fields: EntryFields): Uint8Array {
  const entry = asValues(fields, 'an entry');
  const kinds = ['wqe', 'cqe', 'receive'];
  if (!kinds.includes(entry.kind as string)) notOneOf('kind', entry.kind, kinds);
  if (entry.segments === undefined && entry.opcode === undefined) {
    throw new TypeError('the entry has neither segments nor an opcode, and its hex is never read');
  }
  const listed = entry.segments ?? [];
  if (!Array.isArray(listed)) throw new TypeError('segments must be a list');
  if (listed.length > MAX_ENTRY_BYTES / OCTOWORD_BYTES) throw new RangeError(`${listed.length} segments are too many`);
  const given = listed.map((values, position) => asValues(values, `segments[${position}]`));
  const implied = impliedSegments(entry, given);
  const { bytes } = Wqe.fromSegments([
    ...implied.map((values) => encodeSegment(values, entry, 'the entry')),
    ...given.map((values, position) => encodeSegment(values, entry, `segments[${position}]`)),
  ]);

  const [first] = [...implied, ...given];
  if (first?.type === 'ctrl' && [entry.ds, first.ds, first.qpn_ds, first.qpnDs].every((ds) => ds === undefined)) {
    writeBits(bytes, 0, fieldOf('ctrl', 'ds'), Math.ceil(bytes.length / OCTOWORD_BYTES), 'the derived ds');
  }
  return bytes;
}
