/** How one program words its failures. Each file in formats/ exports one `format`, and the build lists them. */
import type { Side } from '../causes/explanation.js';
import type { Transport } from '../format/opcodes.js';
import type { CqeFields, Loose, StatusName } from '../format/statuses.js';
import type { Notice, Origin } from './found.js';

/** What a message says. It is about a completion unless it has a `notice`. */
export interface Reading {
  fields?: Loose<CqeFields>;
  /** For a status that no syndrome leads to, or that the message gives in place of one. */
  status?: StatusName | undefined;
  /** The queue, where the text names it but does not prove the CQE's opcode. */
  side?: Side | undefined;
  notice?: Notice;
  origin?: Loose<Origin>;
  isEfa?: boolean;
  /** A framework repeats an earlier message in its own error. */
  isQuotation?: boolean;
  /** It is printed at every disconnection, so it is given only with `all`, and not beside a dump. */
  isRoutine?: boolean;
}

export type Groups = Partial<Record<string, string>>;

export interface MessageFormat {
  /** Matches once the message has begun; if `whole` does not match yet, the next lines are joined to it. */
  readonly start: RegExp;
  /** The default is `start`. */
  readonly whole?: RegExp;
  /** A next line that matches is the rest of this message, though it looks like the start of one. */
  readonly goesOn?: RegExp;
  /** The program prints these words for every vendor's card. */
  readonly isDeviceNeutral?: boolean;
  /** The line has no status, and adds detail to the report that the same process prints `before` or `after` it. */
  readonly addsTo?: 'before' | 'after';
  /** `text` is the whole line or lines, and `earlier` the line before. */
  read(groups: Groups, text: string, earlier: string): Reading;
}

export type Content = 'error-cqe' | 'cqe' | 'wqe' | 'completion-ring' | 'send-ring' | 'receive-ring';

/** A line that announces rows of hex. */
export interface HeaderFormat {
  readonly content: Content;
  /** Kept short, so that it survives a wrapped line. */
  readonly start: RegExp;
  /** The rest, which a mailer may have moved to the next line. */
  readonly details?: RegExp;
  readonly transport?: Transport;
  /** The line also reports the error in words, so nothing is lost if no bytes follow. */
  readonly isAlsoReport?: boolean;
}

export interface LogFormat {
  readonly program: string;
  /**
   * A line is read only if it holds one of these, which is what makes a large log quick. Each has at least 8
   * characters. Letter case does not matter, 0 stands for any digit, and a space for any other sign.
   */
  readonly stems: readonly string[];
  /** Tells the program's lines from others. */
  readonly signature?: RegExp;
  /** What the program's lines add to a failure that the general reader found in them. */
  readonly details?: (text: string) => Reading;
  /** Of those that start in a line, the first is taken. */
  readonly messages?: readonly MessageFormat[];
  readonly headers?: readonly HeaderFormat[];
}

/**
 * A pattern for a program's message, written as the program prints it. It ignores letter case, and each space
 * stands for any run of blanks, or none, since a paste may add some and a wrapped line may lose one.
 */
export function message(text: TemplateStringsArray, ...parts: string[]): RegExp {
  return new RegExp(String.raw(text, ...parts).replaceAll(' ', String.raw`\s*`), 'i');
}

export const hex = (name: string): string => String.raw`(?:0x)?(?<${name}>[\da-f]{1,8})\b`;
/** The 0 of a `0x` is not a number. */
export const decimal = (name: string): string => String.raw`(?!0x)(?<${name}>\d{1,10})(?!\d)`;

export const hexValue = (digits?: string): number | undefined => (digits ? Number.parseInt(digits, 16) : undefined);
/** A CQE's syndromes, from the groups `syndrome`, `vendor` and `hardware`. */
export function hexCodes({ syndrome, vendor, hardware }: Groups): Loose<CqeFields> {
  return { syndrome: hexValue(syndrome), vendorSyndrome: hexValue(vendor), hardwareSyndrome: hexValue(hardware) };
}

/** Decimal, or hex after `0x`. Anything else is no number. */
export const numberOf = (text = ''): number | undefined =>
  /^(?:\d+|0x[\da-f]+)$/i.test(text) ? Number(text) : undefined;

/** The first group of a pattern. */
export const find = (pattern: RegExp, text: string): string | undefined => pattern.exec(text)?.[1];
