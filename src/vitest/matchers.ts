// Matchers for WQEs and completions. Those for WQEs need nothing native.
import type { MatcherState } from 'vitest';
import { choice } from '../base/values.js';
import { ruleTable } from '../format/rules/index.js';
import { statuses } from '../format/statuses.js';
import {
  type Completion,
  CompletionError,
  type CompletionQueue,
  TimeoutError,
  type WaitOptions,
} from '../verbs/index.js';
import { differenceInBytes, differenceInMeaning, renderComparison } from '../wqe/compare.js';
import { decodeWqe, renderEntry, type Validation, type ValidationContext, Wqe, type WqeEntry } from '../wqe/index.js';

type AnyWqe = Wqe | Uint8Array | string;
/** What is known of the queue, or the queue pair itself. */
type Context = ValidationContext | { readonly transport: string; validate(wqe: Wqe): Validation };
type ExpectedCompletion = Completion['status'] | { readonly [Key in keyof Completion]?: unknown };

export interface WqeMatchers {
  /** A `Wqe`, bytes or hex has no error finding. */
  toBeValidWqe(context?: Context): void;
  /** It has a finding of this rule, an error or a warning. */
  toBreakRule(rule: string, context?: Context): void;
  /** It has the same bytes, or with `by: 'meaning'` asks the card for the same. */
  toEqualWqe(expected: AnyWqe, options?: { readonly by?: 'bytes' | 'meaning' }): void;
  /**
   * The next completion of a queue or an endpoint has this status, or these members. The status is `success` unless
   * another is given. It also takes a completion, or a promise of one. Await it. It waits for 2 s by default.
   */
  toCompleteWith(expected?: ExpectedCompletion, options?: WaitOptions): Promise<void>;
}

interface Result {
  pass: boolean;
  message(): string;
  actual?: unknown;
  expected?: unknown;
}

/** Less than vitest gives a test, whose own timeout would say nothing of the queue. */
const DEFAULT_TIMEOUT_MS = 2000;
const STATUS_NAMES = statuses.map(({ name }) => name);

const wqeOf = (given: AnyWqe): Wqe => (given instanceof Wqe ? given : Wqe.from(given));

function entryOf(given: AnyWqe, context: Context = {}): WqeEntry {
  const wqe = wqeOf(given);
  if (!('validate' in context)) return decodeWqe(wqe, context);
  const { findings } = context.validate(wqe);
  return { ...decodeWqe(wqe, { transport: context.transport as ValidationContext['transport'] }), findings };
}

function toBeValidWqe(received: AnyWqe, context?: Context): Result {
  const entry = entryOf(received, context);
  const pass = !entry.findings.some(({ severity }) => severity === 'error');
  return { pass, message: () => `expected the WQE ${pass ? 'not ' : ''}to be valid\n\n${renderEntry(entry)}` };
}

function toBreakRule(received: AnyWqe, rule: string, context?: Context): Result {
  // Under `.not`, a misspelt name would always pass.
  if (!ruleTable.some(({ name }) => name === rule))
    throw new RangeError(`there is no rule named ${JSON.stringify(rule)}; \`wqekit rules\` lists them`);
  const entry = entryOf(received, context);
  const pass = entry.findings.some((finding) => finding.rule === rule);
  return { pass, message: () => `expected the WQE ${pass ? 'not ' : ''}to break ${rule}\n\n${renderEntry(entry)}` };
}

function toEqualWqe(received: AnyWqe, other: AnyWqe, { by = 'bytes' } = {}): Result {
  choice('by', by, ['bytes', 'meaning']);
  const expected = decodeWqe(wqeOf(other), { transport: wqeOf(other).transport ?? wqeOf(received).transport });
  const actual = decodeWqe(wqeOf(received), { transport: expected.transport, staleBytes: true });
  const error = by === 'meaning' ? actual.findings.find(({ severity }) => severity === 'error') : undefined;
  const difference = (by === 'bytes' ? differenceInBytes : differenceInMeaning)(actual, expected);
  const pass = actual.hex === expected.hex || (by === 'meaning' && !error && !difference);
  const reason = difference ? [difference.message, difference.slip].filter(Boolean).join('. ') : error?.message;
  const heading = pass ? 'expected the WQEs to differ' : `the WQEs differ: ${reason}`;
  return { pass, message: () => `${heading}\n\n${renderComparison(actual, expected)}` };
}

type CompletionSource =
  CompletionQueue | { readonly cq: CompletionQueue } | Completion | Promise<Completion> | undefined;

/** `account` explains a failed completion, or the lack of any. */
async function nextOf(
  source: CompletionSource,
  options?: WaitOptions,
): Promise<{ completion?: Completion | undefined; account?: string }> {
  const queue = source && 'cq' in source ? source.cq : source;
  try {
    return {
      completion: await (queue && 'next' in queue ? queue.next({ timeout: DEFAULT_TIMEOUT_MS, ...options }) : queue),
    };
  } catch (error) {
    if (error instanceof CompletionError) return { completion: error.completion, account: error.message };
    if (error instanceof TimeoutError) return { account: error.message };
    throw error;
  }
}

async function toCompleteWith(
  this: MatcherState,
  source: CompletionSource,
  wanted: ExpectedCompletion = {},
  options?: WaitOptions,
): Promise<Result> {
  const expected = typeof wanted === 'string' ? { status: wanted } : { status: 'success', ...wanted };
  // Under `.not`, a misspelt status would always pass.
  if (typeof expected.status === 'string') choice('status', expected.status, STATUS_NAMES);
  const { completion, account } = await nextOf(source, options);
  const actual =
    completion && Object.fromEntries(Object.keys(expected).map((key) => [key, completion[key as keyof Completion]]));
  const pass = this.equals(actual, expected);
  const show = (value: unknown): string => this.utils.stringify(value, undefined, { min: true });
  const heading = `expected ${pass ? 'no' : 'a'} completion with ${show(expected)}, and got ${actual ? show(actual) : 'none'}`;
  return { pass, actual, expected, message: () => (account ? `${heading}\n\n${account}` : heading) };
}

export const matchers = { toBeValidWqe, toBreakRule, toEqualWqe, toCompleteWith };
