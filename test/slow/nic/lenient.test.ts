// Where the software NIC accepts what a card under Linux would not, the program goes on working and --check warns.
import { beforeAll, expect, test } from 'vitest';
import { buildScenarios } from '../../nic/scenarios.js';
import { totalsOf } from '../../run/support.js';
import { buildProgram } from '../../support/native.js';
import { cliPath, isolated, mustRun, runCli } from '../../support/process.js';

// The scenario, its source under Linux's drivers/infiniband, and the warning.
const cases: [string, string, RegExp][] = [
  ['drains_through_sqd', 'hw/mlx5/qp.c optab', /sqd-state.*EINVAL/s],
  ['addresses_a_host_region_from_zero', 'hw/mlx5/mr.c set_mr_fields', /zero-based-host-memory.*ibv_reg_mr_iova/s],
  ['keeps_using_a_key_after_reregistering', 'hw/mlx5/mr.c mlx5_ib_rereg_user_mr', /reregistration.*a new one/s],
  ['makes_read_only_pages_writable', 'core/umem.c ib_umem_check_rereg', /reregistration.*EACCES/s],
  ['relaxes_device_memory', 'hw/mlx5/mr.c mlx5_ib_reg_dm_mr', /relaxed-device-memory.*EINVAL/s],
  ['leaves_out_the_mac', 'hw/mlx5/ah.c create_ib_ah', /av-without-mac.*is zero/s],
  ['gives_the_wrong_mac', 'hw/mlx5/ah.c create_ib_ah', /roce-route.*not that of its GID/s],
  ['names_an_empty_source_gid', 'hw/mlx5/ah.c create_ib_ah', /roce-route.*index is 200/s],
  ['makes_a_handle_for_the_zero_gid', 'core/verbs.c ib_resolve_unicast_gid_dmac', /roce-route.*GID is zero/s],
  ['receives_its_own_unicast', 'hw/mlx5/qp.c create_raw_packet_qp_tir', /self-loopback.*LOOPBACK_UC/s],
  ['receives_its_own_multicast', 'hw/mlx5/qp.c create_raw_packet_qp_tir', /self-loopback.*LOOPBACK_MC/s],
  ['scatters_a_masked_atomic', 'hw/mlx5/qp.c configure_requester_scat_cqe', /result-in-cqe.*masked atomic/s],
  ['queries_a_dc_target_early', 'hw/mlx5/qp.c mlx5_ib_dct_query_qp', /refused-query.*until it is in RTR/s],
  ['asks_a_dc_target_too_much', 'hw/mlx5/qp.c mlx5_ib_dct_query_qp', /refused-query.*EINVAL: leave 0x80000 out/s],
  ['asks_an_efa_queue_too_much', 'hw/efa/efa_verbs.c efa_query_qp', /refused-query.*EOPNOTSUPP: leave 0x200 out/s],
  ['pins_more_than_it_may_lock', 'core/umem.c ib_umem_get', /locked-memory.*69632 bytes/s],
  ['sends_raw_packets_without_the_capability', 'core/uverbs_std_types_qp.c', /needs-privilege.*raw packet/s],
  ['sets_a_controlled_qkey_without_the_capability', 'core/uverbs_cmd.c modify_qp', /needs-privilege.*Q_Key/s],
];

let program: string;
beforeAll(async () => {
  const sources = ['test/slow/nic/programs/lenient.cpp', 'test/nic/programs/harness.cpp'];
  program = await buildProgram(sources, { withNic: true, compileFlags: ['-O0'] });
});

// In a namespace of its own, any user has the capabilities that the right ways need.
async function checked(command: string[], env = {}) {
  const run = [process.execPath, cliPath, 'run', '--check', '--', ...command];
  return (await mustRun(isolated(run), { env: { WQEKIT_NIC_PRIVILEGED: undefined, ...env } })).stderr;
}

test.each(cases)('a program that %s is warned, by %s', async (scenario, _, warning) => {
  const stderr = await checked([program, scenario]);
  expect(stderr).toMatch(warning);
  expect(totalsOf(stderr), stderr).toMatchObject({ errors: 0, warnings: 1 });
});

test('the right way of doing each is silent', async () => {
  const stderr = await checked(['sh', '-ec', 'for name in $("$0"); do "$0" "$name"; done', program], { RIGHT: '1' });
  expect(totalsOf(stderr), stderr).toMatchObject({ processes: cases.length, errors: 0, warnings: 0 });
});

test('privileges that the real host will have can be taken for granted', async () => {
  const script = '"$0" pins_more_than_it_may_lock; "$0" sends_raw_packets_without_the_capability';
  const stderr = await checked(['sh', '-ec', script, program], { WQEKIT_NIC_PRIVILEGED: '1' });
  expect(totalsOf(stderr), stderr).toMatchObject({ processes: 2, warnings: 0 });
});

test('the null MR draws no finding, but for the one use of it as an rkey', async () => {
  const scenario = [await buildScenarios(), 'reads_zeros_from_the_null_region_and_discards_what_goes_there'];
  const { stderr } = await runCli(['run', '--check', '--', ...scenario]);
  expect(stderr).toContain('remote-access-denied');
  expect(totalsOf(stderr), stderr).toMatchObject({ errors: 1, warnings: 0 });
});
