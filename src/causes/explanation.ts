/** The shape of every answer: what a failure means, where to look, and what public reports found. */

/** Which queue of a queue pair reported a completion. */
export type Side = 'send' | 'receive';

/** Where to look for the fault: the machine that got the completion, its peer, the path between, or further up the log. */
export type Suspect = 'local' | 'peer' | 'path' | 'earlier';

/**
 * How well a public report supports a cause: `confirmed` by the vendor or by the fix, `tested` by a user's
 * experiment, or only `seen`. Even a confirmed cause is one way to get its codes, not the only way.
 */
export type Certainty = 'confirmed' | 'tested' | 'seen';

/** What one public report with the same codes concluded. */
export interface Cause {
  readonly text: string;
  readonly certainty: Certainty;
  /** `partial` when the report's cause hangs on a code that this failure's log does not give. */
  readonly match: 'exact' | 'partial';
  readonly source: string;
}

export interface Advice {
  readonly meaning: string;
  readonly suspect: Suspect;
  readonly checks: readonly string[];
}

export interface Explanation extends Advice {
  /** The status in words, and the name that verbs gives it. */
  readonly status: string;
  readonly verbsStatus: string;
  readonly side?: Side;
  /** `suspect` as a phrase, with host names where they are known. */
  readonly lookAt: string;
  /** Empty when no public report has these codes: the cause is then unknown. */
  readonly causes: readonly Cause[];
}

/** Names of the machine that saw the failure and of its peer. */
export interface Hosts {
  readonly host?: string | undefined;
  readonly peer?: string | undefined;
}

export function describeSuspect(suspect: Suspect, { host, peer }: Hosts): string {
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

const CERTAINTY_WORDS: Record<Certainty, string> = {
  confirmed: 'confirmed by the vendor or by the fix',
  tested: "shown by a user's experiment",
  seen: 'seen, cause not established',
};

/** How far a cause can be trusted, in words. */
export function describeCertainty({ certainty, match }: Cause): string {
  const caveat = match === 'partial' ? '; only a candidate, as the log does not give all the codes' : '';
  return CERTAINTY_WORDS[certainty] + caveat;
}

export const UNKNOWN_CAUSE = 'unknown: no public report that we know of has these codes';

/** The explanation as labelled lines of plain text. With `hasCodes`, a lack of causes is said in so many words. */
export function explanationLines(explanation: Explanation, hasCodes = true): [label: string, text: string][] {
  const { meaning, lookAt, causes, checks } = explanation;
  const causeLines = causes.flatMap((cause): [string, string][] => [
    [cause.match === 'exact' ? 'Known cause' : 'Possible cause', `${cause.text} (${describeCertainty(cause)})`],
    ['Source', cause.source],
  ]);
  return [
    ['Meaning', meaning],
    ['Look at', lookAt],
    ...(causeLines.length > 0 || !hasCodes ? causeLines : [['Cause', UNKNOWN_CAUSE] as [string, string]]),
    ...checks.map((check): [string, string] => ['Check', check]),
  ];
}
