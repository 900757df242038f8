import { extname } from 'node:path';
import { InputError } from '../../base/errors.js';
import { jsonLinesReport } from './json-lines.js';
import { junitReport } from './junit.js';
import type { Outcome } from './outcome.js';
import { sarifReport } from './sarif.js';

export type ReportFormat = (outcome: Outcome) => string;

const FORMATS = new Map<string, ReportFormat>([
  ['.jsonl', jsonLinesReport],
  ['.xml', junitReport],
  ['.sarif', sarifReport],
]);

export function reportFormatOf(path: string): ReportFormat {
  const format = FORMATS.get(extname(path).toLowerCase());
  if (format) return format;
  throw new InputError(`cannot tell the format of the report ${path}: end its name in .jsonl, .xml (JUnit) or .sarif`);
}
