/** The cases of programs/hazards, and a way to run many of them under one checker. */
import { nicEnvironment, uniqueName } from '../../../src/run/environment.js';
import type { RunFinding } from '../../../src/run/findings.js';
import { Judge } from '../../../src/run/judge.js';
import { Tap } from '../../../src/run/tap.js';
import { nativeFile } from '../../../src/setup/artifacts.js';
import { buildProgram } from '../../support/native.js';
import { mustRun } from '../../support/process.js';

export const hazardSources = ['rig', 'end', 'own_ring', 'races', 'queues', 'idioms'].map(
  (name) => `test/run/programs/hazards/${name}.cpp`,
);
export const buildHazards = () => buildProgram(hazardSources, { compileFlags: ['-O0', '-g'] });

// programs/hazards/rig.h explains the variants.
const RELIABLE = ['rc', 'xrc', 'dc'];
const ALL = [...RELIABLE, 'ud'];
const STYLES = ['rc+list', 'xrc+list+lazy', 'dc+lazy', 'rc+events', 'rc+srq+lazy+events'];
const DIRECT = ['rc+direct', 'rc+devx', 'rc+devx+small'];
const FORKED = ['rc+fork', 'dc+fork', 'xrc+fork'];
const LOCAL = [...RELIABLE, ...STYLES, ...DIRECT];
const EVERY = [...LOCAL, ...FORKED, 'rc+direct+fork', 'rc+devx+fork'];
const RECEIVERS = [...ALL, 'rc+srq', 'ud+srq', 'rc+fork', 'dc+fork'];
const CONNECTED = ['rc', 'xrc', 'rc+fork', 'xrc+fork', 'rc+devx', 'rc+devx+fork'];

/** Each case, the variants that it applies to, and the rules that its bug breaks. */
export const hazards: [name: string, variants: string[], ...rules: string[]][] = [
  ['send_after_read', EVERY, 'source-not-delivered'],
  ['write_after_atomic', EVERY, 'source-not-delivered'],
  ['write_after_copy', ['rc', 'rc+lazy'], 'source-not-delivered'],
  ['read_forwarded_on_other_queue', [...LOCAL, 'rc+fork'], 'source-not-delivered'],
  ['write_passes_read', EVERY, 'write-passes-read'],
  ['key_behind_umr', ['rc', 'rc+events'], 'key-behind-umr'],
  ['key_behind_umr_of_other_queue', ['rc'], 'key-behind-umr'],
  ['source_reused', [...EVERY, 'ud', 'ud+list+fork'], 'source-changed'],
  ['source_changed', EVERY, 'source-changed'],
  ['unsignaled_source_changed', [...EVERY, 'ud'], 'source-changed'],
  ['source_changed_after_work', ['rc', 'rc+direct', 'rc+devx', 'rc+devx+fork'], 'source-changed'],
  ['last_byte_changed', ['rc', 'rc+direct', 'dc+fork'], 'source-changed'],
  ['counter_changed', RELIABLE, 'counter-changed'],
  ['reply_taken_for_completion', ['rc', 'rc+fork', 'rc+lazy', 'rc+direct'], 'reply-taken-for-completion'],
  ['local_key_deregistered', [...EVERY, 'ud'], 'key-in-flight'],
  ['remote_key_deregistered', LOCAL, 'key-in-flight'],
  ['remote_key_deregistered', [...FORKED, 'rc+devx+fork'], 'peer-key-in-flight'],
  ['receive_key_deregistered_under_message', [...RELIABLE, 'rc+srq', 'rc+direct'], 'key-in-flight'],
  ['receive_key_deregistered_under_message', FORKED, 'peer-key-in-flight'],
  ['local_buffer_unmapped', EVERY, 'key-in-flight'],
  ['remote_buffer_unmapped', LOCAL, 'key-in-flight'],
  ['remote_buffer_unmapped', FORKED, 'peer-key-in-flight'],
  ['stale_source', LOCAL, 'stale-registration'],
  ['stale_shared_source', ['rc'], 'stale-registration'],
  ['stale_target', [...RELIABLE, ...FORKED], 'stale-registration'],
  ['stale_receive', RECEIVERS, 'stale-registration'],
  ['stale_after_free', ['rc'], 'stale-registration'],
  ['old_lkey', ['rc', ...DIRECT], 'deregistered-key'],
  ['old_rkey', [...RELIABLE, ...FORKED, 'rc+devx'], 'deregistered-key'],
  ['slot_never_written', DIRECT, 'slot-never-written'],
  ['slot_lap_old', DIRECT, 'slot-lap-old'],
  ['slot_changed', [...DIRECT, 'rc+direct+fork'], 'slot-changed'],
  ['slot_reused', [...DIRECT, 'rc+direct+fork'], 'slot-changed'],
  ['stray_doorbell', DIRECT, 'stray-doorbell'],
  ['post_not_ready', [...ALL, 'rc+list', 'ud+list', ...DIRECT], 'post-not-ready'],
  ['post_in_reset', ['rc+list', ...DIRECT], 'post-not-ready'],
  ['receive_unknown_key', RECEIVERS, 'bad-lkey'],
  ['receive_past_region', RECEIVERS, 'local-out-of-bounds'],
  ['receives_overlap', RECEIVERS, 'receives-overlap'],
  ['receive_key_deregistered', RECEIVERS, 'deregistered-key'],
  ['receive_of_no_length', ['rc+direct'], 'local-out-of-bounds', 'zero-byte-count'],
  ['receive_record_in_host_order', ['rc+direct'], 'receive-record-byte-order'],
  ['unknown_rkey', [...RELIABLE, ...FORKED, 'rc+devx'], 'bad-rkey'],
  ['past_remote_region', [...RELIABLE, ...FORKED, 'rc+devx'], 'remote-out-of-bounds'],
  ['zero_mac', ['ud+direct'], 'av-without-mac'],
  ['unknown_gid_index', ['ud+direct'], 'roce-route'],
  ['mtus_differ', [...CONNECTED, 'dc', 'dc+fork'], 'mtu-mismatch'],
  ['psns_differ', CONNECTED, 'psn-mismatch'],
  ['read_limits_differ', CONNECTED, 'read-limit-mismatch'],
  ['exits_while_waiting', [...RELIABLE, 'rc+fork', 'rc+srq', 'rc+devx'], 'stalled'],
  ['queue_full_of_unsignaled', ['rc', 'rc+fork'], 'stalled'],
];

/** These take seconds. */
export const stalls: typeof hazards = [
  ['waits_long', ['rc', 'dc+fork'], 'stalled'],
  ['killed_while_waiting', ['rc'], 'stalled'],
];

export const idioms: typeof hazards = [
  ['one_buffer_for_all', EVERY],
  ['send_and_receive_share_a_buffer', ['rc', 'ud', 'rc+fork']],
  ['datagram_reused_after_reply', ['ud', 'ud+fork']],
  ['poll_the_last_byte', ['rc', ...DIRECT, 'rc+fork']],
  ['later_completion_retires_earlier', EVERY],
  ['inline_source_reused_at_once', RELIABLE],
  ['write_then_flag', [...RELIABLE, ...DIRECT]],
  ['atomics_on_one_word', [...RELIABLE, ...DIRECT]],
  ['relaxed_data_and_strict_flag', ['rc', ...DIRECT]],
  ['write_then_immediate', [...RELIABLE, 'rc+fork']],
  ['early_repeated_and_stale_doorbells', DIRECT],
  ['written_out_of_order_and_left_unrung', DIRECT],
  ['consumer_record_left_alone', DIRECT],
  ['poll_once_after_a_sleep', ['rc+direct', 'rc+devx']],
  ['end_mark_in_a_stream', ['rc', 'dc', 'rc+direct']],
  ['end_mark_ahead_of_a_stream', ['rc', 'rc+direct']],
  ['ring_made_writable_again', ['rc+direct']],
  ['receives_that_nobody_reads', ['ud', 'ud+srq']],
  ['target_thread_sees_the_flag', ['rc', 'rc+direct', 'rc+fork']],
  ['shut_down_after_the_last_reply', ['rc', 'rc+fork']],
  ['another_thread_polls', ['rc', ...STYLES, ...DIRECT]],
  ['shut_down_with_unsignaled_work', ['rc', 'rc+direct']],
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
