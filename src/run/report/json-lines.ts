import { hex } from '../../base/hex.js';
import type { Stack } from '../stacks/stack.js';
import type { Outcome } from './outcome.js';
import type { Mistake } from './tally.js';

const HEADER = { format: 'wqekit-report', version: 1 };

function framesOf(stack: Stack | undefined): object[] | undefined {
  return stack?.frames.map((frame) => ({ ...frame, offset: hex(frame.offset) }));
}

function findingLine({ finding, count, stack, registered, deregistered }: Mistake): object {
  const { rule, severity, message, pid, program, device, qpn, index, field, offset, slip, entry } = finding;
  return {
    kind: 'finding',
    ...{ rule, severity, message, count, pid, program, device, qpn, index, slip },
    ...(entry && { field, offset, entry }),
    ...{ thread: stack?.thread, stack: framesOf(stack) },
    ...{ key: finding.keyHistory?.key, registered: framesOf(registered), deregistered: framesOf(deregistered) },
  };
}

export function jsonLinesReport(outcome: Outcome): string {
  const { mistakes, wqes, errors, warnings, ...rest } = outcome;
  const summary = { kind: 'summary', wqes, errors, warnings, ...rest };
  return [HEADER, ...mistakes.map(findingLine), summary].map((line) => `${JSON.stringify(line)}\n`).join('');
}
