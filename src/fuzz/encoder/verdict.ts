// Judges the line that an encoder answered.
import { fromHex, toHex } from '../../base/hex.js';
import {
  type Difference,
  differenceInBytes,
  differenceInMeaning,
  EMPTY_POINTER_SLIP,
  unnumbered,
} from '../../wqe/compare.js';
import { decodeReceive, decodeWqe, type Finding } from '../../wqe/index.js';
import type { Decoded } from '../../wqe/meaning.js';
import { idOf } from '../findings/finding.js';
import type { EncoderCase, EncoderRequest } from './cases.js';

export const faultKinds = ['invalid', 'meaning', 'bytes', 'execution', 'crash', 'hang', 'rubbish'] as const;

/** What is wrong with an answer, or with its absence. */
export interface EncoderFault {
  readonly kind: (typeof faultKinds)[number];
  /** A rule, a field or a way of failing. It tells findings apart. */
  readonly cause: string;
  readonly message: string;
  /** The likely mistake. */
  readonly slip?: string | undefined;
  /** What the encoder wrote to standard error, or the stack of what it threw. */
  readonly detail?: string | undefined;
  /** The encoder's bytes, in hex. */
  readonly actual?: string | undefined;
}

/** `executed`: it agreed, and then did on the software NIC what was asked. */
export type Verdict = 'agreed' | 'executed' | 'skipped' | EncoderFault;

/** A whole ring of the smallest size, in hex with spaces, is shorter. */
export const MAX_ANSWER_LENGTH = 16_384;
const DS_SLIP = 'ds counts 16-byte units, not 64-byte blocks, and includes the control segment and any address vector';
const LONGEST_QUOTE = 80;
/** Warnings that an encoder's output has no excuse for. */
const FAULTY_WARNINGS = ['receive-unterminated', 'inline-length-bits'];

/** The same for faults that count as one finding. One slip may give an invalid WQE here and a misleading one there. */
export const faultId = ({ kind, cause }: EncoderFault): string =>
  `encoder-${idOf(kind === 'invalid' || kind === 'meaning' ? 'wrong' : kind, cause)}`;

export function rubbish(line: string, why: string): EncoderFault {
  return {
    kind: 'rubbish',
    cause: 'answer',
    message: `it answered ${JSON.stringify(line.slice(0, LONGEST_QUOTE))}: ${why}`,
    slip: 'Standard output is for one line of hex, or "skip", for each request. Print anything else to standard error',
  };
}

/** An encoder may write into a ring, so whatever the card does not read may hold old contents. */
export function decodeFor(request: EncoderRequest, bytes: Uint8Array): Decoded {
  if (request.op === 'receive') return decodeReceive(bytes, { srq: request.options.next !== undefined });
  return decodeWqe(bytes, { transport: request.transport, qpn: request.options.qpn, staleBytes: true });
}

/** A receive entry has no size of its own: the card reads the queue's stride. */
function asRead({ request, expected }: EncoderCase, bytes: Uint8Array): Uint8Array {
  if (request.op !== 'receive') return bytes;
  const stride = new Uint8Array(expected.length);
  stride.set(bytes.subarray(0, stride.length));
  return stride;
}

/** Past such a fault the segments are not where they should be, so comparing them would only mislead. */
const breaksLayout = ({ field, rule, slip }: Finding): boolean =>
  slip !== undefined || FAULTY_WARNINGS.includes(rule) || /^(ctrl\.(ds|opcode)|inline.*|eth\..*|)$/.test(field);

/** A length of 0 or of 2^31 that is written as it is shifts all that follows, and would be blamed on many fields. */
function edgeLengthIn(actual: Decoded, expected: Decoded): Difference | undefined {
  const [found, wanted] = [actual, expected].map(({ findings }) =>
    findings.find(({ rule }) => rule === 'zero-byte-count'),
  );
  if (found && !wanted)
    return { field: found.field, message: `${found.field} is 0, which asks for 2 GiB`, slip: EMPTY_POINTER_SLIP };
  if (found || !wanted || !actual.segments.some((segment) => segment.type === 'inline' && !segment.data))
    return undefined;
  const slip = 'A length of 2 GiB is written as 0, since bit 31 marks inline data';
  return { field: wanted.field, message: `${wanted.field} is 0x80000000, and should be 0`, slip };
}

function faultInMeaning(actual: Decoded, expected: Decoded): EncoderFault | undefined {
  const error = actual.findings.find(({ severity, rule }) => severity === 'error' || FAULTY_WARNINGS.includes(rule));
  const difference = differenceInMeaning(actual, expected);
  const edgeLength = difference && edgeLengthIn(actual, expected);
  // A ds that is too small shows in many ways, which are all one finding.
  const [ds = 0, rightDs = 0] = [actual, expected].map((entry) => (entry.kind === 'wqe' ? entry.ds : 0));
  if (error && !edgeLength && (!difference || breaksLayout(error))) {
    const fault = { kind: 'invalid', cause: error.rule, message: error.message } as const;
    return ds < rightDs
      ? { ...fault, cause: 'ctrl.ds', slip: error.rule.startsWith('ds-') ? DS_SLIP : undefined }
      : fault;
  }
  if (!difference) return undefined;

  const { field, message, slip } = edgeLength ?? difference;
  if (ds < rightDs && (field === 'ctrl.ds' || field.startsWith('inline')))
    return {
      kind: 'meaning',
      cause: 'ctrl.ds',
      message: `${message}: ds is ${ds}, where wqekit's is ${rightDs}`,
      slip: DS_SLIP,
    };
  const isNew = ({ rule }: Finding): boolean => !expected.findings.some((finding) => finding.rule === rule);
  const guess = slip ?? actual.findings.find((finding) => finding.slip && isNew(finding))?.message.replace(/\.$/, '');
  return { kind: 'meaning', cause: unnumbered(field), message, slip: guess };
}

function faultIn(encoderCase: EncoderCase, bytes: Uint8Array, exact: boolean): EncoderFault | undefined {
  const { request, expected: expectedBytes } = encoderCase;
  const actual = decodeFor(request, asRead(encoderCase, bytes));
  const expected = decodeFor(request, expectedBytes);
  const fault = faultInMeaning(actual, expected);
  if (fault || !exact || toHex(bytes) === expected.hex) return fault;
  const size = { field: 'size', message: `it is ${bytes.length} bytes, and should be ${expectedBytes.length}` };
  const { field, message } = (bytes.length === expectedBytes.length && differenceInBytes(actual, expected)) || size;
  return { kind: 'bytes', cause: unnumbered(field), message, slip: 'It means the same, and only its bytes differ' };
}

export function judgeAnswer(encoderCase: EncoderCase, line: string, exact: boolean): Verdict {
  const { buffer, byteOffset, length } = encoderCase.expected;
  // Most answers are the expected bytes, which need no decoding.
  if (line === Buffer.from(buffer, byteOffset, length).toString('hex')) return 'agreed';
  if (/^\s*skip\b/i.test(line)) return 'skipped';
  if (line.length > MAX_ANSWER_LENGTH) return rubbish(line, `it is longer than ${MAX_ANSWER_LENGTH} characters`);
  let bytes: Uint8Array;
  try {
    bytes = fromHex(line, 'it');
  } catch (error) {
    return rubbish(line, (error as Error).message);
  }
  if (bytes.length === 0) return rubbish(line, 'it is empty');
  const fault = faultIn(encoderCase, bytes, exact);
  return fault ? { ...fault, actual: toHex(bytes) } : 'agreed';
}
