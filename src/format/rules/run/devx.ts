/** Firmware commands that a card refuses with only an opaque syndrome. The software NIC knows the field and the reason. */
import { hex } from '../../../base/hex.js';
import { type Facts, type Rule, runRule } from '../rule.js';

function refusal({ command, field, value, reason }: Facts): string {
  const number = BigInt(value ?? 0);
  return `${command} was refused: ${field} is ${number < 10n ? number : `${number} (${hex(number)})`}, but ${reason}`;
}

export const devxRules: readonly Rule[] = [
  runRule({
    name: 'devx-umem-range',
    severity: 'error',
    summary: 'A ring or a doorbell record does not fit its UMEM',
    source: 'mlx5dv_devx_umem_reg(3); Linux devx.c leaves the check to firmware',
    evidence: 'inferred',
    reports: { 'devx-outside-umem': refusal },
  }),
  runRule({
    name: 'devx-unknown-object',
    severity: 'error',
    summary: 'A firmware command names a CQ, PD, UMEM, UAR, RMP or EQ that its context does not have',
    source: 'Linux devx.c, which gives each context its own uid',
    evidence: 'driver code',
    reports: { 'devx-unknown-object': refusal },
  }),
  runRule({
    name: 'devx-qp-state',
    severity: 'error',
    summary: 'A transition starts from a state that the queue pair is not in',
    source: 'Linux mlx5 qp.c optab; rdma-core mlx5_ifc.h MLX5_CMD_STAT_BAD_QP_STATE_ERR',
    evidence: 'driver code',
    reports: { 'devx-wrong-state': refusal },
  }),
  runRule({
    name: 'devx-path',
    severity: 'error',
    summary: 'A path lacks the GID that its port needs',
    source: 'Linux mlx5 qp.c mlx5_set_path',
    evidence: 'driver code',
    reports: { 'devx-bad-path': refusal },
  }),
  runRule({
    name: 'devx-field',
    severity: 'error',
    summary: 'A firmware command has a value out of range, is cut short, or goes through the wrong call',
    source: "QUERY_HCA_CAP's limits; Linux devx.c devx_is_valid_obj_id",
    evidence: 'driver code',
    reports: {
      'devx-bad-field': refusal,
      'devx-misdirected': refusal,
      'devx-short-command': ({ command, field, bytes }) =>
        `${command} was refused: it is ${bytes} bytes long, and ends before its field ${field}`,
    },
  }),
  runRule({
    name: 'devx-in-use',
    severity: 'error',
    summary: 'An object was destroyed while a DEVX queue still used it',
    source: 'Linux devx.c devx_obj_cleanup and devx_umem_cleanup, which keep the object when firmware refuses',
    evidence: 'driver code',
    reports: {
      'devx-in-use': ({ object, user }) =>
        `${object} was not destroyed, because ${user} is still using it: destroy that first`,
    },
  }),
  runRule({
    name: 'doorbell-page',
    severity: 'error',
    summary: "A doorbell went through a page that is not the queue pair's",
    source: 'mlx5dv_devx_alloc_uar(3); the uar_page of a QP context',
    evidence: 'inferred',
    reports: {
      'doorbell-on-other-page': ({ page, ownPage }) =>
        `the doorbell was written to UAR page ${page}, but the queue's uar_page is ${ownPage}, so a card ignores it`,
    },
  }),
];
