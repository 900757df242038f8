// Turns a fault that a campaign has seen into a shrunk finding.
import { toHex } from '../../base/hex.js';
import { printable } from '../findings/schemas.js';
import { minimize } from '../minimize.js';
import { type Drawn, type Generate, simplerDraws } from '../requests/choices.js';
import { describe } from '../requests/description.js';
import type { EncoderCase } from './cases.js';
import type { Examiner } from './examiner.js';
import { ENCODER_FINDING_HEADER, type EncoderFinding, isSameFault } from './finding.js';
import { type EncoderFault, faultId } from './verdict.js';

/** Each step that keeps a hang costs a timeout, and each that keeps a crash a new process. */
const HANG_SHRINK_LIMIT = 16;
const RESTART_SHRINK_LIMIT = 60;
const SHRINK_LIMIT = 1000;
const MAX_TEXT = 600;

export interface Origin {
  readonly seed: number;
  readonly caseNumber: number;
}

export function findingOf(
  fault: EncoderFault,
  origin: Origin,
  reproduced: boolean,
  blamed?: EncoderCase,
): EncoderFinding {
  const { kind, cause, message, slip, detail, actual } = fault;
  return {
    ...ENCODER_FINDING_HEADER,
    id: faultId(fault),
    kind,
    cause: printable(cause),
    message: printable(message.slice(0, MAX_TEXT)),
    ...(slip && { slip }),
    ...(detail && { detail: printable(detail).slice(-4 * MAX_TEXT) }),
    ...(blamed && { request: JSON.parse(describe(blamed.request)), expected: toHex(blamed.expected) }),
    ...(actual && { actual }),
    ...origin,
    reproduced,
  };
}

/** Gives nothing for a hang that does not last the whole timeout when tried again: that was a busy machine. */
export async function triage(
  examiner: Examiner,
  generate: Generate<EncoderCase>,
  first: Drawn<EncoderCase>,
  seen: EncoderFault,
  origin: Origin,
): Promise<EncoderFinding | undefined> {
  const isHang = seen.kind === 'hang';
  if (isHang && !examiner.hasAnswered) return findingOf(seen, origin, true, first.value);
  let fault = seen;
  const failsAgain = async ({ value }: Drawn<EncoderCase>, isImpatient = true): Promise<boolean> => {
    const verdict = await examiner.examine(value, isImpatient && isHang);
    if (!isSameFault(seen, verdict)) return false;
    fault = verdict;
    return true;
  };
  if (!isHang && !(await failsAgain(first))) return findingOf(seen, origin, false, first.value);

  const limit = isHang ? HANG_SHRINK_LIMIT : examiner.encoder.isCostly(seen.kind) ? RESTART_SHRINK_LIMIT : SHRINK_LIMIT;
  const shrink = (isImpatient: boolean): Promise<Drawn<EncoderCase>> =>
    minimize(
      ({ choices }) => simplerDraws(generate, choices),
      first,
      (each) => failsAgain(each, isImpatient),
      limit,
    );
  let shrunk = await shrink(true);
  // On a busy machine, a short wait can take a sound answer for a hang.
  if (isHang && !(await failsAgain(shrunk, false))) {
    if (!(await failsAgain(first, false))) return undefined;
    shrunk = await shrink(false);
  }
  const finding = findingOf(fault, origin, true, shrunk.value);
  const ran = fault.kind !== 'execution' && fault.actual && (await examiner.execute(shrunk.value, fault.actual));
  return typeof ran === 'object' ? { ...finding, consequence: ran.message } : finding;
}
