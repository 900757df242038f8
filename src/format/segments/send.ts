import { field, reserved, type SegmentLayout, segment } from '../field.js';
import { Opcode } from '../opcodes.js';

const decimal = { decimal: true } as const;

const pointerTail = [
  field('lkey', 32, 'Key of the local memory region'),
  field('addr', 64, 'Address of the local buffer', { key: 'address' }),
];

const destination = [
  field('ext', 1, 'Set in the 48-byte form, clear in the compact one'),
  reserved(7),
  field('dqp_dct', 24, 'Destination queue pair or DC target', { key: 'destination' }),
  field('stat_rate', 4, 'Static rate', { key: 'staticRate', ...decimal }),
  field('sl', 4, 'Service level; on RoCE the priority is in the top three bits', decimal),
  field('fl', 1, 'Force loopback', { key: 'forceLoopback' }),
  field('mlid', 7, 'Source path bits', { key: 'pathBits' }),
  field('rlid', 16, 'Destination LID, or the UDP source port on RoCE v2'),
];
const destinationWords = { stat_rate_sl: ['stat_rate', 'sl'], fl_mlid: ['fl', 'mlid'] } as const;

const ethernetOffloads = [
  field('swp_outer_l4_offset', 8, 'Software parser: outer L4 header, in 2-byte units', decimal),
  field('swp_outer_l3_offset', 8, 'Software parser: outer L3 header, in 2-byte units', decimal),
  field('swp_inner_l4_offset', 8, 'Software parser: inner L4 header, in 2-byte units', decimal),
  field('swp_inner_l3_offset', 8, 'Software parser: inner L3 header, in 2-byte units', decimal),
  field('cs_flags', 8, 'Checksums for the card to fill in', {
    bits: { l4: 0x80, l3: 0x40, innerL4: 0x20, innerL3: 0x10 },
  }),
  field('swp_flags', 8, 'Software parser: protocols', {
    bits: { outerUdp: 0x20, outerIpv6: 0x10, innerUdp: 0x02, innerIpv6: 0x01 },
  }),
  reserved(2),
  field('mss', 14, 'TCP payload per packet (TSO), or packet length (legacy multi-packet send)', decimal),
  field('flow_table_metadata', 32, 'Value for steering rules to match', { key: 'metadata' }),
];

function operands(type: string, title: string, width: number, names: Record<string, string>): SegmentLayout {
  const fields = Object.entries(names).map(([name, meaning]) => field(name, width, meaning));
  const spareBits = (fields.length * width) % 128;
  return segment(type, { title, fields: spareBits === 0 ? fields : [...fields, reserved(128 - spareBits)] });
}

const maskedCompareSwap = {
  swap: 'New value of the bits in swap_mask',
  compare: 'Expected value of the bits in compare_mask',
  swap_mask: 'Bits to replace',
  compare_mask: 'Bits to compare',
};
const maskedFetchAdd = { add: 'Value to add', field_boundary: 'Bit positions whose carry is discarded' };

export const sendSegments: readonly SegmentLayout[] = [
  segment('ctrl', {
    title: 'Control segment',
    fields: [
      field('opmod', 8, 'Opcode modifier'),
      field('wqe_index', 16, "Producer counter, in 64-byte blocks, at the WQE's first block", {
        key: 'index',
        ...decimal,
      }),
      field('opcode', 8, 'The operation', { values: Opcode }),
      field('qpn', 24, 'Number of the queue pair that the WQE is posted to'),
      reserved(2),
      field('ds', 6, 'Size of the WQE in 16-byte units, this segment included', decimal),
      field('signature', 8, "Makes the WQE's bytes XOR to 0xff when signatures are on"),
      field('dci_stream_channel_id', 16, 'Stream, on a DCI created with streams', { key: 'streamId', ...decimal }),
      field('fm', 3, 'Fence mode: what must finish before this WQE starts', {
        values: { none: 0, small: 1, fence: 2, strong: 3, fenceAndSmall: 4 },
        ...decimal,
      }),
      reserved(1),
      field('ce', 2, 'When a completion is written', {
        values: { onError: 0, onFirstError: 1, always: 2, alwaysWithEvent: 3 },
        ...decimal,
      }),
      field('se', 1, 'Solicited event at the receiver'),
      reserved(1),
      field('imm', 32, 'Immediate data, key to invalidate or change, or object id'),
    ],
    packed: { opmod_idx_opcode: ['opmod', 'opcode'], qpn_ds: ['qpn', 'ds'], fm_ce_se: ['fm', 'reserved_at_95'] },
  }),
  segment('data', {
    title: 'Data pointer',
    repeats: true,
    fields: [
      field('inline', 1, 'Clear in a pointer', { implied: 0 }),
      field('byte_count', 31, 'Length of the buffer; 0 means 2 GiB', decimal),
      ...pointerTail,
    ],
  }),
  segment('inline', {
    title: 'Inline data',
    repeats: true,
    fields: [
      field('inline', 1, 'Set in an inline segment', { implied: 1 }),
      reserved(21),
      field('byte_count', 10, 'Length of the payload', decimal),
    ],
    payload: { key: 'data', lengthField: 'byte_count', meaning: 'The payload' },
  }),
  segment('raddr', {
    title: 'Remote address',
    fields: [
      field('raddr', 64, "Address in the peer's memory", { key: 'address' }),
      field('rkey', 32, "Key of the peer's memory region or window"),
      reserved(32),
    ],
  }),
  operands('atomic', 'Atomic operands', 64, {
    swap_add: 'Value to swap in, or to add',
    compare: 'Expected value; unused by fetch-and-add',
  }),
  operands('maskedCs32', 'Masked compare-and-swap, 4 bytes', 32, maskedCompareSwap),
  operands('maskedCs64', 'Masked compare-and-swap, 8 bytes', 64, maskedCompareSwap),
  operands('maskedFa32', 'Masked fetch-and-add, 4 bytes', 32, maskedFetchAdd),
  operands('maskedFa64', 'Masked fetch-and-add, 8 bytes', 64, maskedFetchAdd),
  segment('xrc', {
    title: 'XRC destination',
    fields: [reserved(8), field('xrc_srqn', 24, "The peer's shared receive queue", { key: 'srqn' }), reserved(96)],
  }),
  segment('av', {
    title: 'UD address vector',
    fields: [field('qkey', 32, 'Q_Key of the destination'), reserved(32), ...destination],
    packed: destinationWords,
  }),
  segment('dcAv', {
    title: 'DC address vector',
    fields: [field('dc_key', 64, 'Access key of the DC target'), ...destination],
    packed: destinationWords,
  }),
  segment('avExtension', {
    title: 'Rest of a 48-byte address vector',
    fields: [
      reserved(32),
      field('rmac', 48, 'Destination MAC address (RoCE)'),
      field('tclass', 8, 'Traffic class', { key: 'trafficClass' }),
      field('hop_limit', 8, 'Hop limit', decimal),
      reserved(1),
      field('grh', 1, 'A GRH is sent (InfiniBand only)'),
      reserved(2),
      field('src_addr_index', 8, 'Index of the source GID', { key: 'gidIndex', ...decimal }),
      field('flow_label', 20, 'Flow label'),
      field('rgid', 128, 'Destination GID'),
    ],
    packed: { grh_gid_fl: ['reserved_at_96', 'flow_label'] },
  }),
  segment('eth', {
    title: 'Ethernet segment',
    fields: [
      ...ethernetOffloads,
      field('insert_vlan', 1, 'Clear when the header is inline', { implied: 0 }),
      field('insert_trailer', 1, 'The card appends a trailer'),
      reserved(4),
      field('inline_hdr_sz', 10, 'Bytes of the frame that follow inline', { key: 'headerSize', ...decimal }),
    ],
    payload: { key: 'header', lengthField: 'inline_hdr_sz', meaning: 'The start of the frame' },
  }),
  segment('ethVlan', {
    title: 'Ethernet segment that inserts a VLAN tag',
    fields: [
      ...ethernetOffloads,
      field('insert_vlan', 1, 'Set when the card inserts the tag', { implied: 1 }),
      reserved(15),
      field('vlan_tci', 16, 'The tag', { key: 'vlan' }),
    ],
  }),
  segment('mmo', {
    title: 'Memory-to-memory metadata',
    fields: [
      field('mmo_control', 32, 'Control bits 31:0; 0 for a copy', { key: 'control' }),
      field('local_key', 32, 'Key of the status buffer', { key: 'lkey' }),
      field('local_address', 64, 'Address of the 64-byte status buffer', { key: 'address' }),
    ],
  }),
  segment('wait', {
    title: 'Wait for a completion',
    fields: [
      reserved(64),
      field('max_index', 32, 'Index of the completion', { key: 'index', ...decimal }),
      field('cqn', 32, 'The completion queue'),
    ],
  }),
  segment('enable', {
    title: 'Enable a queue',
    fields: [
      reserved(64),
      field('max_index', 32, 'Counter up to which the queue may run', { key: 'index', ...decimal }),
      field('qpn', 32, 'The queue'),
    ],
  }),
  segment('waitValue', {
    title: 'Wait on memory or time',
    fields: [
      reserved(27),
      field('invert', 1, 'Wait for the opposite of the condition'),
      field('operation', 4, 'The condition', {
        key: 'condition',
        values: { always: 0, equal: 1, bigger: 2, smaller: 3, cyclicBigger: 4, cyclicSmaller: 5 },
      }),
      field('lkey', 32, 'Key of the watched word; 0 for time'),
      field('va', 64, 'Address of the watched word; its low three bits are 0 to retry, 1 to fail', { key: 'address' }),
      field('value', 64, 'Value to compare with'),
      field('mask', 64, 'Bits to compare'),
    ],
  }),
  segment('psv', {
    title: 'Protection signature value',
    fields: [
      field('psv_index', 32, 'The PSV object', { key: 'index' }),
      field('syndrome', 16, 'Syndrome to store'),
      field('status', 16, 'Status to store'),
      field('transient_signature', 64, 'Signature to start from'),
    ],
  }),
  segment('tm', {
    title: 'Tag matching',
    fields: [
      field('opcode', 4, 'The list operation', { key: 'operation', values: { nop: 0, append: 1, remove: 2 } }),
      reserved(4),
      field('flags', 8, 'Options', { bits: { signaled: 0x80, countValid: 0x40 } }),
      field('index', 16, 'Entry of the tag list', decimal),
      reserved(16),
      field('sw_cnt', 16, 'Unexpected messages that software has handled', { key: 'softwareCount', ...decimal }),
      reserved(64),
      field('append_tag', 64, 'The tag', { key: 'tag' }),
      field('append_mask', 64, 'Bits of the tag to match', { key: 'mask' }),
    ],
  }),
];

export const receiveSegments: readonly SegmentLayout[] = [
  segment('srqNext', {
    title: 'Link of a shared receive queue entry',
    fields: [
      reserved(16),
      field('next_wqe_index', 16, 'Index of the next entry in the list', { key: 'next', ...decimal }),
      field('signature', 8, 'Signature, when signatures are on'),
      reserved(88),
    ],
  }),
  segment('receiveSignature', {
    title: 'Signature of a receive entry',
    fields: [reserved(32), field('signature', 8, 'Covers the entry, the QP number and the counter'), reserved(88)],
  }),
  segment('terminator', {
    title: 'End of a short receive list',
    fields: [
      field('byte_count', 32, 'Zero', decimal),
      field('lkey', 32, 'The terminating key', { values: { terminate: 0x100 } }),
      field('addr', 64, 'Zero', { key: 'address' }),
    ],
  }),
];
