/** Rules that need a running program: `wqekit run --check` applies them. */

import type { Rule } from '../rule.js';
import { connectionRules } from './connections.js';
import { devxRules } from './devx.js';
import { linuxRules } from './linux.js';
import { loggedRules } from './logged.js';
import { queueRules } from './queues.js';
import { raceRules } from './races.js';
import { ringRules } from './rings.js';

// biome-ignore format: a line for each subject
export const runRules: readonly Rule[] = [
  ...queueRules,
  ...ringRules,
  ...raceRules,
  ...connectionRules,
  ...devxRules,
  ...linuxRules,
  ...loggedRules,
];
