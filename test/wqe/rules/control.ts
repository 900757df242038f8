import { Opcode, type Transport, validate, validateRing, Wqe, wqe } from '../../../src/wqe/index.js';
import {
  buffer,
  dci,
  fetchAdd,
  lastOf,
  qpn,
  type RuleCase,
  read,
  remote,
  rule,
  send,
  setting,
  times,
  write,
  zeros,
} from './case.js';

const nop = wqe.nop({ qpn });
const signed = wqe.send({ qpn, signaled: true, data: [buffer], signature: true });
const signature = Number(signed.get('ctrl.signature'));
const sendOf = (pointers: number) => wqe.send({ qpn, signaled: true, data: times(pointers, buffer) });
const readOf = (pointers: number) => wqe.read({ qpn, remote, data: times(pointers, buffer) });
const onDci = wqe.send({ qpn, route: dci, data: [buffer] });
const oneBlockRing = Wqe.fromSegments([send, zeros(32)]).bytes;
const doorbell = (record: number[]) =>
  validateRing(oneBlockRing, { ring: { doorbellRecord: Uint8Array.from(record) } });

export const controlCases: RuleCase[] = [
  rule('ds-zero', 'ctrl.ds@7', 'loc_qp_op_err', setting(nop, 'ctrl.ds'), 0, 1),
  rule('buffer-shorter-than-ds', 'ctrl.ds@7', 'unknown', setting(send, 'ctrl.ds'), 3, 2),
  rule('buffer-shorter-than-ds', '@0', 'unknown', (length) => validate(nop.bytes.subarray(0, length)), 15, 16),
  rule('ds-too-small', 'ctrl.ds@7', 'loc_qp_op_err', setting(write, 'ctrl.ds', { staleBytes: true }), 1, 2),
  rule('ds-too-small', 'ctrl.ds@7', 'loc_qp_op_err', setting(fetchAdd, 'ctrl.ds'), 3, 4),
  rule('ds-too-small', 'ctrl.ds@7', 'loc_qp_op_err', setting(onDci, 'ctrl.ds', { staleBytes: true }), 3, 4),
  rule('unknown-opcode', 'ctrl.opcode@3', 'loc_qp_op_err', setting(send, 'ctrl.opcode'), 0x0c, Opcode.SEND_IMM),
  rule<Transport>(
    'opcode-not-on-transport',
    'ctrl.opcode@3',
    'loc_qp_op_err',
    (transport) => validate(read, { transport }),
    'uc',
    'rc',
  ),
  rule('qpn-mismatch', 'ctrl.qpn@4', 'loc_qp_op_err', setting(send, 'ctrl.qpn', { qpn }), qpn + 1, qpn),
  rule(
    'index-mismatch',
    'ctrl.wqe_index@1',
    'unknown',
    setting(send, 'ctrl.index', { ring: { producer: 0x1_0005 } }),
    4,
    5,
  ),
  rule(
    'wqe-exceeds-device',
    'ctrl.ds@7',
    'loc_qp_op_err',
    (count) => validate(sendOf(count), { device: { maxWqeBytes: 512 } }),
    32,
    31,
  ),
  rule('wqe-exceeds-device', 'ctrl.ds@7', 'loc_qp_op_err', (count) => validate(readOf(count)), 31, 30),
  rule('wqe-exceeds-queue', 'ctrl.ds@7', 'success', (count) => validate(sendOf(count), { maxWqeBytes: 64 }), 4, 3),
  rule('wqe-exceeds-queue', 'ctrl.ds@7', 'success', (count) => validate(sendOf(count), { maxSge: 2 }), 3, 2),
  rule(
    'wqe-exceeds-queue',
    'ctrl.ds@7',
    'success',
    (bytes) => validate(wqe.send({ qpn, inline: zeros(bytes) }), { maxInline: 60 }),
    61,
    60,
  ),
  rule(
    'ring-overrun',
    'ctrl.ds@7',
    'unknown',
    (count) =>
      validate(sendOf(count).with({ 'ctrl.index': 1 }), { ring: { blocks: 4, producer: 1, consumer: 0xfffe } }),
    4,
    3,
  ),
  rule('undefined-fence-mode', 'ctrl.fm@11', 'unknown', setting(send, 'ctrl.fm'), 5, 4),
  rule<Transport>(
    'undefined-fence-mode',
    'ctrl.fm@11',
    'unknown',
    (transport) => validate(send.with({ 'ctrl.fm': 3 }), { transport }),
    'uc',
    'rc',
  ),
  rule(
    'reserved-bits-set',
    'ctrl.reserved_at_56@7',
    'unknown',
    setting(send, 'ctrl.qpn_ds'),
    (qpn << 8) | 0x42,
    (qpn << 8) | 0x02,
  ),
  rule('reserved-bits-set', 'ctrl.fm_ce_se@11', 'unknown', setting(send, 'ctrl.fm_ce_se'), 0x18, 0x28),
  rule('reserved-bits-set', 'ctrl.fm_ce_se@11', 'unknown', setting(send, 'ctrl.fm_ce_se'), 0x09, 0x0a),
  rule('undefined-opmod', 'ctrl.opmod@0', 'unknown', setting(send, 'ctrl.opmod'), 1, 0),
  rule(
    'solicited-without-receive',
    'ctrl.se@11',
    'success',
    setting(write.with({ 'ctrl.se': 1 }), 'ctrl.opcode'),
    Opcode.RDMA_WRITE,
    Opcode.RDMA_WRITE_IMM,
  ),
  rule(
    'unused-immediate',
    'ctrl.imm@12',
    'success',
    (staleBytes) => validate(send.with({ 'ctrl.imm': 7 }), { staleBytes }),
    false,
    true,
  ),
  rule(
    'bad-signature',
    'ctrl.signature@8',
    'unknown',
    setting(signed, 'ctrl.signature', { signatures: true }),
    signature ^ 1,
    signature,
  ),
  rule('bad-stream-id', 'ctrl.dci_stream_channel_id@9', 'unknown', setting(send, 'ctrl.streamId'), 1, 0),
  rule(
    'bad-stream-id',
    'ctrl.dci_stream_channel_id@9',
    'unknown',
    setting(onDci, 'ctrl.streamId', { streams: 4 }),
    4,
    3,
  ),
  rule(
    'no-signaled-wqe',
    'ctrl.ce@11',
    'success',
    (last) => lastOf([nop, send, nop, nop, nop, last], { ring: { blocks: 4 } }),
    nop,
    send,
  ),
  rule(
    'bytes-beyond-ds',
    'ctrl.ds@7',
    'success',
    (last) => validate(Wqe.fromSegments([send, zeros(15), Uint8Array.of(last)], 'rc')),
    1,
    0,
  ),
  rule('doorbell-record', '@0', undefined, doorbell, [0, 0, 0, 1, 0, 0, 0, 0], [0, 0, 0, 1, 0, 0, 0, 1]),
  rule('doorbell-record', '@0', undefined, doorbell, [0, 0, 0, 0, 0, 0, 0, 2], [0, 0, 0, 0, 0, 1, 0, 1]),
];
