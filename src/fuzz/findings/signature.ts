import { opcodeName } from '../../format/opcodes.js';
import { ruleTable } from '../../format/rules/index.js';
import type { Disagreement } from '../judge.js';
import type { Prediction } from '../model/predictor.js';

/** The names of the rules that the WQE behind a disagreement breaks. */
export function rulesAt({ step }: Disagreement, { steps }: Prediction): string[] {
  return (steps[step] ?? steps.at(-1))?.rules.map((rule) => ruleTable[rule]?.name as string) ?? [];
}

/** Disagreements with one signature count as one finding. The opcode matters only where no rule explains more. */
export function signatureOf(disagreement: Disagreement, prediction: Prediction): string {
  const { kind, step, expected, observed } = disagreement;
  const opcode = opcodeName((prediction.steps[step] ?? prediction.steps.at(-1))?.opcode ?? 0);
  const rules = kind === 'crash' || kind === 'hang' ? [] : rulesAt(disagreement, prediction);
  return [kind, expected, observed, rules.join('+') || opcode].join('/');
}
