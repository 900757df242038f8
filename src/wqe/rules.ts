import { ruleTable } from '../format/rules/index.js';
import type { RuleInfo } from '../format/rules/rule.js';

/** Every validation rule, with its source, its evidence and the completion that it predicts. */
export const rules: readonly RuleInfo[] = ruleTable.map(({ faults: _, reports: __, name, id, severity, ...info }) => ({
  name,
  id,
  severity,
  ...info,
}));
