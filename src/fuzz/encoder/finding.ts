// A request that an encoder got wrong, as it is saved, explained and replayed.
import * as v from 'valibot';
import { InputError } from '../../base/errors.js';
import { fromHex } from '../../base/hex.js';
import { renderComparison } from '../../wqe/compare.js';
import { renderEntry } from '../../wqe/index.js';
import { buildDescription, parseDescription } from '../../wqe/json/description.js';
import { checked, objectIn, oneOf, printable, requireFormat, text, wholeNumber } from '../findings/schemas.js';
import type { EncoderCase, EncoderRequest } from './cases.js';
import { type EncoderSource, Examiner, type JudgingOptions } from './examiner.js';
import { decodeFor, type EncoderFault, faultId, faultKinds, MAX_ANSWER_LENGTH } from './verdict.js';

export const ENCODER_FINDING_HEADER = { format: 'wqekit-encoder-finding', version: 1 } as const;

/** It is plain JSON, and all that a replay needs besides the encoder. */
export interface EncoderFinding extends EncoderFault {
  readonly format: 'wqekit-encoder-finding';
  readonly version: 1;
  /** The same for findings of one cause. It names the file. */
  readonly id: string;
  /** The shrunk request, as `wqekit encode` reads it. Absent for a crash that no one request could be blamed for. */
  readonly request?: Readonly<Record<string, unknown>> | undefined;
  /** wqekit's bytes for it, in hex. */
  readonly expected?: string | undefined;
  /** What became of the encoder's bytes on the software NIC, if they were run. */
  readonly consequence?: string | undefined;
  /** Where it was first seen. */
  readonly seed: number;
  readonly caseNumber: number;
  /** False if it did not happen again when the request was sent by itself. Such a request is not shrunk. */
  readonly reproduced: boolean;
}

export interface EncoderReplay {
  /** `changed`: it went wrong in another way. */
  readonly outcome: 'reproduced' | 'changed' | 'agreed' | 'skipped';
  readonly fault?: EncoderFault;
}

const hex = v.optional(
  v.pipe(v.string(), v.maxLength(MAX_ANSWER_LENGTH), v.regex(/^([\da-f]{2})+$/i, 'it must be hex')),
);
const schema = v.object({
  id: text,
  kind: oneOf(faultKinds),
  cause: text,
  message: text,
  slip: v.optional(text),
  detail: v.optional(text),
  consequence: v.optional(text),
  request: v.optional(v.record(v.string(), v.unknown())),
  actual: hex,
  expected: hex,
  seed: wholeNumber(),
  caseNumber: wholeNumber(),
  reproduced: v.boolean(),
});

export const isSameFault = (first: EncoderFault, second: EncoderFault | string): second is EncoderFault =>
  typeof second !== 'string' && faultId(first) === faultId(second);

export function caseOfFinding({ request: description, kind }: EncoderFinding): EncoderCase | undefined {
  if (!description) return undefined;
  const built = buildDescription(description);
  const isReceive = built instanceof Uint8Array;
  const request = { ...parseDescription(description), ...(!isReceive && { transport: built.transport }) };
  return {
    request: request as EncoderRequest,
    expected: isReceive ? built : built.bytes,
    isRunnable: kind === 'execution',
  };
}

/** Checks a finding's text or parsed JSON. `name` leads any error. */
export function parseEncoderFinding(source: unknown, name = 'the finding'): EncoderFinding {
  const value = typeof source === 'string' ? objectIn(source, name) : source;
  requireFormat(value, ENCODER_FINDING_HEADER.format, ENCODER_FINDING_HEADER.version, name);
  const finding = { ...ENCODER_FINDING_HEADER, ...checked(schema, value, name) };
  try {
    caseOfFinding(finding);
  } catch (error) {
    throw new InputError(`${name}: its request is wrong: ${(error as Error).message}`);
  }
  return finding;
}

/** What went wrong and the likely slip, then the request, and both WQEs field by field. */
export function explainEncoderFinding(given: EncoderFinding): string {
  const finding = parseEncoderFinding(given);
  const { id, message, slip, detail, consequence, seed, caseNumber, reproduced, actual } = finding;
  const lines = [
    `${id}: ${message}`,
    slip && `Likely slip: ${slip}.`,
    consequence && `When run ${consequence}.`,
    detail,
    `First seen in case ${caseNumber} of seed ${seed}.`,
    !reproduced && 'It did not happen again when tried, so it may depend on earlier requests or on timing.',
  ].filter(Boolean);
  const encoderCase = caseOfFinding(finding);
  if (!encoderCase) return lines.join('\n');
  const { request } = encoderCase;
  const expected = decodeFor(request, encoderCase.expected);
  lines.push(`Request:  ${printable(JSON.stringify(finding.request))}`);
  if (actual === undefined) return [...lines, '', renderEntry(expected)].join('\n');
  const table = renderComparison(decodeFor(request, fromHex(actual)), expected, ['encoder', 'wqekit']);
  return [...lines, `Encoder:  ${actual}`, `wqekit:   ${expected.hex}`, '', table].join('\n');
}

/** Puts a finding's request to an encoder again. The encoder is never taken from the finding. */
export async function replayEncoderFinding(
  given: EncoderFinding,
  encoder: EncoderSource,
  { hangTimeout }: Pick<JudgingOptions, 'hangTimeout'> = {},
): Promise<EncoderReplay> {
  const finding = parseEncoderFinding(given);
  const { id, kind, seed, caseNumber } = finding;
  const encoderCase = caseOfFinding(finding);
  if (!encoderCase)
    throw new InputError(`${id} holds no request. Run seed ${seed} past case ${caseNumber} to look for it again`);
  const examiner = new Examiner(encoder, { hangTimeout, exact: kind === 'bytes', run: kind === 'execution' });
  try {
    const verdict = await examiner.examine(encoderCase);
    if (typeof verdict === 'string') return { outcome: verdict === 'skipped' ? verdict : 'agreed' };
    return { outcome: isSameFault(finding, verdict) ? 'reproduced' : 'changed', fault: verdict };
  } finally {
    await examiner.close();
  }
}
