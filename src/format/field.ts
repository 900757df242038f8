/** The vocabulary of the layout table. A segment lists widths only; offsets follow, so no bit can be left out. */

export interface FieldOptions {
  /** The field's name in entries and descriptions. Default: its hardware name in camel case. */
  readonly key?: string;
  /** The value that goes without saying: entries omit it and the encoder supplies it. */
  readonly implied?: number;
  /** A count, better read in decimal. */
  readonly decimal?: true;
  /** Names of whole values. */
  readonly values?: Readonly<Record<string, number>>;
  /** Names of single bits, as masks. */
  readonly bits?: Readonly<Record<string, number>>;
}

interface FieldSpec extends FieldOptions {
  readonly name?: string;
  readonly width: number;
  readonly meaning: string;
}

export interface Field extends FieldOptions {
  /** As in the hardware's headers. */
  readonly name: string;
  readonly key: string;
  /** Counted from the most significant bit of the segment's first byte. */
  readonly bitOffset: number;
  readonly width: number;
  readonly meaning: string;
  readonly reserved: boolean;
}

/** A run of bits, counted from the most significant bit of byte 0. */
export interface BitRange {
  readonly bitOffset: number;
  readonly width: number;
}

interface SegmentSpec {
  readonly title: string;
  readonly fields: readonly FieldSpec[];
  /** Words that the headers declare as one member, each given by its first and last field. */
  readonly packed?: Readonly<Record<string, readonly [first: string, last: string]>>;
  /** Bits that an earlier release called reserved, and that saved entries may still set under that name. */
  readonly formerlyReserved?: readonly BitRange[];
  /** Bytes that follow the fields and are padded to 16. */
  readonly payload?: { readonly key: string; readonly lengthField: string; readonly meaning: string };
  /** Paths number this segment, as in `data[0]`, even when it is the only one. */
  readonly repeats?: true;
}

export interface SegmentLayout extends Pick<SegmentSpec, 'title' | 'payload' | 'repeats'> {
  readonly type: string;
  /** Bytes taken by the fields, without any payload. */
  readonly size: number;
  readonly fields: readonly Field[];
  readonly packed: readonly Field[];
  /** Its layout is not public, or it has none: it is only bytes. */
  readonly opaque: boolean;
}

export const OCTOWORD_BYTES = 16;
export const BLOCK_BYTES = 64;
export const CQE_BYTES = 64;
export const MAX_DS = 63;
export const MAX_WQE_BYTES = MAX_DS * OCTOWORD_BYTES;

export const padToOctoword = (bytes: number): number => Math.ceil(bytes / OCTOWORD_BYTES) * OCTOWORD_BYTES;

function camelCase(name: string): string {
  return name.includes('_') ? name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase()) : name;
}

export function field(name: string, width: number, meaning: string, options?: FieldOptions): FieldSpec {
  return { name, width, meaning, ...options };
}

export function reserved(width: number): FieldSpec {
  return { width, meaning: 'Reserved', implied: 0 };
}

function packedField(name: string, first: string, last: string, fields: readonly Field[]): Field {
  const position = (wanted: string): number => fields.findIndex((candidate) => candidate.name === wanted);
  const members = fields.slice(position(first), position(last) + 1);
  const names = members.filter((member) => !member.reserved).map((member) => member.name);
  return {
    name,
    key: camelCase(name),
    bitOffset: members[0]?.bitOffset ?? 0,
    width: members.reduce((sum, member) => sum + member.width, 0),
    meaning: `${names.join(', ')} as one word`,
    reserved: false,
  };
}

export function segment(type: string, spec: SegmentSpec): SegmentLayout {
  let bits = 0;
  const fields = spec.fields.map((member): Field => {
    const bitOffset = bits;
    bits += member.width;
    const name = member.name ?? `reserved_at_${bitOffset}`;
    return { ...member, name, key: member.key ?? camelCase(name), bitOffset, reserved: member.name === undefined };
  });
  const packed = Object.entries(spec.packed ?? {}).map(([name, [first, last]]) =>
    packedField(name, first, last, fields),
  );
  for (const range of spec.formerlyReserved ?? []) {
    const name = `reserved_at_${range.bitOffset}`;
    packed.push({ ...range, name, key: camelCase(name), meaning: 'An older name for part of a field', reserved: true });
  }
  return { ...spec, type, size: bits / 8, fields, packed, opaque: false };
}

export function opaque(type: string, title: string): SegmentLayout {
  return { type, title, size: 0, fields: [], packed: [], opaque: true };
}
