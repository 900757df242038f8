/** Reads the JSON Lines report of `wqekit run --report`, for `check`, `decode` and the page. */
import * as v from 'valibot';
import { InputError } from '../base/errors.js';
import { hex } from '../base/hex.js';
import type { Problem } from '../dump/found.js';
import { parseObject } from '../input/json.js';
import type { Line } from '../input/lines.js';
import type { Finding } from '../wqe/findings.js';

const REPORT_VERSION = 1;

const frame = v.object({ function: v.nullish(v.string()), file: v.nullish(v.string()), line: v.nullish(v.number()) });
const rowSchema = v.variant('kind', [
  v.object({
    kind: v.literal('finding'),
    rule: v.string(),
    severity: v.picklist(['error', 'warning']),
    message: v.string(),
    count: v.optional(v.number(), 1),
    pid: v.optional(v.number()),
    qpn: v.optional(v.number()),
    stack: v.optional(v.array(frame), []),
  }),
  v.object({
    kind: v.literal('summary'),
    wqes: v.number(),
    errors: v.number(),
    warnings: v.number(),
    problems: v.optional(v.array(v.string()), []),
    shortfall: v.optional(v.string()),
  }),
]);

/** A finding that belongs to no entry. */
export interface LoneFinding extends Finding {
  /** Where the WQE was posted, from the innermost frame. */
  readonly frames?: readonly string[];
}

export interface ReportListeners {
  onRingFinding(finding: LoneFinding): void;
  onProblem(problem: Problem): void;
  /** How many WQEs the run checked. */
  onSummary(wqes: number): void;
}

function describeFrame({ function: name, file, line }: v.InferOutput<typeof frame>): string {
  return [name, file && (line ? `${file}:${line}` : file)].filter(Boolean).join(' at ') || 'an unknown function';
}

export async function readSavedReport(lines: AsyncIterable<Line>, listeners: ReportListeners): Promise<void> {
  let [lastLine, isOpen, listedErrors] = [0, false, 0];
  const reportGap = (message: string): void => listeners.onProblem({ kind: 'cut-off', line: lastLine, message });
  for await (const { text, line } of lines) {
    if (!text.trimStart().startsWith('{')) continue;
    lastLine = line;
    if (!text.endsWith('}'))
      return reportGap('this line is not a whole object, so the report is cut off or was reformatted');
    const value = parseObject([{ text, line }]);
    if ('format' in value) {
      if (value.version !== REPORT_VERSION) {
        throw new InputError(
          `line ${line}: the report has version ${JSON.stringify(value.version)}, and this wqekit reads ${REPORT_VERSION}`,
        );
      }
      // Reports may have been joined end to end.
      if (isOpen) reportGap('the report before this one has no summary, so its run did not finish');
      [isOpen, listedErrors] = [true, 0];
    }
    if (value.kind !== 'finding' && value.kind !== 'summary') continue;
    const { success, output: row, issues } = v.safeParse(rowSchema, value);
    if (!success) throw new InputError(`line ${line}: ${v.getDotPath(issues[0])}: ${issues[0].message}`);
    if (row.kind === 'summary') {
      isOpen = false;
      listeners.onSummary(row.wqes);
      for (const problem of [row.problems, row.shortfall ?? []].flat()) reportGap(problem);
      if (row.errors > 0 && listedErrors === 0) reportGap('the summary counts errors that the report does not list');
      continue;
    }
    const { rule, severity, count, pid, qpn, stack } = row;
    const place = [
      pid !== undefined && `pid ${pid}`,
      qpn !== undefined && `QP ${hex(qpn)}`,
      count > 1 && `${count} times`,
    ];
    const message = [place.filter(Boolean).join(', '), row.message].filter(Boolean).join(': ');
    listedErrors += Number(severity === 'error');
    listeners.onRingFinding({ rule, severity, field: '', offset: 0, message, frames: stack.map(describeFrame) });
  }
  if (lastLine === 0) throw new InputError('a report has one JSON object on each line, and this one was reformatted');
  if (isOpen) reportGap('the report has no summary, so its run did not finish');
}
