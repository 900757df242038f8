// Judges the line that an encoder answered.
import { fromHex, toHex } from '../../base/hex.js';
import { lastReport } from '../../sandbox/report.js';
import { differenceInBytes, unnumbered } from '../../wqe/compare.js';
import { decodeReceive, decodeWqe, validate } from '../../wqe/index.js';
import { type Decoded, differsOnlyInIgnoredBytes } from '../../wqe/meaning.js';
import { idOf } from '../findings/finding.js';
import type { EncoderCase, EncoderRequest } from './cases.js';
import { faultInMeaning, isFault } from './diagnosis.js';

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
const LONGEST_QUOTE = 80;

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

/** Decoding both WQEs takes several times as long as all the rest of a case. */
function plainlyAgrees({ request, expected }: EncoderCase, bytes: Uint8Array): boolean {
  if (request.op === 'receive') return false;
  const { transport } = request;
  const { findings } = validate(bytes, { transport, qpn: request.options.qpn, staleBytes: true });
  return !findings.some(isFault) && differsOnlyInIgnoredBytes(bytes, expected, lastReport().segments(), transport);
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
  if (!exact && plainlyAgrees(encoderCase, bytes)) return 'agreed';
  const fault = faultIn(encoderCase, bytes, exact);
  return fault ? { ...fault, actual: toHex(bytes) } : 'agreed';
}
