/** Explains a failed completion of an mlx5 card. */
import { hex } from '../base/hex.js';
import { CqeOpcode } from '../format/opcodes.js';
import { type CqeFields, type Loose, type StatusName, statusNamed, statusOfSyndrome } from '../format/statuses.js';
import {
  type Cause,
  describeSuspect,
  type Explanation,
  explanationLines,
  type Hosts,
  type Side,
} from './explanation.js';
import { adviceFor, type Limits } from './statuses.js';
import { type KnownCause, knownCauses } from './table.js';

/** What is known of a failed completion. Leave out whatever is not. */
export interface Failure extends Loose<CqeFields>, Hosts {
  /** For a status that no syndrome leads to. */
  readonly status?: StatusName | undefined;
  readonly side?: Side | undefined;
  /** Whether the queue is an Ethernet one, where the program that reported it shows that. */
  readonly isEthernet?: boolean | undefined;
}

const SIDES: Partial<Record<number, Side>> = { [CqeOpcode.REQ_ERR]: 'send', [CqeOpcode.RESP_ERR]: 'receive' };

/** Says what a failed completion means, where to look and what public reports with the same codes found. */
export function explainFailure(given: Failure): Explanation {
  const { name = 'general_err', words = 'general error' } =
    statusOfSyndrome(given.syndrome) ?? statusNamed(given.status) ?? {};
  const info = adviceFor(name);
  const side = SIDES[given.opcode ?? -1] ?? given.side ?? (info.isSendOnly ? 'send' : undefined);
  // A responder's CQE has no opcode of a WQE.
  const failure = { ...given, side, wqeOpcode: side === 'receive' ? undefined : given.wqeOpcode };
  const advice = (side === 'receive' && info.onReceive) || info;
  const rows = matchingRows(failure);
  const causes = rows.map((row) => toCause(row, failure));
  // Advice for one of several candidates would send the reader down a path that the codes do not single out.
  const bestRows = rows.length === 1 ? rows : rows.filter((_, index) => causes[index]?.match === 'exact');
  const checks = advice.checks.flatMap((check) =>
    typeof check === 'string' ? check : isPossible(check, failure) ? check.text : [],
  );
  return {
    status: info.title ?? words,
    verbsStatus: `IBV_WC_${name.toUpperCase()}`,
    meaning: advice.meaning,
    ...(side && { side }),
    suspect: advice.suspect,
    lookAt: describeSuspect(advice.suspect, failure),
    causes,
    checks: [...new Set([...bestRows.flatMap((row) => row.check ?? []), ...checks])],
  };
}

/** Whether nothing that the log shows rules this out. */
function isPossible({ opcodes, needsEthernet }: Limits, { wqeOpcode, isEthernet }: Failure): boolean {
  return (
    (wqeOpcode === undefined || opcodes?.includes(wqeOpcode) !== false) && !(needsEthernet && isEthernet === false)
  );
}

function matchingRows(failure: Failure): KnownCause[] {
  const { syndrome, vendorSyndrome, hardwareSyndrome, side } = failure;
  const candidates = knownCauses.filter(
    (row) =>
      row.vendorSyndrome === vendorSyndrome &&
      (row.syndrome === undefined || row.syndrome === syndrome) &&
      (row.side === undefined || side === undefined || row.side === side) &&
      isPossible(row, failure),
  );
  if (hardwareSyndrome === undefined) return candidates;
  const exact = candidates.filter((row) => row.hardwareSyndromes?.includes(hardwareSyndrome));
  return exact.length > 0 ? exact : candidates.filter((row) => row.hardwareSyndromes === undefined);
}

function toCause(
  { text, certainty, source, vendorSyndrome, hardwareSyndromes }: KnownCause,
  { hardwareSyndrome }: Failure,
): Cause {
  // Errors that the peer reports have no hardware syndrome, so a log that omits it has lost nothing.
  const isExact = vendorSyndrome !== undefined && (hardwareSyndromes?.includes(hardwareSyndrome ?? 0) ?? true);
  return { text, certainty, match: isExact ? 'exact' : 'partial', source };
}

export function isKnownVendorSyndrome(syndrome: number | undefined, vendorSyndrome: number | undefined): boolean {
  return knownCauses.some((row) => row.syndrome === syndrome && row.vendorSyndrome === vendorSyndrome);
}

/** The codes of a failure, as logs and reports print them. */
export function describeCodes({ syndrome, vendorSyndrome, hardwareSyndrome }: Failure): string {
  const codes = { syndrome, vendor: vendorSyndrome, hardware: hardwareSyndrome };
  return Object.entries(codes)
    .flatMap(([name, code]) => (code === undefined ? [] : `${name} ${hex(code, 2)}`))
    .join(', ');
}

/** A headline and the explanation under it, for the message of an error. */
export function describeFailure(failure: Failure): string {
  const explanation = explainFailure(failure);
  const queue = failure.side ? ` on the ${failure.side} queue` : '';
  const codes = [explanation.verbsStatus, describeCodes(failure)].filter(Boolean).join(', ');
  const lines = explanationLines(explanation).map(([label, text]) => `  ${label}: ${text}`);
  return [`${explanation.status}${queue} (${codes})`, ...lines].join('\n');
}
