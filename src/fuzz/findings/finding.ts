import { createHash } from 'node:crypto';
import * as v from 'valibot';
import { InputError } from '../../base/errors.js';
import { isOrdinary } from '../cases/ordinary.js';
import { walked } from '../cases/staged-wqe.js';
import type { Disagreement } from '../judge.js';
import type { Profile } from '../model/profile.js';
import { type CaseJson, caseFromJson } from './case-json.js';
import { caseSchema, checked, objectIn, oneOf, profileSchema, requireFormat, text, wholeNumber } from './schemas.js';

/** A case that did not go as predicted, shrunk. It is plain JSON, and all that a replay needs. */
export interface FuzzFinding extends Disagreement {
  readonly format: 'wqekit-finding';
  readonly version: 1;
  /** The same for findings of one kind. It names the file. */
  readonly id: string;
  /** The rules that the WQE at `step` breaks. */
  readonly rules: readonly string[];
  /** Where it was first seen. */
  readonly seed: number;
  readonly caseNumber: number;
  /** False if it did not happen again when the case was run by itself. Such a case is not shrunk. */
  readonly reproduced: boolean;
  readonly profile: Profile;
  /** Absent for a crash that no one case could be blamed for. */
  readonly case?: CaseJson | undefined;
}

export const FINDING_HEADER = { format: 'wqekit-finding', version: 1 } as const;
const ID_DIGITS = 10;

const findingSchema = v.object({
  id: v.pipe(
    v.string(),
    v.toLowerCase(),
    v.regex(/^[a-z]+-[\da-f]{1,64}$/, 'it must be a word, a hyphen and hex digits'),
  ),
  kind: oneOf(['status', 'receive', 'memory', 'frame', 'crash', 'hang']),
  step: wholeNumber(),
  expected: text,
  observed: text,
  detail: v.optional(text),
  rules: v.array(text),
  seed: wholeNumber(),
  caseNumber: wholeNumber(),
  reproduced: v.boolean(),
  profile: profileSchema,
  case: v.optional(caseSchema),
});

export function idOf(kind: string, signature: string): string {
  return `${kind}-${createHash('sha256').update(signature).digest('hex').slice(0, ID_DIGITS)}`;
}

export function requirePostable(json: CaseJson, name: string): void {
  for (const [position, { bytes, via }] of caseFromJson(json).steps.entries()) {
    if (via !== 'ordinary' || isOrdinary(walked(bytes, json.transport))) continue;
    throw new InputError(`${name}: WQE ${position + 1} is no request that libmlx5 builds, so its "via" must be "raw"`);
  }
}

/** Checks a finding's text or parsed JSON. `name` leads any error. */
export function parseFinding(source: unknown, name = 'the finding'): FuzzFinding {
  const value = typeof source === 'string' ? objectIn(source, name) : source;
  requireFormat(value, FINDING_HEADER.format, FINDING_HEADER.version, name);
  const finding = { ...FINDING_HEADER, ...checked(findingSchema, value, name) };
  if (finding.case) requirePostable(finding.case, name);
  return finding;
}
