/** What the log of a run says went wrong. `wqekit check` applies these to a log. */
import { type Rule, runRule } from '../rule.js';

export const loggedRules: readonly Rule[] = [
  runRule({
    name: 'logged-event',
    severity: 'error',
    summary: 'A log reports an asynchronous event that means a failure',
    source: 'ibv_get_async_event(3)',
    evidence: 'documented',
    reports: { 'logged-event': ({ words }) => `the log reports an asynchronous event: ${words}` },
  }),
  runRule({
    name: 'logged-command',
    severity: 'error',
    summary: 'A log reports that a verb or a firmware command failed',
    source: 'Linux mlx5_core cmd.c',
    evidence: 'driver code',
    reports: { 'logged-command': ({ words }) => `the log reports that ${words}` },
  }),
];
