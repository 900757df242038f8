/** Segments as plain bytes, with each field and packed word a property in host order. */

import { notOneOf, requireBytes, type U64 } from '../base/values.js';
import { readBits } from '../format/bits.js';
import { padToOctoword, type SegmentLayout } from '../format/field.js';
import { fieldOf, wqeSegments } from '../format/segments/index.js';
import { writeBits } from '../sandbox/staging.js';
import type { SegmentFields } from './fields.generated.js';

export type SegmentType = keyof SegmentFields;
export type SegmentView<Type extends SegmentType> = SegmentFields[Type] & {
  readonly type: Type;
  readonly bytes: Uint8Array;
};
/** Fields to set, in order. `payload` is the data of an inline segment, or the header in an Ethernet one. */
export type SegmentValues<Type extends SegmentType> = { readonly [Name in keyof SegmentFields[Type]]?: U64 } & {
  readonly payload?: Type extends 'inline' | 'eth' ? Uint8Array : never;
};

export interface SegmentClass<Type extends SegmentType> {
  /** Makes a new segment from values, or views existing bytes in place. */
  new (source?: SegmentValues<Type> | Uint8Array): SegmentView<Type>;
  /** Without any payload. */
  readonly size: number;
}

type AnyValues = Readonly<Record<string, unknown>> & { readonly payload?: Uint8Array };

function createBytes(layout: SegmentLayout, { payload, ...values }: AnyValues): Uint8Array {
  const { type, size } = layout;
  const length = payload === undefined ? 0 : requireBytes('payload', payload).length;
  const bytes = new Uint8Array(layout.payload ? padToOctoword(size + length) : size);
  const set = (name: string, value: unknown): void =>
    writeBits(bytes, 0, fieldOf(type, name), value, `${type}.${name}`);
  for (const field of layout.fields) if (field.implied) set(field.name, field.implied);
  if (payload !== undefined) {
    set(layout.payload?.lengthField ?? 'payload', length);
    bytes.set(payload, size);
  }
  for (const [name, value] of Object.entries(values)) if (value !== undefined) set(name, value);
  return bytes;
}

function defineClass(layout: SegmentLayout): unknown {
  class Segment {
    static readonly size = layout.size;
    readonly type = layout.type;
    readonly bytes: Uint8Array;

    constructor(source: AnyValues | Uint8Array = {}) {
      this.bytes = source instanceof Uint8Array ? source : createBytes(layout, source);
      if (this.bytes.length < layout.size) {
        throw new RangeError(`a ${layout.type} segment takes ${layout.size} bytes, not ${this.bytes.length}`);
      }
      // A misspelt field must throw, not become a new property.
      Object.freeze(this);
    }
  }
  for (const field of [...layout.fields, ...layout.packed]) {
    Object.defineProperty(Segment.prototype, field.name, {
      get(this: Segment) {
        return readBits(this.bytes, 0, field);
      },
      set(this: Segment, value: unknown) {
        writeBits(this.bytes, 0, field, value, `${layout.type}.${field.name}`);
      },
    });
  }
  return Segment;
}

const classes = new Map<string, unknown>();

function classOf<Type extends SegmentType>(type: Type): SegmentClass<Type> {
  if (!classes.has(type)) {
    const types = wqeSegments.map((layout) => layout.type);
    classes.set(type, defineClass(wqeSegments[types.indexOf(type)] ?? notOneOf('the segment type', type, types)));
  }
  return classes.get(type) as SegmentClass<Type>;
}

/** A view of any segment in docs/reference/segments.md: new from values, or over existing bytes. */
export function segment<Type extends SegmentType>(
  type: Type,
  source?: SegmentValues<Type> | Uint8Array,
): SegmentView<Type> {
  return new (classOf(type))(source);
}

export const CtrlSegment: SegmentClass<'ctrl'> = classOf('ctrl');
export const DataSegment: SegmentClass<'data'> = classOf('data');
export const InlineSegment: SegmentClass<'inline'> = classOf('inline');
export const RaddrSegment: SegmentClass<'raddr'> = classOf('raddr');
export const AtomicSegment: SegmentClass<'atomic'> = classOf('atomic');

function flagValue(name: 'fm' | 'ce' | 'se', choice?: string): number {
  const { bitOffset, width, values } = fieldOf('ctrl', name);
  return (choice === undefined ? 1 : (values?.[choice] as number)) << (-(bitOffset + width) & 7);
}

/** Values for `fm_ce_se`, named as in mlx5dv.h. Use at most one of the two fences: they are numbers, not flags. */
export const CtrlFlag = {
  CQ_UPDATE: flagValue('ce', 'always'),
  SOLICITED: flagValue('se'),
  FENCE: flagValue('fm', 'fenceAndSmall'),
  INITIATOR_SMALL_FENCE: flagValue('fm', 'small'),
} as const;
