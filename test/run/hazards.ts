/** The cases of programs/hazards, and a way to run many of them under one checker. */
import { nicEnvironment, uniqueName } from '../../src/run/environment.js';
import type { RunFinding } from '../../src/run/findings.js';
import { Judge } from '../../src/run/judge.js';
import { Tap } from '../../src/run/tap.js';
import { nativeFile } from '../../src/setup/artifacts.js';
import { buildProgram } from '../support/native.js';
import { mustRun } from '../support/process.js';

export const hazardSources = ['rig', 'races', 'queues', 'idioms'].map(
  (name) => `test/run/programs/hazards/${name}.cpp`,
);
export const buildHazards = () => buildProgram(hazardSources, { compileFlags: ['-O0', '-g'] });

const RELIABLE = ['rc', 'xrc', 'dc'];
const ALL = [...RELIABLE, 'ud'];
const DIRECT = ['rc+direct'];
const FORKED = ['rc+fork', 'dc+fork', 'xrc+fork'];

/** Each case, the variants that it applies to, and the rules that its bug breaks. */
export const hazards: [name: string, variants: string[], ...rules: string[]][] = [
  ['send_after_read', [...RELIABLE, ...DIRECT, 'rc+fork', 'rc+direct+fork'], 'source-not-delivered'],
  ['write_after_atomic', [...RELIABLE, ...DIRECT, 'rc+fork'], 'source-not-delivered'],
  ['write_after_copy', ['rc'], 'source-not-delivered'],
  ['write_passes_read', [...RELIABLE, ...DIRECT, 'rc+fork'], 'write-passes-read'],
  ['key_behind_umr', ['rc'], 'key-behind-umr'],
  ['source_reused', [...ALL, ...DIRECT, 'rc+fork', 'ud+fork'], 'source-changed'],
  ['source_changed', [...RELIABLE, ...DIRECT, 'rc+fork'], 'source-changed'],
  ['reply_taken_for_completion', ['rc', 'rc+fork'], 'reply-taken-for-completion'],
  ['local_key_deregistered', [...ALL, ...DIRECT, 'rc+fork'], 'key-in-flight'],
  ['remote_key_deregistered', [...RELIABLE, ...DIRECT], 'key-in-flight'],
  ['remote_key_deregistered', FORKED, 'peer-key-in-flight'],
  ['local_buffer_unmapped', [...RELIABLE, ...DIRECT], 'key-in-flight'],
  ['remote_buffer_unmapped', RELIABLE, 'key-in-flight'],
  ['remote_buffer_unmapped', ['rc+fork'], 'peer-key-in-flight'],
  ['stale_source', [...RELIABLE, ...DIRECT], 'stale-registration'],
  ['stale_target', [...RELIABLE, 'rc+fork'], 'stale-registration'],
  ['stale_receive', ALL, 'stale-registration'],
  ['stale_after_free', ['rc'], 'stale-registration'],
  ['old_lkey', ['rc', ...DIRECT], 'deregistered-key'],
  ['old_rkey', [...RELIABLE, ...FORKED], 'deregistered-key'],
  ['slot_never_written', DIRECT, 'slot-never-written'],
  ['slot_lap_old', DIRECT, 'slot-lap-old'],
  ['slot_changed', DIRECT, 'slot-changed'],
  ['slot_reused', DIRECT, 'slot-changed'],
  ['stray_doorbell', DIRECT, 'stray-doorbell'],
  ['post_not_ready', [...ALL, 'rc+list', 'ud+list', ...DIRECT], 'post-not-ready'],
  ['receive_unknown_key', [...ALL, 'rc+fork'], 'bad-lkey'],
  ['receive_past_region', ALL, 'local-out-of-bounds'],
  ['receives_overlap', ALL, 'receives-overlap'],
  ['receive_key_deregistered', ALL, 'deregistered-key'],
  ['receive_of_no_length', DIRECT, 'local-out-of-bounds', 'zero-byte-count'],
  ['receive_record_in_host_order', DIRECT, 'receive-record-byte-order'],
  ['unknown_rkey', [...RELIABLE, ...FORKED], 'bad-rkey'],
  ['past_remote_region', [...RELIABLE, ...FORKED], 'remote-out-of-bounds'],
  ['zero_mac', ['ud+direct'], 'av-without-mac'],
  ['unknown_gid_index', ['ud+direct'], 'roce-route'],
  ['mtus_differ', ['rc', 'xrc', 'rc+fork'], 'mtu-mismatch'],
  ['psns_differ', ['rc', 'xrc', 'rc+fork'], 'psn-mismatch'],
  ['read_limits_differ', ['rc', 'xrc', 'rc+fork'], 'read-limit-mismatch'],
  ['exits_while_waiting', [...RELIABLE, 'rc+fork'], 'stalled'],
];

/** These take seconds. */
export const stalls: typeof hazards = [
  ['waits_long', ['rc', 'dc+fork'], 'stalled'],
  ['killed_while_waiting', ['rc'], 'stalled'],
];

export const idioms: typeof hazards = [
  ['one_buffer_for_all', [...RELIABLE, ...DIRECT, 'rc+fork']],
  ['send_and_receive_share_a_buffer', ['rc', 'ud', 'rc+fork']],
  ['datagram_reused_after_reply', ['ud', 'ud+fork']],
  ['poll_the_last_byte', ['rc', ...DIRECT, 'rc+fork']],
  ['later_completion_retires_earlier', [...RELIABLE, ...DIRECT]],
  ['inline_source_reused_at_once', RELIABLE],
  ['write_then_flag', [...RELIABLE, ...DIRECT]],
  ['atomics_on_one_word', [...RELIABLE, ...DIRECT]],
  ['relaxed_data_and_strict_flag', ['rc', ...DIRECT]],
  ['write_then_immediate', [...RELIABLE, 'rc+fork']],
  ['early_repeated_and_stale_doorbells', DIRECT],
  ['written_out_of_order_and_left_unrung', DIRECT],
  ['consumer_record_left_alone', DIRECT],
  ['another_thread_polls', ['rc', ...DIRECT]],
  ['shut_down_with_unsignaled_work', ['rc', ...DIRECT]],
  ['device_closed_with_unsignaled_work', ['rc']],
];

/** For each run of these cases, the rules that it must break. An idiom has no bug to run. */
export function expectedOf(cases: typeof hazards, pick = (variants: string[]) => variants): Record<string, string[]> {
  const runs = cases.flatMap(([name, variants, ...rules]) =>
    pick(variants).flatMap((variant) => [
      [`${name}:${variant}:fixed`, []],
      ...(rules.length > 0 ? [[`${name}:${variant}:bug`, rules]] : []),
    ]),
  );
  return Object.fromEntries(runs);
}

export function rulesByRun(runs: string[], findings: readonly Pick<RunFinding, 'program' | 'rule'>[]) {
  const rulesOf = (run: string) => findings.filter(({ program }) => program === run).map(({ rule }) => rule);
  return Object.fromEntries(runs.map((run) => [run, [...new Set(rulesOf(run))].sort()]));
}

/** `lanes` processes run at once. `before` goes in front of the program, as a debugger does. */
export async function findingsOf(
  runs: string[],
  { pauseMs = 2, lanes = 1, before = [] as string[], program = '', settings = {} } = {},
) {
  const path = program || (await buildHazards());
  const findings: RunFinding[] = [];
  const tap = new Tap([new Judge({ onFinding: (finding) => findings.push(finding) })]);
  const env = nicEnvironment(nativeFile('preload'), { tap: tap.name, fabric: uniqueName(), ...settings });
  const lane = (_: unknown, number: number) =>
    mustRun([...before, path, `${pauseMs}`, ...runs.filter((_, at) => at % lanes === number)], { env });
  try {
    await Promise.all(Array.from({ length: lanes }, lane));
  } finally {
    tap.close();
  }
  return findings;
}
