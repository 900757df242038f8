// Names the one mistake behind a wrong WQE. A slip in a length shifts all that follows, and would be blamed on many fields.
import { fromHex, hex, toHex } from '../../base/hex.js';
import { differenceInMeaning, EMPTY_POINTER_SLIP, numericSlip, unnumbered } from '../../wqe/compare.js';
import { type Finding, listFields } from '../../wqe/index.js';
import type { Decoded } from '../../wqe/meaning.js';
import type { EncoderFault } from './verdict.js';

const DS_SLIP = 'ds counts 16-byte units, not 64-byte blocks, and includes the control segment and any address vector';
const INLINE_SLIP = 'It is the length of the data alone, with bit 31 set';
const INLINE_FLAG = 2 ** 31;
const INLINE_HEADER_BYTES = 4;
/** Warnings that an encoder's output has no excuse for. */
const FAULTY_WARNINGS = ['receive-unterminated', 'inline-length-bits'];

export const isFault = ({ severity, rule }: Finding): boolean => severity === 'error' || FAULTY_WARNINGS.includes(rule);

/** Past such a fault the segments are not where they should be, so comparing them would only mislead. */
const breaksLayout = ({ field, rule, slip }: Finding): boolean =>
  slip !== undefined || FAULTY_WARNINGS.includes(rule) || /^(ctrl\.(ds|opcode)|inline.*|eth\..*|)$/.test(field);

/** A length of 0 or of 2^31 that is written as it is. */
function edgeLengthIn(actual: Decoded, expected: Decoded): EncoderFault | undefined {
  const [found, wanted] = [actual, expected].map(({ findings }) =>
    findings.filter(({ rule }) => rule === 'zero-byte-count'),
  );
  const extra = found?.[wanted?.length ?? 0];
  if (extra) {
    const message = `${extra.field} is 0, which asks for 2 GiB`;
    return { kind: 'meaning', cause: 'empty buffer', message, slip: EMPTY_POINTER_SLIP };
  }
  const missing = wanted?.[found?.length ?? 0];
  if (!missing || !actual.segments.some((segment) => segment.type === 'inline' && !segment.data)) return undefined;
  const slip = 'A length of 2 GiB is written as 0, since bit 31 marks inline data';
  return { kind: 'meaning', cause: '2 GiB buffer', message: `${missing.field} is 0x80000000, and should be 0`, slip };
}

/** Inline data that is in its place, under a wrong header. */
function inlineHeaderIn(actual: Decoded, expected: Decoded): EncoderFault | undefined {
  const bytes = Buffer.from(fromHex(actual.hex));
  for (const { segment, path, offset, size, value, reserved } of listFields(expected)) {
    if (segment !== 'inline' || reserved || !(value instanceof Uint8Array)) continue;
    if (toHex(bytes.subarray(offset, offset + size)) !== toHex(value)) return undefined;
    const [word, right] = [bytes.readUInt32BE(offset - INLINE_HEADER_BYTES), INLINE_FLAG + size];
    if (word === right) continue;
    const joinsTheNext =
      word > right &&
      word - INLINE_FLAG < bytes.length &&
      expected.segments.filter(({ type }) => type === 'inline').length > 1;
    if (joinsTheNext) return undefined;
    const [found, wanted] =
      word >= INLINE_FLAG && word - INLINE_FLAG < size ? [word - INLINE_FLAG, size] : [word, right];
    const slip = (found !== 0 && numericSlip(BigInt(found), BigInt(wanted), { path, width: 32 })) || INLINE_SLIP;
    const message = `the header of ${path.split('.')[0]} is ${hex(word, 8)}, and should be ${hex(right)}`;
    return { kind: 'meaning', cause: 'inline header', message, slip: word === size ? INLINE_SLIP : slip };
  }
  return undefined;
}

/** Gives nothing if `actual` is valid, and tells the card what `expected` does. */
export function faultInMeaning(actual: Decoded, expected: Decoded): EncoderFault | undefined {
  const error = actual.findings.find(isFault);
  const difference = differenceInMeaning(actual, expected);
  const inLength = difference && (inlineHeaderIn(actual, expected) ?? edgeLengthIn(actual, expected));
  if (inLength) return inLength;
  // A ds that is too small shows in many ways, which are all one finding.
  const [ds = 0, rightDs = 0] = [actual, expected].map((entry) => (entry.kind === 'wqe' ? entry.ds : 0));
  if (error && (!difference || breaksLayout(error))) {
    const fault = { kind: 'invalid', cause: error.rule, message: error.message } as const;
    return ds < rightDs
      ? { ...fault, cause: 'ctrl.ds', slip: error.rule.startsWith('ds-') ? DS_SLIP : undefined }
      : fault;
  }
  if (!difference) return undefined;

  const { field, message, slip } = difference;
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
