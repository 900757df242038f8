/** What a checked run came to, and the wording that the terminal and every report share. */
import { hex } from '../../base/hex.js';
import type { Severity } from '../../format/rules/rule.js';
import { renderFinding } from '../../wqe/render.js';
import { describePlace, type RunCounts } from '../findings.js';
import { describeStack, type Stack } from '../stacks/stack.js';
import type { Mistake } from './tally.js';

export interface Outcome extends RunCounts {
  readonly command: readonly string[];
  /** The command's own. */
  readonly commandStatus: number;
  readonly mistakes: readonly Mistake[];
  readonly errors: number;
  readonly warnings: number;
  readonly suppressed: number;
  readonly failOn: Severity;
  /** Says so if fewer WQEs were checked than `--min-wqes` asks for. */
  readonly shortfall?: string;
  /** What escaped the checker. */
  readonly problems: readonly string[];
}

export const failsRun = ({ finding }: Mistake, failOn: Severity): boolean =>
  finding.severity === 'error' || failOn === 'warning';

/** Each with the words that lead up to its thread. */
export function titledStacks({ finding, stack, registered, deregistered }: Mistake): [title: string, stack: Stack][] {
  const key = finding.keyHistory;
  const name = key && `${key.process === finding.process ? 'key' : "the peer's key"} ${hex(key.key)}`;
  const all: [string, Stack | undefined][] = [
    [finding.index === undefined ? 'called by' : 'posted by', stack],
    [`${name} was registered by`, registered],
    [`${name} was deregistered by`, deregistered],
  ];
  return all.filter((titled): titled is [string, Stack] => titled[1] !== undefined);
}

export function describeStacks(mistake: Mistake): string[] {
  return titledStacks(mistake).map(([title, stack]) => describeStack(title, stack));
}

export function describeMistake(mistake: Mistake): string {
  const { finding } = mistake;
  return [`${describePlace(finding)}: ${renderFinding(finding)}`, ...describeStacks(mistake)].join('\n');
}
