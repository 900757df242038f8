// Where two WQEs differ, and the mistake that would explain it.
import { hex, toHex } from '../base/hex.js';
import { listFields } from './fields.js';
import { type Decoded, isForRoce, type MeaningfulField, meaningOf } from './meaning.js';

export interface Difference {
  /** A path such as `data[1].lkey`. */
  readonly field: string;
  readonly message: string;
  /** The likely mistake, when the two values suggest one. */
  readonly slip?: string | undefined;
}

export const EMPTY_POINTER_SLIP = 'An empty buffer must be left out, since a byte_count of 0 means 2 GiB';
const TWO_GIB = 2n ** 31n;
const LONGEST_QUOTE = 24;

/** A path without its segment's number: `data.lkey`. */
export const unnumbered = (path: string): string => path.replace(/\[\d+\]/, '');

function valueText({ value }: MeaningfulField): string {
  if (!(value instanceof Uint8Array)) return value < 10 ? `${value}` : hex(value);
  const start = toHex(value.subarray(0, LONGEST_QUOTE));
  return value.length > LONGEST_QUOTE ? `${start}... (${value.length} bytes)` : start;
}

const sameValue = ({ value: first }: MeaningfulField, { value: second }: MeaningfulField): boolean =>
  first instanceof Uint8Array && second instanceof Uint8Array ? toHex(first) === toHex(second) : first === second;

function reversed(value: bigint, width: number): bigint {
  let result = 0n;
  for (let shift = 0n; shift < width; shift += 8n) result = (result << 8n) | ((value >> shift) & 0xffn);
  return result;
}

export function numericSlip(
  actual: bigint,
  expected: bigint,
  { width, path }: Omit<MeaningfulField, 'value'>,
): string | undefined {
  const narrower = [8, 16, 24, 32, 48].filter((bits) => bits < width);
  const wholeBytes = Math.ceil(width / 8) * 8;
  if (actual === TWO_GIB && /^data\[.*byte_count$/.test(path)) return EMPTY_POINTER_SLIP;
  if (wholeBytes > 8 && actual === reversed(expected, wholeBytes))
    return 'Its bytes are in the wrong order: the card reads every field as big-endian';
  if (width === 64 && actual === BigInt.asUintN(64, (expected << 32n) | (expected >> 32n)))
    return 'Its two 32-bit halves have changed places';
  // A value that was cut to nothing looks the same as one that was never written.
  const cut = narrower.findLast((bits) => actual === BigInt.asUintN(bits, expected));
  if (cut && (actual !== 0n || expected >= 2n ** 16n)) return `It seems to have been cut to ${cut} bits`;
  const extended = narrower.find((bits) => actual === BigInt.asUintN(width, BigInt.asIntN(bits, expected)));
  if (extended && actual !== 0n) return `It seems to have passed through a signed ${extended}-bit integer`;
  if (path === 'ctrl.opmod' && expected === 0n) return 'The index may have spilled over: cut the counter to 16 bits';
  if (path === 'ctrl.fm' && actual !== 0n && expected !== 0n) return 'The fence modes are values, not bits';
  return actual === 0n ? 'It seems not to have been written' : undefined;
}

function slipOf(
  actual: MeaningfulField,
  expected: MeaningfulField,
  actuals: readonly MeaningfulField[],
  expecteds: readonly MeaningfulField[],
): string | undefined {
  const partner = expecteds.find((other, position) => {
    const theirs = actuals[position];
    return theirs && other.width === expected.width && sameValue(other, actual) && sameValue(theirs, expected);
  });
  if (partner) return `It has changed places with ${partner.path}`;
  if (actual.value instanceof Uint8Array || expected.value instanceof Uint8Array) return undefined;
  return numericSlip(BigInt(actual.value), BigInt(expected.value), expected);
}

const kindOf = ({ path, value }: MeaningfulField): string => (value instanceof Uint8Array ? 'bytes' : unnumbered(path));

function firstDifference(
  actuals: readonly MeaningfulField[],
  expecteds: readonly MeaningfulField[],
): Difference | undefined {
  for (let position = 0; position < Math.max(actuals.length, expecteds.length); position++) {
    const [actual, expected] = [actuals[position], expecteds[position]];
    if (!actual) return { field: 'ctrl.ds', message: `it ends where ${expected?.path} should follow` };
    const found = `${actual.path} is ${valueText(actual)}`;
    if (!expected || kindOf(actual) !== kindOf(expected)) {
      const slip = actual.value === Number(TWO_GIB) ? numericSlip(TWO_GIB, 0n, actual) : undefined;
      return { field: actual.path, message: `${found}, where ${expected?.path ?? 'nothing more'} should be`, slip };
    }
    if (sameValue(actual, expected)) continue;
    const message = `${found}, and should be ${valueText(expected)}`;
    return { field: actual.path, message, slip: slipOf(actual, expected, actuals, expecteds) };
  }
  return undefined;
}

/** The first thing that `actual` tells the card to do otherwise than `expected`. */
export function differenceInMeaning(actual: Decoded, expected: Decoded): Difference | undefined {
  const isRoce = isForRoce(expected);
  return firstDifference(meaningOf(actual, isRoce), meaningOf(expected, isRoce));
}

/** The first field that differs at all, padding included. */
export function differenceInBytes(actual: Decoded, expected: Decoded): Difference | undefined {
  if (actual.hex === expected.hex) return undefined;
  const [size, rightSize] = [actual, expected].map((entry) => entry.hex.length / 2);
  const inSize = { field: 'size', message: `it is ${size} bytes, and should be ${rightSize}` };
  if (actual.hex.startsWith(expected.hex)) return inSize;
  return firstDifference(listFields(actual), listFields(expected)) ?? inSize;
}

/** Both, field by field, with `!!` where they differ. Reserved fields that are zero in both are left out. */
export function renderComparison(actual: Decoded, expected: Decoded, titles = ['actual', 'expected']): string {
  const [actuals, expecteds] = [listFields(actual), listFields(expected)];
  const all = [...expecteds, ...actuals].sort((first, second) => first.bitOffset - second.bitOffset);
  const rows = [['', 'byte', 'field', ...titles]];
  // Segments are kept together, though one WQE may have them at other offsets than the other.
  for (const segment of new Set(all.map(({ path }) => path.split('.')[0]))) {
    for (const path of new Set(all.map((field) => field.path).filter((each) => each.startsWith(`${segment}.`)))) {
      const pair = [actuals, expecteds].map((fields) => fields.find((field) => field.path === path));
      const [first, second] = pair;
      if (pair.every((field) => !field || (field.reserved && /^0+(\.|$)/.test(valueText(field))))) continue;
      const texts = pair.map((field) => (field ? `${valueText(field)}${field.note ? ` (${field.note})` : ''}` : '-'));
      rows.push([
        first && second && sameValue(first, second) ? '' : '!!',
        `${(first ?? second)?.offset}`,
        path,
        ...texts,
      ]);
    }
  }
  const widths = [2, ...[1, 2, 3, 4].map((column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)))];
  const line = (row: string[]): string =>
    row
      .map((cell, column) => (column === 1 ? cell.padStart(widths[1] ?? 0) : cell.padEnd(widths[column] ?? 0)))
      .join('  ');
  return rows.map((row) => line(row).trimEnd()).join('\n');
}
