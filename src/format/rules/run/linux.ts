/** What the software NIC lets through, and a card under Linux does not. Kernel paths are under drivers/infiniband. */
import { hex } from '../../../base/hex.js';
import { type Rule, runRule } from '../rule.js';

const fromTheDriver = { severity: 'warning', evidence: 'driver code' } as const;

export const linuxRules: readonly Rule[] = [
  runRule({
    ...fromTheDriver,
    name: 'needs-privilege',
    summary: 'A call needs CAP_NET_RAW under Linux, and the process does not have it',
    source: 'Linux uverbs_std_types_qp.c; uverbs_cmd.c modify_qp',
    reports: { 'no-cap-net-raw': ({ what }) => `Linux refuses ${what} with EPERM unless the process has CAP_NET_RAW` },
  }),
  runRule({
    ...fromTheDriver,
    name: 'locked-memory',
    summary: 'Regions pin more memory than the process may lock',
    source: 'Linux umem.c ib_umem_get',
    reports: {
      'over-memlock': ({ limit }) =>
        `regions pin more than the ${limit} bytes that this process may lock, so Linux refuses the registration: raise \`ulimit -l\`, or register on demand`,
    },
  }),
  runRule({
    ...fromTheDriver,
    name: 'sqd-state',
    summary: 'A queue pair was moved to SQD, which mlx5 has no transition into',
    source: 'Linux mlx5 qp.c optab',
    reports: {
      'moved-to-sqd': () =>
        "Linux's mlx5 driver refuses the move to SQD with EINVAL: to drain a queue, wait for a signalled request's completion",
    },
  }),
  runRule({
    ...fromTheDriver,
    name: 'refused-query',
    summary: 'ibv_query_qp asked for what the driver does not answer',
    source: 'Linux mlx5 qp.c mlx5_ib_dct_query_qp; efa_verbs.c efa_query_qp',
    reports: {
      'dct-queried-early': () => 'Linux refuses to query a DC target with EINVAL until it is in RTR',
      'query-mask': ({ mask, error }) =>
        `Linux refuses this query with ${error}: leave ${hex(Number(mask))} out of the attribute mask`,
    },
  }),
  runRule({
    ...fromTheDriver,
    name: 'zero-based-host-memory',
    summary: 'A host region was addressed from 0, and mlx5 ignores IBV_ACCESS_ZERO_BASED there',
    source: 'Linux mlx5 mr.c set_mr_fields',
    reports: {
      'offset-in-host-region': ({ key }) =>
        `region ${hex(Number(key))} was addressed from 0, which fails on mlx5, where it starts at its pointer: register it with ibv_reg_mr_iova and an iova of 0`,
    },
  }),
  runRule({
    ...fromTheDriver,
    name: 'reregistration',
    summary: "A region's old key was used after ibv_rereg_mr, or its read-only pages were made writable",
    source: 'Linux mlx5 mr.c mlx5_ib_rereg_user_mr; umem.c ib_umem_check_rereg',
    reports: {
      'superseded-key': ({ key }) =>
        `key ${hex(Number(key))} is from before ibv_rereg_mr gave its region a new one, and fails on a card: read lkey and rkey again`,
      'rereg-adds-write': () =>
        'Linux refuses with EACCES to add write rights to pages that were pinned for reading: pass the memory again, with IBV_REREG_MR_CHANGE_TRANSLATION',
    },
  }),
  runRule({
    ...fromTheDriver,
    name: 'relaxed-device-memory',
    summary: 'Device memory was registered with relaxed ordering',
    source: 'Linux mlx5 mr.c mlx5_ib_reg_dm_mr',
    reports: {
      'relaxed-device-memory': () => 'Linux refuses IBV_ACCESS_RELAXED_ORDERING on device memory with EINVAL',
    },
  }),
  runRule({
    ...fromTheDriver,
    name: 'roce-route',
    summary: 'A RoCE route has the wrong MAC, an empty source GID, or a destination that has no MAC',
    source: 'Linux mlx5 ah.c create_ib_ah; verbs.c ib_resolve_unicast_gid_dmac',
    reports: {
      'av-wrong-mac': () =>
        "the address vector's MAC is not that of its GID, so on a card the message does not arrive: copy the vector from an address handle",
      'av-empty-gid-index': ({ index }) =>
        `the address vector's source GID index is ${index}, and the port has no GID there, so on a card the message does not arrive`,
      'route-to-zero-gid': () => 'the destination GID is zero, so Linux finds no MAC for it and refuses the call',
    },
  }),
  runRule({
    ...fromTheDriver,
    name: 'self-loopback',
    summary: 'A raw packet queue pair received a frame from its own context without asking to',
    source: 'mlx5dv_create_qp(3); Linux mlx5 qp.c create_raw_packet_qp_tir',
    reports: {
      'own-frame': ({ flag }) =>
        `a card does not deliver a frame to the context that sent it: create the receiver with ${flag}, or in another context`,
    },
  }),
  runRule({
    ...fromTheDriver,
    name: 'result-in-cqe',
    summary: 'A card puts the result of a masked atomic in the CQE, where libmlx5 cannot take it out',
    source: 'Linux mlx5 qp.c configure_requester_scat_cqe; rdma-core qp.c mlx5_copy_to_send_wqe',
    reports: {
      'masked-result-in-cqe': () =>
        "a card puts this masked atomic's result in the CQE, and libmlx5 never copies it to the buffer: create the queue pair with MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE",
    },
  }),
];
