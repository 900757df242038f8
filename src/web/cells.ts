import { fromHex, hex, toHex } from '../base/hex.js';
import { findField, layoutOf } from '../format/segments/index.js';
import type { FieldValue, Finding } from '../wqe/index.js';

/** Whole bytes in the map: one field, or the fields that share them. */
export interface Cell {
  readonly offset: number;
  size: number;
  readonly fields: FieldValue[];
}

export function cellsOf(fields: readonly FieldValue[]): Cell[] {
  const cells: Cell[] = [];
  for (const field of fields.filter(({ size }) => size > 0)) {
    const last = cells.at(-1);
    if (last && field.offset < last.offset + last.size) {
      last.fields.push(field);
      last.size = Math.max(last.size, field.offset + field.size - last.offset);
    } else {
      cells.push({ offset: field.offset, size: field.size, fields: [field] });
    }
  }
  return cells;
}

export function cellAt(cells: readonly Cell[], offset: number): Cell | undefined {
  return cells.find((cell) => offset >= cell.offset && offset < cell.offset + cell.size);
}

export function severityOf(cell: Cell, findings: readonly Finding[]): Finding['severity'] | undefined {
  const own = findings.filter(({ offset }) => cellAt([cell], offset));
  return own.length === 0 ? undefined : own.some(({ severity }) => severity === 'error') ? 'error' : 'warning';
}

/** Widest first. Reserved bits beside a named field are worth a line only when they are set. */
export function shownFields({ fields }: Cell): FieldValue[] {
  const notable = fields.filter(({ reserved, value }) => !reserved || (value !== 0 && value !== 0n));
  const rank = ({ reserved, width }: FieldValue): number => (reserved ? 0 : width);
  return (notable.length > 0 ? notable : fields).toSorted((one, other) => rank(other) - rank(one));
}

/** The headers' name for a packed byte such as `fm_ce_se`, or else that of the cell's widest field. */
export function cellName(cell: Cell): string {
  const [main] = shownFields(cell);
  if (!main || main.reserved) return main?.name === 'padding' ? 'padding' : 'reserved';
  const layout = layoutOf(main.segment);
  if (layout.opaque) return main.segment;
  const firstBit = findField(layout, cell.fields[0]?.name ?? '')?.bitOffset;
  const packed = layout.packed.find(({ bitOffset, width }) => bitOffset === firstBit && width === cell.size * 8);
  return packed?.name ?? main.name;
}

export const hexByte = (byte: number): string => byte.toString(16).padStart(2, '0');

const isDecimal = ({ width, segment, name }: FieldValue): boolean =>
  width < 8 || findField(layoutOf(segment), name)?.decimal === true;

export function valueText(field: FieldValue): string {
  const { value } = field;
  if (value instanceof Uint8Array) return toHex(value, ' ');
  return isDecimal(field) ? String(value) : hex(value);
}

/** Hex without `0x` shows in a letter, in a leading zero, or in having just the digits that the map shows. */
function isAsDumped(digits: string, field: FieldValue): boolean {
  if (!/^[\da-f]+$/i.test(digits)) return false;
  if (digits.length === field.width / 4 && !isDecimal(field)) return true;
  return /^0.|[a-f]/i.test(digits) && !/^0b[01]+$/i.test(digits);
}

/** Throws a RangeError that says what is wrong with the text. */
export function parseValue(text: string, field: FieldValue): bigint | Uint8Array {
  const { value, width } = field;
  const digits = text.replace(/[\s_]/g, '');
  if (value instanceof Uint8Array) {
    const pairs = digits.replace(/^0x/i, '');
    if (pairs.length !== value.length * 2 || /[^\da-f]/i.test(pairs))
      throw new RangeError(`Enter ${value.length} bytes in hex.`);
    return fromHex(pairs);
  }
  const number = isAsDumped(digits, field) ? `0x${digits}` : digits;
  if (!/^(?:\d+|0x[\da-f]+|0b[01]+)$/i.test(number)) throw new RangeError('Enter a number, in decimal or in hex.');
  const largest = (1n << BigInt(width)) - 1n;
  if (BigInt(number) > largest)
    throw new RangeError(`The field has ${width} bits, so its largest value is ${largest} (${hex(largest)}).`);
  return BigInt(number);
}
