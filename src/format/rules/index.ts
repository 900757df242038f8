import { controlRules } from './control.js';
import { cqeRules } from './cqe.js';
import { dataRules } from './data.js';
import { memoryRules } from './memory.js';
import { orderingRules } from './ordering.js';
import { peerRules } from './peer.js';
import { completed, type Fault, type Rule } from './rule.js';
import { runRules } from './run/index.js';

export const ruleTable: readonly Rule[] = [
  ...controlRules,
  ...dataRules,
  ...peerRules,
  ...memoryRules,
  ...orderingRules,
  ...cqeRules,
  ...runRules,
].map(completed);

export interface NumberedFault extends Fault {
  readonly name: string;
  readonly rule: Rule;
}

function faultsOf(severity: Rule['severity']): NumberedFault[] {
  return ruleTable
    .filter((rule) => rule.severity === severity)
    .flatMap((rule) => Object.entries(rule.faults).map(([name, fault]) => ({ ...fault, name, rule })));
}

/** A fault's position here is its number in the sandbox. Errors come first, so one comparison gives the severity. */
export const faults: readonly NumberedFault[] = [...faultsOf('error'), ...faultsOf('warning')];
