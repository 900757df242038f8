/** Checks of callers' values. Nothing is ever truncated to fit its field. */

/** A 64-bit value. A number must be a safe integer. */
export type U64 = bigint | number;

export const U32_MAX = 0xffff_ffff;
export const U64_MAX = 0xffff_ffff_ffff_ffffn;
const LONGEST_QUOTE = 60;

function quote(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, LONGEST_QUOTE));
  if (Array.isArray(value)) return 'a list';
  return typeof value === 'object' && value !== null ? 'an object' : String(value);
}

function refuse(value: unknown, name: string, max: U64): never {
  if (value === undefined) throw new TypeError(`${name} is missing`);
  if (typeof value !== 'number' && typeof value !== 'bigint') {
    throw new TypeError(`${name} must be a number, not ${quote(value)}`);
  }
  if (typeof value === 'number' && value > Number.MAX_SAFE_INTEGER && max > Number.MAX_SAFE_INTEGER) {
    throw new RangeError(
      `${name} is above 2^53 and has lost bits: give it as a bigint, or in JSON as a "0x..." string`,
    );
  }
  if (typeof value === 'bigint' && typeof max === 'number' && value >= 0 && value <= max) {
    throw new TypeError(`${name} must be a number, not a bigint`);
  }
  const limit = max < 0xffff ? `${max}` : `0x${max.toString(16)}`;
  throw new RangeError(`${name} must be a whole number from 0 to ${limit}, not ${value}`);
}

export function uint(value: number, name: string, max = U32_MAX): number {
  if (typeof value === 'number' && value >>> 0 === value && value <= max) return value;
  return refuse(value, name, max);
}

export function uint64(value: U64, name: string): bigint {
  if (typeof value === 'bigint') {
    if (BigInt.asUintN(64, value) === value) return value;
  } else if (Number.isSafeInteger(value) && value >= 0) return BigInt(value);
  return refuse(value, name, U64_MAX);
}

/** A value for a field of any width. */
export function fitting(value: unknown, name: string, width: number): bigint {
  const whole = Number.isSafeInteger(value) ? BigInt(value as number) : value;
  if (typeof whole === 'bigint' && BigInt.asUintN(width, whole) === whole) return whole;
  return refuse(value, name, (1n << BigInt(width)) - 1n);
}

/** JSON has no bigint, so a number may come as a string, in decimal or with 0x. */
export function parseNumeric(value: unknown): unknown {
  return typeof value === 'string' && /^(0x[\da-f]{1,80}|\d{1,80})$/i.test(value) ? BigInt(value) : value;
}

export function byteArray(value: Uint8Array, name: string): Uint8Array {
  if (value instanceof Uint8Array) return value;
  throw new TypeError(`${name} must be a Uint8Array, not ${quote(value)}`);
}

export function notOneOf(value: unknown, name: string, choices: readonly string[]): never {
  throw new RangeError(`${name} must be one of ${choices.join(', ')}, not ${quote(value)}`);
}

/** The value that a name stands for. */
export function lookUp<Value>(table: Readonly<Record<string, Value>>, choice: string, name: string): Value {
  return Object.hasOwn(table, choice) ? (table[choice] as Value) : notOneOf(choice, name, Object.keys(table));
}

/** ORs together the bits that a list of names stands for. */
export function flagsOf(table: Readonly<Record<string, number>>, choices: readonly string[], name: string): number {
  if (!Array.isArray(choices)) throw new TypeError(`${name} must be a list of names, not ${quote(choices)}`);
  return choices.reduce((bits: number, choice: string) => bits | lookUp(table, choice, name), 0);
}
