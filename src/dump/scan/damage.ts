import { findRows } from '../hex/find-rows.js';
import { BYTE_WIDTH, ROW_BYTES, rowLength, WORD_WIDTH } from '../hex/row.js';

const MIN_TERMINAL_COLUMNS = 40;
const MAX_REJOINED = 1000;
/** A line may also end in `=` after a name, or as part of a rule. */
const ASSIGNMENT = /(?:[g-z\]] |=)=$/i;
const REACH = 24;

/** The line as it was before a terminal or a mail's quoted-printable encoding cut it in two, if one did. */
export function rejoined(line: string, next: string): string | undefined {
  if (line.length > MAX_REJOINED) return undefined;
  const mayBeSoftBreak = line.length >= MIN_TERMINAL_COLUMNS && line.endsWith('=') && !ASSIGNMENT.test(line);
  if (mayBeSoftBreak && !/^\s*(?:[{[(]|$)/.test(next)) return line.slice(0, -1) + next;
  return isSplitInGroup(line, next) ? line + next : undefined;
}

/** Whether a terminal wrapped a row in the middle of a group of digits, so that `next` continues `line` directly. */
function isSplitInGroup(line: string, next: string): boolean {
  if (line.length < MIN_TERMINAL_COLUMNS) return false;
  const [, before, head] = /(?:\b([\da-f]+) +)?(?<![\w.,=-])([\da-f]+)$/i.exec(line.slice(-REACH)) ?? [];
  const [, rest, after] = /^([\da-f]+)(?::| +([\da-f]+)\b|$)/i.exec(next.slice(0, REACH)) ?? [];
  if (!head || !rest) return false;
  const width = head.length + rest.length;
  const isLabel = width === WORD_WIDTH && next[rest.length] === ':' && (head + rest).startsWith('0000');
  return (
    isLabel || ((width === WORD_WIDTH || width === BYTE_WIDTH) && (before?.length === width || after?.length === width))
  );
}

const notADigit = (stray: string, group: string): string => `"${stray}" in "${group}" is not a hex digit`;
const NEARLY_HEX = /(?<=^|\s)(?:0x)?[\da-f]{0,15}([g-z])[\da-f]{0,15}(?=\s|$)/gi;
const MAX_ROW_LINE = 300;

/** For a line that would be a whole row but for one letter, which letter that is. */
export function mistypedGroup(line: string): string | undefined {
  if (line.length > MAX_ROW_LINE) return undefined;
  for (const { 0: group, 1: stray = '', index } of line.matchAll(NEARLY_HEX)) {
    const at = index + group.lastIndexOf(stray);
    const [row] = findRows(`${line.slice(0, at)}0${line.slice(at + 1)}`);
    if (row && rowLength(row) === ROW_BYTES) return notADigit(stray, group);
  }
  return undefined;
}

const MIN_DIGITS = 16;
const MIN_HEX_SHARE = 0.85;

/** For a line that was plainly meant as a row of hex and is not one, the reason. */
export function whyMalformed(line: string): string | undefined {
  if (!/^[\w\s,]+$/.test(line)) return undefined;
  const tokens = line.split(/[\s,]+/).filter(Boolean);
  // A word before the hex is a label, not a slip.
  if (/^[a-z]*[g-wyz][a-z]*$/i.test(tokens[0] ?? '')) return undefined;
  const digits = tokens.map((token) => token.replace(/^0x/i, ''));
  const all = digits.join('');
  const hexDigits = all.replace(/[^\da-f]/gi, '').length;
  if (hexDigits < MIN_DIGITS || hexDigits < all.length * MIN_HEX_SHARE) return undefined;
  const quote = (token: string): string => (token.length > REACH ? `${token.slice(0, REACH)}...` : token);

  const stray = /[^\da-f]/i.exec(all)?.[0];
  if (stray) return notADigit(stray, quote(tokens.find((_, index) => digits[index]?.includes(stray)) ?? ''));
  const odd = digits.find(({ length }) => length % 2 !== 0);
  if (odd) return `"${quote(odd)}" has an odd number of hex digits`;
  return 'the groups of hex digits are of different sizes, and do not add up to whole segments';
}
