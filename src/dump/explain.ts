/** Entries as text for a terminal. */
import { painter, type Style } from '../base/colors.js';
import { type RenderOptions, renderEntry } from '../wqe/render.js';
import type { DigestItem } from './digest.js';
import { type FailedEntry, isFailed, type LogEntry } from './entry.js';
import { placeOf } from './found.js';
import { describeFold, failureLines, headline, subject, whereabouts } from './wording.js';

export interface ExplainOptions extends RenderOptions {
  /** Wrap the explanation to this many columns. Default: long lines are left whole. */
  readonly columns?: number | undefined;
}

const INDENT = 2;
const LABEL_COLUMN = 16;
const MIN_TEXT_COLUMNS = 30;

function wrap(text: string, columns = Number.POSITIVE_INFINITY): string[] {
  const lines: string[] = [];
  for (const word of text.split(' ')) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + 1 + word.length <= columns) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines;
}

function labelledLines(
  lines: readonly [label: string, text: string][],
  { color, columns }: ExplainOptions,
  styles: Partial<Record<string, Style>> = {},
): string[] {
  const paint = painter(color);
  const width = columns && Math.max(MIN_TEXT_COLUMNS, columns - INDENT - LABEL_COLUMN);
  return lines.flatMap(([label, text]) =>
    wrap(text, width).map((part, index) => {
      const name = paint('heading', (index === 0 ? label : '').padEnd(LABEL_COLUMN));
      return ' '.repeat(INDENT) + name + paint(styles[label], part);
    }),
  );
}

function explainFailed(entry: FailedEntry, options: ExplainOptions): string {
  const isGuilty = entry.kind === 'cqe' && entry.wqe?.findings.length !== 0;
  const lines = labelledLines(failureLines(entry), options, {
    Source: 'quiet',
    ...(isGuilty && { 'Guilty bytes': 'error' }),
  });
  return [painter(options.color)('error', headline(entry)), ...lines].join('\n');
}

/** An entry for people: what a failure means and what to check, then each field beside its bytes. */
export function explain(entry: LogEntry, options: ExplainOptions = {}): string {
  const fields = 'hex' in entry ? renderEntry(entry, options) : undefined;
  if (isFailed(entry)) return [explainFailed(entry, options), ...(fields ? [fields] : [])].join('\n\n');
  // Bare hex reads the same wherever in a file it stands.
  const place = entry.origin.program ? [whereabouts(entry).join(', ')] : [];
  const remarks = [...place, ...(entry.origin.notes ?? [])].map((remark) =>
    painter(options.color)('quiet', `(${remark})`),
  );
  return [fields, ...remarks].join('\n');
}

export function explainItem(item: DigestItem, options: ExplainOptions = {}): string {
  const paint = painter(options.color);
  if (item.type === 'entry') return explain(item.entry, options);
  if (item.type === 'summary')
    return [paint('heading', item.summary.title), ...labelledLines(item.summary.lines, options)].join('\n');
  if (item.type !== 'repeat') {
    const [title, meaning] = describeFold(item);
    return `${paint('heading', title)}\n  ${meaning}`;
  }
  const { entry, first } = item;
  const details = [
    ...whereabouts(entry),
    ...subject(entry),
    ...(entry.origin.peer ? [`peer ${entry.origin.peer}`] : []),
  ];
  return `${paint('error', headline(entry))}, with the codes of ${placeOf(first.origin)}\n  ${details.join(', ')}`;
}
