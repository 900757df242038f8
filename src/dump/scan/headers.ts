/** Finds the lines by which programs announce rows of hex. */
import { CQE_BYTES } from '../../format/field.js';
import type { Transport } from '../../format/opcodes.js';
import { type Content, type Groups, type HeaderFormat, hexValue, numberOf } from '../format.js';
import { formats } from '../formats.generated.js';
import { defined, type Origin } from '../found.js';
import { stems } from './messages.js';
import { linePrefixOf, originIn } from './prefix.js';

/** A line that says which bytes follow. */
export interface Header {
  readonly line: number;
  readonly content: Content;
  readonly linePrefix: string;
  readonly origin: Origin;
  readonly transport?: Transport | undefined;
  /** The line also reports the error in words, so nothing is lost if no bytes follow. */
  readonly isAlsoReport: boolean;
  /** In bytes; a WQE without one is as long as its ds says. */
  length?: number | undefined;
  failedSlot?: { index: number; blocks: number } | undefined;
}

const HEADERS = formats.flatMap(({ program, headers = [] }) => headers.map((header) => ({ ...header, program })));
const PREFIX_REACH = 300;

export interface HeaderMatch {
  readonly header: Header;
  readonly start: number;
  readonly end: number;
  /** Reads the details from the header's text once more of it is known, and says whether they were there. */
  readonly complete: (text: string) => boolean;
}

/** The first header in a line. */
export function findHeader(text: string, line: number): HeaderMatch | undefined {
  if (!stems.isIn(text)) return undefined;
  let first: { format: HeaderFormat & { program: string }; match: RegExpExecArray } | undefined;
  for (const format of HEADERS) {
    const match = format.start.exec(text);
    if (match && (!first || match.index < first.match.index)) first = { format, match };
  }
  if (!first) return undefined;

  const { format, match } = first;
  const { program, content, transport, isAlsoReport = false } = format;
  const prefix = text.slice(Math.max(0, match.index - PREFIX_REACH), match.index);
  const told = originIn(prefix);
  const origin = defined<Origin>({ line, program, ...told, host: match.groups?.host ?? told.host });
  const length = content.endsWith('cqe') ? CQE_BYTES : undefined;
  const header: Header = { line, content, linePrefix: linePrefixOf(prefix), origin, transport, isAlsoReport, length };
  const complete = (whole: string): boolean => {
    const groups: Groups | undefined = format.details?.exec(whole)?.groups;
    if (!groups) return !format.details;
    const [index, blocks] = [hexValue(groups.index), numberOf(groups.blocks)];
    header.length = numberOf(groups.length);
    header.failedSlot = index !== undefined && blocks ? { index, blocks } : undefined;
    return true;
  };
  return { header, start: match.index, end: match.index + match[0].length, complete };
}
