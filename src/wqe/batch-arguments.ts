// Checks for the hot paths. They test `(value & MAX_31_BITS) === value` themselves, and come here when that fails.

export const MAX_31_BITS = 0x7fff_ffff;
export const MAX_32_BITS = 0xffff_ffff;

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
