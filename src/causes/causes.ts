import { type Advice, generalError, type Suspect, type SyndromeInfo, syndromes } from './statuses.js';
import { type Certainty, type KnownCause, knownCauses, type Side } from './table.js';

export { FLUSH_SYNDROME, type Suspect, syndromeOfStatus } from './statuses.js';
export type { Certainty, Side } from './table.js';

/** What is known of a failed completion. Leave out whatever is not. */
export interface Failure {
  readonly syndrome?: number | undefined;
  readonly vendorSyndrome?: number | undefined;
  readonly hardwareSyndrome?: number | undefined;
  readonly side?: Side | undefined;
  /** Names of the machine that got the completion and of its peer. */
  readonly host?: string | undefined;
  readonly peer?: string | undefined;
}

/** What one public report with the same codes concluded. */
export interface Cause {
  readonly text: string;
  readonly certainty: Certainty;
  /** `partial` when the report's cause hangs on a hardware syndrome, and this failure's is not known. */
  readonly match: 'exact' | 'partial';
  readonly source: string;
}

export interface Explanation {
  /** The status in words, and the name that verbs gives it. */
  readonly status: string;
  readonly verbsStatus: string;
  readonly meaning: string;
  readonly side?: Side;
  readonly suspect: Suspect;
  /** `suspect` as a phrase, with host names where they are known. */
  readonly lookAt: string;
  /** Empty when no public report has these codes: the cause is then unknown. */
  readonly causes: readonly Cause[];
  readonly checks: readonly string[];
}

const CERTAINTY_WORDS: Record<Certainty, string> = {
  confirmed: 'confirmed by the vendor or by the fix',
  tested: "shown by a user's experiment",
  seen: 'seen, cause not established',
};

/** Says what a failed completion means, where to look and what public reports with the same codes found. */
export function explainFailure(given: Failure): Explanation {
  const info: Omit<SyndromeInfo, 'syndrome'> =
    syndromes.find(({ syndrome }) => syndrome === given.syndrome) ?? generalError;
  const failure = { ...given, side: given.side ?? (info.isSendOnly ? 'send' : undefined) };
  const advice: Advice = (failure.side === 'receive' && info.onReceive) || info;
  const rows = matchingRows(failure);
  const causes = rows.map((row) => toCause(row, failure));
  // Advice for one of several candidates would send the reader down a path that the codes do not single out.
  const bestRows = rows.length === 1 ? rows : rows.filter((_, index) => causes[index]?.match === 'exact');
  const specificChecks = bestRows.flatMap((row) => row.check ?? []);
  return {
    status: info.words,
    verbsStatus: info.verbsName,
    meaning: advice.meaning,
    ...(failure.side && { side: failure.side }),
    suspect: advice.suspect,
    lookAt: describeSuspect(advice.suspect, failure),
    causes,
    checks: [...specificChecks, ...advice.checks],
  };
}

function matchingRows({ syndrome, vendorSyndrome, hardwareSyndrome, side }: Failure): KnownCause[] {
  const candidates = knownCauses.filter(
    (row) =>
      row.vendorSyndrome === vendorSyndrome &&
      (row.syndrome === undefined || row.syndrome === syndrome) &&
      (row.side === undefined || side === undefined || row.side === side),
  );
  if (hardwareSyndrome === undefined) return candidates;
  const exact = candidates.filter((row) => row.hardwareSyndromes?.includes(hardwareSyndrome));
  return exact.length > 0 ? exact : candidates.filter((row) => row.hardwareSyndromes === undefined);
}

function toCause({ text, certainty, source, hardwareSyndromes }: KnownCause, { hardwareSyndrome }: Failure): Cause {
  // Errors that the peer reports have no hardware syndrome, so a log that omits it has lost nothing.
  const isExact = hardwareSyndromes?.includes(hardwareSyndrome ?? 0) ?? true;
  return { text, certainty, match: isExact ? 'exact' : 'partial', source };
}

function describeSuspect(suspect: Suspect, { host, peer }: Failure): string {
  const here = host ? `this host (${host})` : 'this host';
  const there = peer ? `the peer (${peer})` : 'the peer';
  switch (suspect) {
    case 'local':
      return `${here}: the fault is local`;
    case 'peer':
      return `${there}, and what ${here} asked of it`;
    case 'path':
      return `${there} first, then the path to it from ${here}`;
    case 'earlier':
      return `the first error before this one, on ${here} or ${there}`;
  }
}

/** How far a cause can be trusted, in words. */
export function describeCertainty({ certainty, match }: Cause): string {
  const caveat = match === 'partial' ? '; only a candidate, as the hardware syndrome is not known here' : '';
  return CERTAINTY_WORDS[certainty] + caveat;
}

export const UNKNOWN_CAUSE = 'unknown: no public report that we know of has these codes';

/** The explanation as labelled lines of plain text, to follow a headline that names the status. */
export function explanationLines(explanation: Explanation): [label: string, text: string][] {
  const { meaning, lookAt, causes, checks } = explanation;
  const causeLines = causes.flatMap((cause): [string, string][] => [
    [cause.match === 'exact' ? 'Known cause' : 'Possible cause', `${cause.text} (${describeCertainty(cause)})`],
    ['Source', cause.source],
  ]);
  return [
    ['Meaning', meaning],
    ['Look at', lookAt],
    ...(causeLines.length > 0 ? causeLines : [['Cause', UNKNOWN_CAUSE] as [string, string]]),
    ...checks.map((check): [string, string] => ['Check', check]),
  ];
}

/** The codes of a failure, as logs and reports print them. */
export function describeCodes({ syndrome, vendorSyndrome, hardwareSyndrome }: Failure): string {
  const codes = { syndrome, vendor: vendorSyndrome, hardware: hardwareSyndrome };
  return Object.entries(codes)
    .flatMap(([name, code]) => (code === undefined ? [] : `${name} 0x${code.toString(16).padStart(2, '0')}`))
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
