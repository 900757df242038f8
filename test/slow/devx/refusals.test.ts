// The scenarios check the errno and the status themselves. Here, --check must explain each refusal.
import { beforeAll, expect, test } from 'vitest';
import { buildScenarios, scenarios } from '../../nic/scenarios.js';
import { totalsOf } from '../../run/support.js';
import { mustRun, runCli } from '../../support/process.js';

const PREFIX = 'devx_refuses_';

const explanations: Record<string, RegExp> = {
  a_send_ring_past_its_umem:
    /error devx-umem-range: CREATE_QP was refused: wq_umem_offset is 130048 \(0x1fc00\), but the ring needs 2048 bytes from there, and UMEM 1 has 131072 in all/,
  a_receive_ring_that_pushes_the_send_ring_out: /error devx-umem-range: .*wq_umem_offset .*needs 1088 bytes/,
  an_offset_that_wraps: /error devx-umem-range: .*wq_umem_offset is \d+ \(0xffffffffffffffc0\)/,
  a_record_past_its_umem: /error devx-umem-range: .*dbr_addr is 131068 .*doorbell record needs 8 bytes/,
  a_cq_past_its_umem: /error devx-umem-range: CREATE_CQ .*cq_umem_offset .*needs 131072 bytes/,
  an_rmp_past_its_umem: /error devx-umem-range: CREATE_RMP .*wq_umem_offset .*needs 131072 bytes/,
  a_ring_that_is_not_aligned: /error devx-field: CREATE_CQ .*cq_umem_offset .*multiple of 64 bytes/,
  a_cq_beyond_the_limit: /error devx-field: .*log_cq_size is 23 .*from 0 to 22/,
  an_unknown_eq: /error devx-unknown-object: .*c_eqn is 119 .*no EQ has that number/,
  an_unknown_cq: /error devx-unknown-object: CREATE_QP .*cqn_snd is 1911 \(0x777\), but no CQ has that number/,
  an_unknown_pd: /error devx-unknown-object: .* pd is 1911 .*no PD/,
  an_unknown_umem: /error devx-unknown-object: .*wq_umem_id is 1911 .*no UMEM/,
  an_unknown_uar: /error devx-unknown-object: .*uar_page is 1911 .*no UAR/,
  an_unknown_rmp: /error devx-unknown-object: CREATE_DCT .*srqn_xrqn is 1911 .*no RMP/,
  the_pd_of_another_context: /error devx-unknown-object: .*that PD belongs to another context/,
  a_transition_from_the_wrong_state: /QP 0x100.*error devx-qp-state: RTR2RTS_QP .*is in RESET, not in RTR/,
  a_roce_path_with_no_gid: /error devx-path: INIT2RTR_QP .*rgid_rip is 0, but port 2 is a RoCE port/,
  an_empty_gid_index: /error devx-path: .*src_addr_index is 3, but port 2 has no GID at that index/,
  a_missing_mtu: /error devx-field: INIT2RTR_QP .*mtu is 0, but it must be from 1 to 5/,
  the_number_of_another_qp: /QP 0x100.*error devx-field: RST2INIT_QP .*qpn is 257 .*this QP's number/,
  an_opcode_through_the_wrong_call: /error devx-field: RST2INIT_QP .*goes through mlx5dv_devx_obj_modify/,
  a_short_command: /error devx-field: CREATE_CQ .*80 bytes long, and ends before its field cq_umem_id/,
  to_destroy_a_cq_in_use: /error devx-in-use: CQ 1 was not destroyed, because QP 256 is still using it/,
  to_deregister_a_umem_in_use: /error devx-in-use: UMEM 1 was not destroyed, because CQ 1 /,
  to_free_a_pd_in_use: /error devx-in-use: PD 1 was not destroyed, because RMP 1 /,
  to_free_the_pd_of_a_key: /error devx-in-use: PD 1 was not destroyed, because mkey \d+ /,
  to_destroy_an_rmp_in_use: /error devx-in-use: RMP 1 was not destroyed, because DCT 256 /,
  a_doorbell_through_another_page: /QP 0x100.*error doorbell-page: .*UAR page \d, but the queue's uar_page is \d/,
  a_doorbell_only_before_its_record: /error missing-doorbell: .*rung before the doorbell record held 1/,
  the_next_index_only_before_its_record: /error missing-doorbell: .*rung before the doorbell record held 1/,
  the_next_index_with_no_record: /error doorbell-record/,
  a_record_with_no_doorbell: /error missing-doorbell: .*nothing was written to the queue's doorbell page/,
  a_command_that_is_not_modelled: /warning not-modelled: .*opcode 0x904 is not modelled/,
  a_field_that_is_not_modelled: /warning not-modelled: CREATE_QP with send_dbr_mode 0x1 is not modelled/,
};

let program: string;
beforeAll(async () => {
  program = await buildScenarios();
});

test.each(scenarios.filter((name) => name.startsWith(PREFIX)))('%s, and --check says why', async (name) => {
  const { status, stderr } = await runCli(['run', '--check', program, name]);
  expect(stderr).toMatch(explanations[name.slice(PREFIX.length)] ?? 'an explanation in the table above');
  const isBlamed = !name.endsWith('not_modelled');
  const { errors, warnings } = totalsOf(stderr);
  expect({ status, errors, warnings }, stderr).toEqual(
    isBlamed ? { status: 1, errors: 1, warnings: 0 } : { status: 0, errors: 0, warnings: 1 },
  );
});

test.each(scenarios.filter((name) => /^devx_(?!refuses|fails)/.test(name)))('%s, in silence', async (name) => {
  const { status, stderr } = await runCli(['run', '--check', program, name]);
  expect({ status, ...totalsOf(stderr) }, stderr).toMatchObject({ status: 0, errors: 0, warnings: 0 });
});

test('with no checker, a command that is not modelled says so itself', async () => {
  const { stderr } = await mustRun([program, `${PREFIX}a_command_that_is_not_modelled`]);
  expect(stderr).toBe('wqekit: a firmware command with opcode 0x904 is not modelled by the software NIC\n');
});

test('ten thousand rounds of every DEVX object leak nothing', async () => {
  await mustRun([program, 'slow_devx_leaks_nothing_in_10000_rounds'], { timeoutMs: 300_000 });
});
