import { BYTE_WIDTH, type ByteOrder, groupBytes, MAX_HASH_DIGITS, ROW_BYTES, type Row, WORD_WIDTH } from './row.js';

/** Hex numbers with only blanks or commas between them. The seconds of a time are not one, and nor is a label. */
const RUN = /(?<![\w.]|\d\d:\d\d:)(?:0x)?[\da-f]+(?:[ \t,]+(?:0x)?[\da-f]+)*(?![\w:])/gi;
const SEPARATOR = /[ \t,]+/;
/** `00000010:`, or gdb's `0x7ffe0 <buffer+16>:`. */
const LABEL_BEFORE = /(?<![\w.])((?:0x)?[\da-f]{1,16})(?: +<[^<>]*(?:<.*>)?[^<>]*>)?[ \t]*:[ \t]*$/i;
const LABEL_REACH = 200;
const ONLY_QUOTING = /^[\s>|`*+"'-]*$/;
const ONLY_REMARK = /^[\s,;|`"']*(?:$|#|\/\/|\/\*)|^ +\|/;

const GROUP_WIDTHS = new Set([2, 4, 8, 16]);
const WORDS_IN_ROW = 4;
const MIN_PREFIXED_BYTES = 8;
/** What `od` and `hexdump` use; the kernel and `xxd` use 8. */
const OD_LABEL_WIDTHS = new Set([6, 7]);

interface Candidate {
  tokens: string[];
  before: string;
  after: string;
  /** The gap after the first token is wider than the next one, as after `hexdump -C`'s offset. */
  isFirstApart: boolean;
}

const withoutRadix = (token: string): string => (token[1] === 'x' || token[1] === 'X' ? token.slice(2) : token);

/** The rows of hex in a line, whatever stands around them. A paste that lost its line ends has several. */
export function findRows(line: string, isWholeLine = true): Row[] {
  const rows: Row[] = [];
  let previousEnd = 0;
  for (const { 0: run, index } of line.matchAll(RUN)) {
    if (run.length < MIN_PREFIXED_BYTES * 2 && !mayBeShortRow(line, index)) continue;
    const end = index + run.length;
    const row = toRow(
      {
        tokens: run.split(SEPARATOR),
        before: line.slice(Math.max(previousEnd, index - LABEL_REACH), index),
        after: line.slice(end, end + LABEL_REACH),
        isFirstApart: /^\w+(?: {2,}|\t)\w+ \w/.test(run),
      },
      isWholeLine && index < LABEL_REACH,
      rows[0],
    );
    // What follows a row with a label, and has none, is its text column.
    if (!row || (row.label === undefined && rows[0]?.label !== undefined)) continue;
    rows.push(row);
    previousEnd = end;
  }
  return rows;
}

/** A short run counts only at the start of a line or after a label. */
function mayBeShortRow(line: string, index: number): boolean {
  if (index >= LABEL_REACH) return false;
  const before = line.slice(0, index);
  return ONLY_QUOTING.test(before) || (before.trimEnd().endsWith(':') && /[\da-f]{4}(?: <.*>)?:\s+$/i.test(before));
}

/** Offsets have leading zeros and addresses are long, which tells both from a rank or a line number. */
function isLabel(token: string): boolean {
  const digits = withoutRadix(token);
  const isPadded = digits.length >= 4 && digits[0] === '0';
  return (
    (isPadded || digits.length >= 8 || (digits !== token && (digits.length >= 4 || digits.endsWith('0')))) &&
    /[02468ace]$/i.test(digits)
  );
}

function takeLabel(candidate: Candidate): { label: string; hasColon: boolean } | undefined {
  const match = candidate.before.includes(':') ? LABEL_BEFORE.exec(candidate.before) : null;
  if (match?.[1] && isLabel(match[1])) {
    candidate.before = candidate.before.slice(0, match.index);
    return { label: withoutRadix(match[1]), hasColon: true };
  }
  const [first = '', second = '', third = second] = candidate.tokens;
  const standsOut =
    first.length === second.length ? candidate.isFirstApart && candidate.tokens.length === WORDS_IN_ROW + 1 : true;
  const isUniform = second.length === third.length || candidate.tokens.length === 3;
  const fillsRow = (candidate.tokens.join('').length / 2) % ROW_BYTES === 0 && first.length === WORD_WIDTH;
  const isOffset =
    isLabel(first) && (first[0] === '0' || candidate.isFirstApart) && first.length <= 16 && standsOut && isUniform;
  if (!isOffset || !GROUP_WIDTHS.has(withoutRadix(second).length)) return undefined;
  // `0000000a 00 01 a4 03 ...` is a row in mixed groups; an offset would be set apart or leave a whole row.
  if (fillsRow && !candidate.isFirstApart) return undefined;
  candidate.tokens.shift();
  return { label: withoutRadix(first), hasColon: false };
}

function toRow(candidate: Candidate, mayBeAlone: boolean, firstInLine: Row | undefined): Row | undefined {
  const { label, hasColon } = takeLabel(candidate) ?? {};
  const hasRadix = candidate.tokens.some((token) => withoutRadix(token) !== token);
  const digits = withWordsApart(hasRadix ? candidate.tokens.map(withoutRadix) : candidate.tokens);
  const startsLine = mayBeAlone && ONLY_QUOTING.test(candidate.before) && (firstInLine?.isAlone ?? true);
  const fillsLine = startsLine && ONLY_REMARK.test(candidate.after);

  if (fillsLine && !label && isMixedRow(digits)) {
    const whole = digits.join('');
    return { groups: [whole], width: whole.length, order: 'big', prefix: '', isAlone: true };
  }
  const [from, to] = label ? [0, endOfEqualWidths(digits, 0)] : widestRun(digits);
  const before = from > 0 ? `${candidate.before}${candidate.tokens.slice(0, from).join(' ')} ` : candidate.before;
  const after = to < digits.length ? ` ${candidate.tokens.slice(to).join(' ')}${candidate.after}` : candidate.after;
  const { groups, prefix } = unglue(digits.slice(from, to), before, after, label !== undefined);
  const width = groups[0]?.length ?? 0;
  const isAlone = label ? startsLine : fillsLine && groups.length === digits.length;

  if (!GROUP_WIDTHS.has(width) && (width < 16 || width % 2 !== 0)) return undefined;
  const length = (groups.length * width) / 2;
  const isLoneNumber = groups.length === 1 && (length % ROW_BYTES !== 0 || isLikelyHash(groups.join(), prefix));
  if (!isAlone && !label && (length < MIN_PREFIXED_BYTES || isLoneNumber)) return undefined;

  const row: Row = { groups, width, order: 'big', label, prefix: firstInLine?.prefix ?? prefix, isAlone };
  if (!label || width === BYTE_WIDTH || !GROUP_WIDTHS.has(width)) return row;
  const isHostOrder = hasColon ? hasRadix : OD_LABEL_WIDTHS.has(label.length);
  return { ...row, order: isHostOrder ? 'little' : 'unknown', provenOrder: orderByTextColumn(groups, width, after) };
}

/** Logs are full of hashes and ids, which start with a WQE's usual opmod only by chance. */
function isLikelyHash(digits: string, prefix: string): boolean {
  return digits.length <= MAX_HASH_DIGITS && !digits.startsWith('00') && !/[cw]qe/i.test(prefix);
}

/** Rows of words that lost the line end between them have two words in one group. */
function withWordsApart(digits: string[]): string[] {
  const widths = new Set(digits.map(({ length }) => length));
  if (widths.size !== 2 || !widths.has(WORD_WIDTH) || !widths.has(2 * WORD_WIDTH)) return digits;
  const words = digits.join('').match(/.{8}/g) ?? [];
  return words.length % WORDS_IN_ROW === 0 ? words : digits;
}

/** Whole bytes in groups of several sizes, such as words followed by a 64-bit address. */
function isMixedRow(digits: readonly string[]): boolean {
  if (endOfEqualWidths(digits, 0) === digits.length || digits.some(({ length }) => length % 2 !== 0)) return false;
  return digits.every(({ length }) => length >= WORD_WIDTH) || (digits.join('').length / 2) % ROW_BYTES === 0;
}

function endOfEqualWidths(digits: readonly string[], from: number): number {
  let end = from;
  while (end < digits.length && digits[end]?.length === digits[from]?.length) end++;
  return end;
}

function widestRun(digits: readonly string[]): [from: number, to: number] {
  let best: [number, number] = [0, 0];
  let bestSize = 0;
  for (let from = 0; from < digits.length; ) {
    const to = endOfEqualWidths(digits, from);
    const size = (to - from) * (digits[from]?.length ?? 0);
    if (size > bestSize) [best, bestSize] = [[from, to], size];
    from = to;
  }
  return best;
}

/** Mends a row of 16 bytes whose first or last group has run into another line's text, or gained a neighbour. */
function unglue(groups: string[], before: string, after: string, hasLabel: boolean) {
  const width = groups[0]?.length ?? 0;
  const missing = (ROW_BYTES * 2) / width - groups.length;
  if (width !== BYTE_WIDTH && width !== WORD_WIDTH) return { groups, prefix: before };
  if (missing === 1) {
    const next = /^ +([\da-f]+)/i.exec(after)?.[1] ?? '';
    if (next.length >= width && !/^ {2}/.test(after))
      return { groups: [...groups, next.slice(0, width)], prefix: before };
    const previous = hasLabel ? '' : (/([\da-f]{1,16}) +$/i.exec(before)?.[1] ?? '');
    if (width === WORD_WIDTH && previous.length >= width) {
      return { groups: [previous.slice(-width), ...groups], prefix: before.trimEnd().slice(0, -width) };
    }
  }
  if (missing === -1 && !hasLabel && !ONLY_REMARK.test(after)) return { groups: groups.slice(0, -1), prefix: before };
  if (missing === -1 && !hasLabel && !ONLY_QUOTING.test(before)) return { groups: groups.slice(1), prefix: before };
  return { groups, prefix: before };
}

/** `xxd` and `xxd -e` look alike, but their text column is always in memory order. */
function orderByTextColumn(groups: readonly string[], width: number, after: string): ByteOrder | undefined {
  if (after.length < ROW_BYTES) return undefined;
  const agreeing = (['big', 'little'] as const).filter((order) => {
    const bytes = groupBytes(groups, width, order);
    const column = Array.from(bytes, (byte) => (byte >= 0x20 && byte < 0x7f ? String.fromCharCode(byte) : '.'));
    return after.toLowerCase().includes(column.join('').trim().toLowerCase());
  });
  return agreeing.length === 1 ? agreeing[0] : undefined;
}
