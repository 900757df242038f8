// The hot paths test `isSmall()`, and come to the other checks only when that fails.

export const MAX_31_BITS = 0x7fff_ffff;
export const MAX_32_BITS = 0xffff_ffff;

/**
 * The literal keeps this short enough for V8 to inline it everywhere. It has no `typeof`, which would add half to the
 * cost of a request: a bigint makes it throw a TypeError, and any other type fails it.
 */
export function isSmall(value: number): boolean {
  return (value & 0x7fff_ffff) === value;
}

export function wholeNumber(name: string, value: unknown, min: number, max = Number.MAX_SAFE_INTEGER): number {
  if (typeof value !== 'number') throw new TypeError(`${name} must be a number, not ${typeof value}`);
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw new RangeError(`${name} must be a whole number from ${min} to ${max}, not ${value}`);
}

export function sixtyFourBits(name: string, value: unknown): bigint {
  if (typeof value !== 'bigint') return BigInt(wholeNumber(name, value, 0));
  if (BigInt.asUintN(64, value) === value) return value;
  throw new RangeError(`${name} must fit in 64 bits without a sign, not ${value}`);
}
