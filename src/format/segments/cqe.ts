import { field, reserved, type SegmentLayout, segment } from '../field.js';
import { CqeOpcode, Opcode } from '../opcodes.js';

const decimal = { decimal: true } as const;

const queueIndex = field('srqn_uidx', 32, 'Shared receive queue, or the user index under CQE version 1');
const byteCount = field('byte_cnt', 32, 'Bytes received or read', { key: 'byteCount', ...decimal });

const identity = [
  field('wqe_opcode', 8, 'Opcode of the completed send WQE', { values: Opcode }),
  field('qpn', 24, 'The queue pair'),
  field('wqe_counter', 16, "The completed WQE's first block, or its index in a receive queue", decimal),
  field('signature', 8, "Makes the CQE's bytes and its index XOR to 0xff"),
  field('opcode', 4, 'What completed', { values: CqeOpcode, ...decimal }),
  field('format', 2, 'Where any payload is', { values: { plain: 0, data32: 1, data64: 2, compressed: 3 }, ...decimal }),
  field('se', 1, 'Solicited event'),
  field('owner', 1, 'Flips with each lap of the queue'),
];
const identityWords = { sop_drop_qpn: ['wqe_opcode', 'qpn'], op_own: ['opcode', 'owner'] } as const;

/** A CQE is two halves of 32 bytes, because a scattered payload replaces the first. */
export const cqeSegments: readonly SegmentLayout[] = [
  segment('packet', {
    title: 'First half of a CQE: the packet',
    fields: [
      reserved(16),
      field('wqe_id', 16, 'Receive entry, on a striding queue', decimal),
      field('lro', 64, 'Large receive offload state'),
      field('rss_hash_result', 32, 'RSS hash'),
      field('rss_hash_type', 8, 'What the hash covers'),
      field('ml_path', 8, 'Destination path bits'),
      reserved(16),
      field('checksum', 16, 'Checksum of the packet, or the stride index'),
      field('slid', 16, 'Source LID'),
      reserved(2),
      field('grh', 2, 'Where the GRH is', { values: { none: 0, buffer: 1, cqe: 2 }, ...decimal }),
      field('sl', 4, 'Service level, or the RoCE packet type', decimal),
      field('rqpn', 24, 'Source queue pair', { key: 'sourceQpn' }),
      field('hds_ip_ext', 8, 'Checks that passed', { bits: { l4: 0x04, l3: 0x02, l2: 0x01 } }),
      field('l4_hdr_type_etc', 8, 'L4 type in bits 6:4, L3 type in 3:2, VLAN stripped in 0'),
      field('vlan_info', 16, 'The stripped VLAN tag'),
    ],
    packed: { flags_rqpn: ['reserved_at_192', 'rqpn'] },
  }),
  segment('cqe', {
    title: 'Second half of a successful CQE',
    fields: [
      queueIndex,
      field('imm_inval_pkey', 32, 'Immediate data, invalidated key or P_Key'),
      field('app', 8, 'Offload that produced the CQE'),
      field('app_op', 8, "The offload's operation"),
      field('app_info', 16, "The offload's result, such as a tag's index"),
      byteCount,
      field('timestamp', 64, "The card's clock"),
      ...identity,
    ],
    packed: identityWords,
  }),
  segment('errorHead', {
    title: 'First half of an error CQE',
    fields: [
      reserved(16),
      field('wqe_id', 16, 'Receive entry, on a striding queue', decimal),
      reserved(128),
      field('stride_index', 16, 'Stride, on a striding queue', decimal),
      reserved(80),
    ],
  }),
  segment('errorCqe', {
    title: 'Second half of an error CQE',
    fields: [
      queueIndex,
      reserved(64),
      byteCount,
      reserved(32),
      field('hw_error_syndrome', 8, 'Undocumented hardware code', { key: 'hardwareSyndrome' }),
      field('hw_syndrome_type', 4, 'Undocumented class of that code', { key: 'hardwareSyndromeType' }),
      reserved(4),
      field('vendor_err_synd', 8, 'Undocumented vendor code', { key: 'vendorSyndrome' }),
      field('syndrome', 8, 'The error; not an ibv_wc_status'),
      ...identity,
    ],
    packed: identityWords,
  }),
];
