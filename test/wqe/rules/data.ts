import { type Access, decodeReceive, type KeyInfo, validate, wqe } from '../../../src/wqe/index.js';
import {
  BASE,
  buffer,
  fetchAdd,
  localKey,
  PEER_BASE,
  qpn,
  type RuleCase,
  read,
  remote,
  result,
  rule,
  send,
  setting,
  ud,
  write,
  zeros,
} from './case.js';

const keys = [localKey];
const withKey = (changes: Partial<KeyInfo>) => validate(send, { qpn, pd: 1, keys: [{ ...localKey, ...changes }] });
const inlineSend = wqe.send({ qpn, inline: zeros(12) });
const masked = wqe.maskedFetchAdd({ qpn, remote, size: 4, add: 1, result: { ...result, length: 4 } });
const compact = (isCompact: boolean) =>
  wqe.send({ qpn, route: { ...ud, av: { dlid: 3, compact: isCompact } }, data: [buffer] });
const frame = (header: number) => wqe.send({ qpn, route: { transport: 'eth', header: zeros(header) } });
const tso = wqe.tso({ qpn, route: { transport: 'eth', header: zeros(14) }, mss: 1448, data: [buffer] });
const twoResults = wqe.opaque({
  qpn,
  opcode: fetchAdd.opcode,
  body: Uint8Array.of(...fetchAdd.bytes.subarray(16), ...fetchAdd.bytes.subarray(48)),
});

function receiveWith(offset: number, value: number) {
  const entry = wqe.receive({ data: [buffer], stride: 64 });
  entry[offset] = value;
  return decodeReceive(entry, { keys });
}

export const dataCases: RuleCase[] = [
  rule('zero-byte-count', 'data[0].byte_count@16', 'unknown', setting(send, 'data.byte_count'), 0, 1),
  rule('inline-past-ds', 'inline[0].byte_count@18', 'unknown', setting(inlineSend, 'inline.byte_count'), 13, 12),
  rule(
    'inline-length-bits',
    'inline[0].reserved_at_1@16',
    'unknown',
    setting(inlineSend, 'inline.reserved_at_1'),
    1,
    0,
  ),
  rule(
    'inline-not-allowed',
    'inline[0].inline@32',
    'loc_qp_op_err',
    (base) => validate(base.with({ 'data.inline': 1, 'data.byte_count': 12 })),
    read,
    write,
  ),
  rule('inline-not-allowed', 'inline[0].inline@48', 'loc_qp_op_err', setting(fetchAdd, 'data.inline'), 1, 0),
  rule('inline-not-allowed', 'data[0].inline@0', undefined, (value) => receiveWith(0, value), 0x80, 0),
  rule('bad-lkey', 'data[0].lkey@20', 'loc_prot_err', setting(send, 'data.lkey', { keys }), 0x1235, 0x1234),
  rule('bad-lkey', 'data[0].lkey@20', 'loc_prot_err', withKey, { free: true }, { free: false }),
  rule('bad-lkey', 'data[0].lkey@20', 'loc_prot_err', withKey, { pd: 2 }, { pd: undefined }),
  rule('bad-lkey', 'data[0].lkey@20', 'loc_prot_err', withKey, { qpn: qpn + 1 }, { qpn }),
  rule('bad-lkey', 'data[0].lkey@4', undefined, (value) => receiveWith(7, value), 0x35, 0x34),
  rule('local-out-of-bounds', 'data[0].addr@24', 'loc_prot_err', setting(send, 'data.addr', { keys }), BASE - 1n, BASE),
  rule(
    'local-out-of-bounds',
    'data[0].byte_count@16',
    'loc_prot_err',
    setting(send, 'data.addr', { keys }),
    BASE + 4033n,
    BASE + 4032n,
  ),
  // The sum of this address and the length wraps round to lie inside the key.
  rule(
    'local-out-of-bounds',
    'data[0].addr@24',
    'loc_prot_err',
    setting(send, 'data.addr', { keys: [{ ...localKey, address: 0 }] }),
    2n ** 64n - 1n,
    0n,
  ),
  rule<Access[]>(
    'local-not-writable',
    'data[0].lkey@36',
    'loc_prot_err',
    (access) => validate(read, { keys: [{ ...localKey, access }] }),
    [],
    ['localWrite'],
  ),
  rule(
    'message-too-long',
    'data[0].byte_count@16',
    'loc_len_err',
    setting(send, 'data.byte_count', { device: 'connectx-6' }),
    2 ** 30 + 1,
    2 ** 30,
  ),
  rule(
    'message-too-long',
    'data[0].byte_count@64',
    'loc_len_err',
    setting(compact(false), 'data.byte_count', { mtu: 1024 }),
    1025,
    1024,
  ),
  rule(
    'address-byte-order',
    'data[0].addr@24',
    'unknown',
    setting(send, 'data.addr'),
    0x40_00_34_12_00_7f_00_00n,
    0xffff_8880_1234_0000n,
  ),
  rule(
    'pointer-read-as-inline',
    'inline[0].inline@16',
    'success',
    (count) => validate(send.with({ 'data.inline': 1, 'data.byte_count': count })),
    0,
    12,
  ),
  rule(
    'atomic-misaligned',
    'raddr.raddr@16',
    'rem_inv_req_err',
    setting(fetchAdd, 'raddr.address'),
    PEER_BASE + 4n,
    PEER_BASE + 8n,
  ),
  rule(
    'atomic-misaligned',
    'raddr.raddr@16',
    'rem_inv_req_err',
    setting(masked, 'raddr.address'),
    PEER_BASE + 2n,
    PEER_BASE + 4n,
  ),
  rule('atomic-result', 'data[0].byte_count@48', 'unknown', setting(fetchAdd, 'data.byte_count'), 9, 8),
  rule('atomic-result', 'data[0].byte_count@48', 'unknown', setting(masked, 'data.byte_count'), 8, 4),
  rule('atomic-result', 'ctrl.ds@7', 'unknown', (atomic) => validate(atomic), twoResults, fetchAdd),
  rule('masked-atomic-opmod', 'ctrl.opmod@0', 'unknown', setting(masked, 'ctrl.opmod'), 0, 8),
  rule(
    'masked-atomic-size',
    'ctrl.opmod@0',
    'unknown',
    (atomicSizes) => validate(masked, { device: { atomicSizes } }),
    [8],
    [4, 8],
  ),
  rule(
    'av-without-mac',
    'avExtension.rmac@36',
    'unknown',
    (dmac) => {
      const av = { dmac, grh: { dgid: 'fe800000000000000200000000010002' } };
      return validate(wqe.send({ qpn, route: { ...ud, av }, data: [buffer] }), { linkLayer: 'roce' });
    },
    '000000000000',
    '000000000001',
  ),
  rule(
    'compact-av-unsupported',
    'av.ext@24',
    'unknown',
    (isCompact) => validate(compact(isCompact), { linkLayer: 'roce' }),
    true,
    false,
  ),
  rule(
    'compact-av-unsupported',
    'av.ext@24',
    'unknown',
    (compactAv) => validate(compact(true), { device: { compactAv } }),
    false,
    true,
  ),
  rule(
    'inline-header-too-short',
    'eth.inline_hdr_sz@28',
    'loc_len_err',
    (header) => validate(frame(header), { device: 'connectx-4-lx' }),
    17,
    18,
  ),
  rule('inline-header-past-ds', 'eth.inline_hdr_sz@28', 'unknown', setting(frame(18), 'eth.inline_hdr_sz'), 19, 18),
  rule('bad-tso', 'eth.mss@22', 'unknown', setting(tso, 'eth.mss'), 0, 1),
  rule('bad-tso', 'eth.inline_hdr_sz@28', 'unknown', setting(tso, 'eth.inline_hdr_sz'), 13, 14),
  rule('mss-on-send', 'eth.mss@22', 'unknown', setting(frame(18), 'eth.mss'), 1, 0),
  rule('receive-unterminated', 'data[1].lkey@20', undefined, (value) => receiveWith(22, value), 0, 1),
  rule(
    'receive-unterminated',
    'data[2].lkey@36',
    undefined,
    (count) => decodeReceive(wqe.receive({ data: [buffer, buffer, buffer] }).subarray(0, 16 * count)),
    3,
    4,
  ),
];
