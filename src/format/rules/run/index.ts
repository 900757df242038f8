/** Rules that need a running program: `wqekit run --check` applies them. */

import type { Rule } from '../rule.js';
import { devxRules } from './devx.js';
import { loggedRules } from './logged.js';
import { queueRules } from './queues.js';

// biome-ignore format: a line for each subject
export const runRules: readonly Rule[] = [
  ...queueRules,
  ...devxRules,
  ...loggedRules,
];
