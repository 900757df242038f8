import { OTHER_DEVICES } from '../scan/devices.js';
import { linePrefixOf } from '../scan/prefix.js';
import type { Row } from './row.js';

/**
 * How far to trust hex that no header announced, from the text around it:
 * - `bare`: the input holds nothing else, so any bytes are meant as an entry, however wrong;
 * - `titled`: it stands under a few lines of text, or a tool or a word marks it, so it may have a slip;
 * - `log`: it is one of many things in a log, and counts only if nothing at all is odd;
 * - `foreign`: the text says that it is something else.
 */
export type Trust = 'bare' | 'titled' | 'log' | 'foreign';

export interface RowContext {
  readonly trust: Trust;
  readonly hint?: 'wqe' | 'cqe' | undefined;
  /** The line above introduces this hex, which therefore does not continue an earlier dump. */
  readonly isIntroduced?: boolean;
}

const SOMETHING_ELSE = new RegExp(
  [
    OTHER_DEVICES,
    String.raw`\bhns|bnxt|\bi40|\bice\b|\bena\b|\bcxgb|local QP operation err \(QPN`,
    String.raw`\bstack\b|call trace|backtrace|\bcode:|\braw:|\bsha\d*(?:sum)?\b|\bmd5|checksum|dump_(?:command|buf)|\bskb\b|\beqe\b`,
    String.raw`\$[er]?sp\b|^\s*(?:Object|Redzone|Padding)\b|Memory state`,
  ].join('|'),
  'i',
);
const REMARK = /^[\s>]*(?:#|\/\/|\/\*|\*|```|~~~|\$ |\(gdb\)|\(lldb\)|[^\w]*$)/;
const DECLARATION = /[=(]\s*[{[(]?\s*$/;
const INTRODUCTION = /\b(?:stack|wqe)\b[^:]{0,40}:$/i;
const KERNEL_POINTER = /^ffff[89a-f]/i;
const MAX_TITLE_LINES = 3;
const TITLE_REACH = 300;
const POINTER_WIDTH = 16;

/** Follows the text between rows of hex. */
export class Surroundings {
  #linesSinceRow = 0;
  #textCount = 0;
  #rowCount = 0;
  #isAfterRow = false;
  #title = '';
  #last: { context: RowContext; linePrefix: string; width: number } | undefined;

  /** So far the input has been hex, with at most a title. */
  get isMostlyHex(): boolean {
    return this.#linesSinceRow <= MAX_TITLE_LINES && (this.#last?.context.trust ?? 'bare') !== 'log';
  }

  /** The whole input has been hex, with titles at most. */
  get isHexFile(): boolean {
    return this.#textCount <= Math.max(MAX_TITLE_LINES, this.#rowCount);
  }

  text(line: string): void {
    this.#title = line.slice(-TITLE_REACH);
    this.#isAfterRow = false;
    if (!REMARK.test(line) && !DECLARATION.test(this.#title)) this.skipped(1);
  }

  skipped(count: number): void {
    this.#linesSinceRow += count;
    this.#textCount += count;
    this.#isAfterRow = false;
  }

  contextOf(row: Row): RowContext {
    const linePrefix = linePrefixOf(row.prefix);
    const last = this.#last;
    // A stack dump has another address before each row.
    const isSameSource =
      last?.linePrefix === linePrefix ||
      (last?.context.trust === 'foreign' && linePrefix !== '' && /[\da-f]{3}:$/.test(linePrefix));
    const goesOn = last && this.#isAfterRow && isSameSource && (row.isAlone || last.width === row.width);
    const context = goesOn ? last.context : { ...this.#judge(row), isIntroduced: INTRODUCTION.test(this.#title) };
    this.#rowCount++;
    this.#last = { context, linePrefix, width: row.width };
    this.#linesSinceRow = 0;
    this.#isAfterRow = true;
    this.#title = '';
    return context;
  }

  #judge(row: Row): RowContext {
    const around = `${this.#title} ${row.prefix}`;
    const [isWqe, isCqe] = [/(?<![a-z])wqes?(?![a-z])/i.test(around), /(?<![a-z])cqes?(?![a-z])/i.test(around)];
    const hint = isWqe === isCqe ? undefined : isWqe ? 'wqe' : 'cqe';
    if (SOMETHING_ELSE.test(around)) return { trust: 'foreign' };
    const isKernelStack =
      row.width === POINTER_WIDTH && row.label === undefined && KERNEL_POINTER.test(row.groups[0] ?? '');
    if (isKernelStack && !hint) return { trust: 'foreign' };
    if (row.isAlone && this.#textCount === 0) return { trust: 'bare', hint };
    const isPointers = row.width === POINTER_WIDTH && row.label === undefined && !row.isAlone;
    if (isPointers && !hint) return { trust: 'foreign' };
    const followsTitle = this.#linesSinceRow <= MAX_TITLE_LINES && this.#last?.context.trust !== 'foreign';
    const isMarked = hint !== undefined || (row.isAlone && (followsTitle || row.label !== undefined));
    return { trust: isMarked ? 'titled' : 'log', hint };
  }
}
