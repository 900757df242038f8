const PAIRS = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, '0'));

/** A number as 0x and at least `digits` hex digits. */
export function hex(value: number | bigint, digits = 1): string {
  return `0x${value.toString(16).padStart(digits, '0')}`;
}

export function toHex(bytes: Uint8Array, separator = ''): string {
  let text = '';
  for (const byte of bytes) text += text === '' ? PAIRS[byte] : separator + PAIRS[byte];
  return text;
}

/** The value of a hex digit, in either case, from its character code. */
export const digitValue = (code: number): number => (code & 0xf) + (code > 0x39 ? 9 : 0);

/** The byte that two hex digits spell. */
export const byteAt = (digits: string, position: number): number =>
  (digitValue(digits.charCodeAt(2 * position)) << 4) | digitValue(digits.charCodeAt(2 * position + 1));

/** Reads hex digits, in either case, with any white space and an optional 0x. `name` leads any error. */
export function fromHex(text: unknown, name = 'hex'): Uint8Array {
  if (typeof text !== 'string') throw new TypeError(`${name} must be a string of hex digits`);
  const digits = text.replace(/\s+/g, '').replace(/^0x/i, '');
  const stray = /[^\da-f]/i.exec(digits);
  if (stray) throw new RangeError(`${name} holds ${JSON.stringify(stray[0])}, which is not a hex digit`);
  if (digits.length % 2 !== 0) throw new RangeError(`${name} has an odd number of hex digits (${digits.length})`);
  const bytes = new Uint8Array(digits.length / 2);
  for (let position = 0; position < bytes.length; position++) bytes[position] = byteAt(digits, position);
  return bytes;
}
