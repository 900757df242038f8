// Checks on what callers pass. A value that does not fit is an error, never truncated.

export const MAX_U8 = 0xff;
export const MAX_U16 = 0xffff;
export const MAX_U24 = 0xff_ffff;
export const MAX_I32 = 0x7fff_ffff;
export const MAX_U32 = 0xffff_ffff;

export function integer(name: string, value: unknown, min: number, max: number): number {
  if (typeof value !== 'number') throw new TypeError(`${name} must be a number, not ${typeof value}`);
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw new RangeError(`${name} must be a whole number from ${min} to ${max}, not ${value}`);
}

export function unsigned64(name: string, value: unknown): bigint {
  if (typeof value === 'number') return BigInt(integer(name, value, 0, Number.MAX_SAFE_INTEGER));
  if (typeof value !== 'bigint') throw new TypeError(`${name} must be a bigint or a number, not ${typeof value}`);
  if (BigInt.asUintN(64, value) === value) return value;
  throw new RangeError(`${name} must fit in 64 bits without a sign, not ${value}`);
}

/** The position of `value` in `choices`. */
export function choice<T>(name: string, value: unknown, choices: readonly T[]): number {
  const index = choices.indexOf(value as T);
  if (index >= 0) return index;
  throw new RangeError(`${name} must be one of ${choices.join(', ')}, not ${String(value)}`);
}

export function requireBytes(name: string, value: unknown): Uint8Array {
  if (value instanceof Uint8Array) return value;
  throw new TypeError(`${name} must be a Uint8Array`);
}

export function requireList<T>(name: string, value: readonly T[]): readonly T[] {
  if (Array.isArray(value)) return value;
  throw new TypeError(`${name} must be an array`);
}

/** Checks that `length` bytes from `offset` lie inside something of `size` bytes. */
export function requireRange(what: string, offset: number, length: number, size: number): void {
  integer('offset', offset, 0, Number.MAX_SAFE_INTEGER);
  if (offset > size) throw new RangeError(`offset ${offset} is out of range: ${what} has ${size} bytes`);
  integer('length', length, 0, Number.MAX_SAFE_INTEGER);
  if (length > size - offset) {
    throw new RangeError(`length ${length} at offset ${offset} is out of range: ${what} has ${size} bytes`);
  }
}
