/** Quick tests for rows of hex, on a text's bytes. They choose the lines that are then parsed in full. */
import { digitValue } from '../../base/hex.js';
import { type AsciiText, CharacterSet } from '../../sandbox/ascii-text.js';
import { MAX_HASH_DIGITS, ROW_BYTES } from '../hex/row.js';
import { isLoneTail, startsWqe } from '../hex/shapes.js';

/** Eight bytes, each after a space. A pointer and the number of its stack frame stay below it. */
const MIN_RUN = 24;
const MIN_ROW_DIGITS = 16;
const MIN_LONE_DIGITS = 32;
const MIN_ARRAY_ELEMENTS = 8;

const DIGIT = 1;
const RADIX = 2;
const SEPARATOR = 3;
const CHARACTERS = { [DIGIT]: '0123456789abcdefABCDEF', [RADIX]: 'xX', [SEPARATOR]: ',\\ \t' };
const CLASSES = new Uint8Array(0x100);
for (const [kind, characters] of Object.entries(CHARACTERS))
  for (const character of characters) CLASSES[character.charCodeAt(0)] = Number(kind);
/** Made on first use, as the sandbox is. */
let inRows: CharacterSet | undefined;

const ZERO = 0x30;
const isZeroByte = (text: Uint8Array, at: number): boolean => text[at] === ZERO && text[at + 1] === ZERO;
const STREAM_DIGIT = 18;

/** A control segment has zeros in its opmod and the top of its stream, and a CQE's last row starts with several. */
const mayBeEntry = (text: Uint8Array, at: number): boolean =>
  isZeroByte(text, at) && (isZeroByte(text, at + 2) || isZeroByte(text, at + STREAM_DIGIT));

/** The start of the next run of characters that holds a row, or -1. */
export function findRow(text: AsciiText, from: number): number {
  inRows ??= new CharacterSet(Object.values(CHARACTERS).join(''));
  for (let start = text.findRun(inRows, from, MIN_RUN); start < text.bytes.length; ) {
    const end = endOfRunWithoutRow(text.bytes, start);
    if (end < 0) return start;
    start = text.findRun(inRows, end + 1, MIN_RUN);
  }
  return -1;
}

/** Padding and lone pointers make long runs too. A row has groups of one width, or many groups; it gives -1. */
function endOfRunWithoutRow(text: Uint8Array, start: number): number {
  let width = 0;
  let lastWidth = 0;
  let equalDigits = 0;
  let groups = 0;
  for (let at = start; ; at++) {
    const kind = at < text.length ? CLASSES[text[at] as number] : 0;
    if (kind === DIGIT) {
      // A number that may be a hash is no row.
      if (++width > MAX_HASH_DIGITS || (width === MIN_LONE_DIGITS && mayBeEntry(text, at + 1 - width))) return -1;
      continue;
    }
    if (width > 0 && kind !== RADIX) {
      equalDigits = width === lastWidth ? equalDigits + width : width;
      if ((width === lastWidth && equalDigits >= MIN_ROW_DIGITS) || ++groups >= MIN_ARRAY_ELEMENTS) return -1;
      lastWidth = width;
    }
    width = 0;
    if (kind === 0) return at;
  }
}

const MAX_GROUP_BYTES = 8;
/** The bytes of a run of groups, as far as they are looked at. */
const run = new Uint8Array(4096);
const swapped = new Uint8Array(ROW_BYTES);

/** Both kinds of notable row have a byte of 0, which random rows seldom do, and this is quicker than reading one. */
function hasRowWithZero(text: Uint8Array, from: number, to: number): boolean {
  let [start, zeroAt] = [from, -1];
  for (let at = from; at < to; at++) {
    const character = text[at] as number;
    if (CLASSES[character] === 0) start = at + 1;
    else if (character === ZERO && text[at + 1] === ZERO) zeroAt = at;
    if (zeroAt >= start && at + 1 - start >= MIN_LONE_DIGITS) return true;
  }
  return false;
}

/** Whether a line has a faultless control segment or the last row of an error CQE, in either byte order. */
export function hasNotableRow(text: Uint8Array, from: number, to: number): boolean {
  if (!hasRowWithZero(text, from, to)) return false;
  let [length, groupWidth] = [0, 0];
  for (let at = from; at <= to; ) {
    if (text[at] === ZERO && CLASSES[text[at + 1] as number] === RADIX) at += 2;
    const start = at;
    while (at < to && CLASSES[text[at] as number] === DIGIT) at++;
    const width = at - start;
    if (width > 0 && width !== groupWidth) {
      if (length >= ROW_BYTES && isNotable(length, groupWidth / 2)) return true;
      length = 0;
      groupWidth = width;
    }
    for (let digit = start; digit + 1 < at && length < run.length; digit += 2)
      run[length++] = (digitValue(text[digit] as number) << 4) | digitValue(text[digit + 1] as number);
    if (CLASSES[text[at++] as number] === SEPARATOR) continue;
    if (length >= ROW_BYTES && isNotable(length, groupWidth / 2)) return true;
    length = 0;
  }
  return false;
}

function isNotable(length: number, groupBytes: number): boolean {
  // An offset that is as wide as the groups leaves a remainder at the start, and a text column one at the end.
  const remainder = length % ROW_BYTES;
  for (let at = 0; at + ROW_BYTES <= length; at += ROW_BYTES)
    if (isNotableAt(at, groupBytes) || (remainder > 0 && isNotableAt(at + remainder, groupBytes))) return true;
  return false;
}

function isNotableAt(at: number, groupBytes: number): boolean {
  if (startsWqe(run, at) || isLoneTail(run, at)) return true;
  if (groupBytes === 1 || MAX_GROUP_BYTES % groupBytes !== 0) return false;
  for (let index = 0; index < ROW_BYTES; index++) swapped[index] = run[at + (index ^ (groupBytes - 1))] as number;
  return startsWqe(swapped) || isLoneTail(swapped);
}
