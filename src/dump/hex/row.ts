import { byteAt } from '../../base/hex.js';
import { BLOCK_BYTES, MAX_WQE_BYTES } from '../../format/field.js';

/** The order of the bytes within each group of digits. Some tools do not show which they used. */
export type ByteOrder = 'big' | 'little' | 'unknown';

/** One row of a hex dump, as printed. */
export interface Row {
  /** Groups of hex digits, without `0x`. */
  readonly groups: readonly string[];
  /** Digits in each group; `LIST_WIDTH` for the elements of an array, which may lack their leading zeros. */
  readonly width: number;
  /** What its shape suggests, and what its text column proves. */
  readonly order: ByteOrder;
  readonly provenOrder?: ByteOrder | undefined;
  /** The digits of the offset or address before the bytes. `od` prints them in octal. */
  readonly label?: string | undefined;
  /** The text before the row. */
  readonly prefix: string;
  /** The line holds nothing but this row and perhaps quoting. */
  readonly isAlone: boolean;
}

export const LIST_WIDTH = 0;
export const BYTE_WIDTH = 2;
export const WORD_WIDTH = 8;

/** Every tool and driver prints 16 bytes to a row unless told otherwise. */
export const ROW_BYTES = 16;

/** SHA-256, the longest hash that logs commonly print. */
export const MAX_HASH_DIGITS = 64;

/**
 * How many copies of `size` bytes to make, where a tool says that there are `count`. More than the longest WQE holds
 * would show nothing new, and would let a few characters stand for megabytes. What is left out is whole blocks.
 */
export function copiesToKeep(count: number, size: number): number {
  const period = BLOCK_BYTES % size === 0 ? BLOCK_BYTES / size : BLOCK_BYTES;
  return Math.min(count, Math.ceil(MAX_WQE_BYTES / size / period + 1) * period + (count % period));
}

export function rowLength({ groups, width }: Row): number {
  return (groups.length * (width || BYTE_WIDTH)) / 2;
}

export function groupBytes(groups: readonly string[], width: number, order: ByteOrder): Uint8Array {
  const size = width / 2;
  const bytes = new Uint8Array(groups.length * size);
  for (const [index, group] of groups.entries()) {
    const digits = group.padStart(width, '0');
    for (let byte = 0; byte < size; byte++) {
      bytes[index * size + (order === 'little' ? size - 1 - byte : byte)] = byteAt(digits, byte);
    }
  }
  return bytes;
}
