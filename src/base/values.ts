/** Checks of callers' values. Each takes the name to blame first. Nothing is ever truncated to fit. */
import { hex } from './hex.js';

/** A 64-bit value. A number must be a safe integer. */
export type U64 = bigint | number;

/** A memory key: its number, or a region, a window or an indirect key. */
export type LocalKey = number | { readonly lkey: number };
export type RemoteKey = number | { readonly rkey: number };

export const MAX_U8 = 0xff;
export const MAX_U16 = 0xffff;
export const MAX_U24 = 0xff_ffff;
export const MAX_I32 = 0x7fff_ffff;
export const MAX_U32 = 0xffff_ffff;
export const MAX_U64 = 0xffff_ffff_ffff_ffffn;
const LONGEST_QUOTE = 60;

function quote(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, LONGEST_QUOTE));
  if (Array.isArray(value)) return 'a list';
  if (typeof value === 'function') return 'a function';
  return typeof value === 'object' && value !== null ? 'an object' : String(value);
}

function refuse(name: string, value: unknown, min: number, max: U64): never {
  if (value === undefined) throw new TypeError(`${name} is missing`);
  if (typeof value !== 'number' && typeof value !== 'bigint') {
    throw new TypeError(`${name} must be a number, not ${quote(value)}`);
  }
  if (typeof value === 'number' && value > Number.MAX_SAFE_INTEGER && max > Number.MAX_SAFE_INTEGER) {
    throw new RangeError(
      `${name} is above 2^53 and has lost bits: give it as a bigint, or in JSON as a "0x..." string`,
    );
  }
  if (typeof value === 'bigint' && typeof max === 'number' && value >= min && value <= max) {
    throw new TypeError(`${name} must be a number, not a bigint`);
  }
  const isWideField = max >= MAX_U16 && /^0x[137]?f+$/.test(hex(max));
  throw new RangeError(`${name} must be a whole number from ${min} to ${isWideField ? hex(max) : max}, not ${value}`);
}

export function integer(name: string, value: unknown, min = 0, max = MAX_U32): number {
  if (typeof value === 'number' && Number.isInteger(value) && value >= min && value <= max) return value;
  return refuse(name, value, min, max);
}

/** Any whole number that a `number` holds exactly, from 0 up. */
export function safeInteger(name: string, value: unknown): number {
  return integer(name, value, 0, Number.MAX_SAFE_INTEGER);
}

export function unsigned64(name: string, value: unknown): bigint {
  return typeof value === 'bigint' && BigInt.asUintN(64, value) === value ? value : fitting(name, value, 64);
}

/** A value for a field of any width. */
export function fitting(name: string, value: unknown, width: number): bigint {
  const whole = Number.isSafeInteger(value) ? BigInt(value as number) : value;
  if (typeof whole === 'bigint' && BigInt.asUintN(width, whole) === whole) return whole;
  return refuse(name, value, 0, (1n << BigInt(width)) - 1n);
}

/** What an atomic adds. A negative value wraps, as it does in C, and so subtracts. */
export function addend(name: string, value: unknown, width = 64): bigint {
  const whole = Number.isSafeInteger(value) ? BigInt(value as number) : value;
  if (typeof whole !== 'bigint' || whole >= 0n) return fitting(name, whole, width);
  if (BigInt.asIntN(width, whole) === whole) return BigInt.asUintN(width, whole);
  throw new RangeError(`${name} must be at least -2^${width - 1}, not ${whole}`);
}

export function lkeyOf(name: string, key: LocalKey | undefined): number {
  return typeof key === 'object' && key !== null ? integer(`the lkey of ${name}`, key.lkey) : integer(name, key);
}

export function rkeyOf(name: string, key: RemoteKey | undefined): number {
  return typeof key === 'object' && key !== null ? integer(`the rkey of ${name}`, key.rkey) : integer(name, key);
}

/** JSON has no bigint, so a number may come as a string, in decimal or with 0x. */
export function parseNumeric(value: unknown): unknown {
  return typeof value === 'string' && /^(0x[\da-f]{1,80}|\d{1,80})$/i.test(value) ? BigInt(value) : value;
}

export function required<Value>(name: string, value: Value): NonNullable<Value> {
  if (value === undefined || value === null) throw new TypeError(`${name} is missing`);
  return value;
}

export function requireBytes(name: string, value: unknown): Uint8Array {
  if (value instanceof Uint8Array) return value;
  throw new TypeError(`${name} must be a Uint8Array, not ${quote(value)}`);
}

export function requireList<Item>(name: string, value: readonly Item[]): readonly Item[] {
  if (!Array.isArray(value)) throw new TypeError(`${name} must be an array, not ${quote(value)}`);
  if (value.length <= MAX_U16) return value;
  throw new RangeError(`${name} can have at most ${MAX_U16} items, not ${value.length}`);
}

/** Reads each item of a caller's list once, and gives what `check` makes of them. */
export function listOf<Given, Checked>(
  name: string,
  list: readonly Given[],
  check: (item: Given) => Checked,
): Checked[] {
  const { length } = requireList(name, list);
  const checked: Checked[] = [];
  for (let position = 0; position < length; position++) checked.push(check(list[position] as Given));
  return checked;
}

/** Checks that `length` bytes from `offset` lie inside something of `size` bytes. */
export function requireRange(what: string, offset: number, length: number, size: number): void {
  if (safeInteger('offset', offset) > size) {
    throw new RangeError(`offset ${offset} is out of range: ${what} has ${size} bytes`);
  }
  if (safeInteger('length', length) > size - offset) {
    throw new RangeError(`length ${length} at offset ${offset} is out of range: ${what} has ${size} bytes`);
  }
}

export function notOneOf(name: string, value: unknown, choices: readonly unknown[]): never {
  throw new RangeError(`${name} must be one of ${choices.join(', ')}, not ${quote(value)}`);
}

/** The position of `value` in `choices`. */
export function choice<Choice>(name: string, value: unknown, choices: readonly Choice[]): number {
  const position = choices.indexOf(value as Choice);
  return position >= 0 ? position : notOneOf(name, value, choices);
}

/** The value that a name stands for. */
export function lookUp<Value>(name: string, value: string, table: Readonly<Record<string, Value>>): Value {
  return Object.hasOwn(table, value) ? (table[value] as Value) : notOneOf(name, value, Object.keys(table));
}

/** ORs together the bits that a list of names stands for. */
export function flagsOf(name: string, values: readonly string[], table: Readonly<Record<string, number>>): number {
  return requireList(name, values).reduce((bits, value) => bits | lookUp(name, value, table), 0);
}
