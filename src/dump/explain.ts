import { painter } from '../base/colors.js';
import { type RenderOptions, renderEntry } from '../wqe/render.js';
import { type DigestItem, type FailedEntry, isFailed } from './digest.js';
import type { DumpEntry } from './entries.js';
import { placeOf } from './found.js';
import { describeFlushes, FLUSHES_MEANING, failureLines, headline, subject, whereabouts } from './wording.js';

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

function explainFailed(entry: FailedEntry, options: ExplainOptions): string {
  const width = options.columns && Math.max(MIN_TEXT_COLUMNS, options.columns - INDENT - LABEL_COLUMN);
  const lines = failureLines(entry).flatMap(([label, text]) =>
    wrap(text, width).map((part, index) => {
      const name = painter(options.color)('heading', (index === 0 ? label : '').padEnd(LABEL_COLUMN));
      const isGuilty = label === 'Guilty bytes' && entry.wqe?.findings.length !== 0;
      const body = isGuilty
        ? painter(options.color)('error', part)
        : label === 'Source'
          ? painter(options.color)('quiet', part)
          : part;
      return ' '.repeat(INDENT) + name + body;
    }),
  );
  return [painter(options.color)('error', headline(entry)), ...lines].join('\n');
}

/** An entry for people: what a failure means and what to check, then each field beside its bytes. */
export function explain(entry: DumpEntry, options: ExplainOptions = {}): string {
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
  if (item.type === 'entry') return explain(item.entry, options);
  if (item.type === 'flushes')
    return `${painter(options.color)('heading', describeFlushes(item))}\n  ${FLUSHES_MEANING}`;
  const { entry, first } = item;
  const details = [
    ...whereabouts(entry),
    ...subject(entry),
    ...(entry.origin.peer ? [`peer ${entry.origin.peer}`] : []),
  ];
  return `${painter(options.color)('error', headline(entry))}, with the codes of ${placeOf(first.origin)}\n  ${details.join(', ')}`;
}
