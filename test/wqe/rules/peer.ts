import { type Access, type KeyInfo, type Sge, validate, type Wqe, wqe } from '../../../src/wqe/index.js';
import {
  buffer,
  dci,
  fetchAdd,
  PEER_BASE,
  peerKey,
  qpn,
  type RuleCase,
  read,
  remote,
  rule,
  send,
  setting,
  ud,
  write,
} from './case.js';

const peer = { qpn: 0x77, pd: 2, keys: [peerKey] };
const withKey = (base: Wqe) => (changes: Partial<KeyInfo>) =>
  validate(base, { peer: { ...peer, keys: [{ ...peerKey, ...changes }] } });
const landing = { address: PEER_BASE, length: 64, lkey: remote.rkey };
const receiving = (base: Wqe) => (receive: Sge[] | null) => validate(base, { peer: { ...peer, receive } });
const datagram = wqe.send({ qpn, route: ud, data: [buffer] });
const onDci = wqe.send({ qpn, route: dci, data: [buffer] });
const onXrc = wqe.send({ qpn, route: { transport: 'xrc', srqn: 9 }, data: [buffer] });
const invalidate = wqe.send({ qpn, invalidateRkey: remote.rkey });
const writeImm = wqe.write({ qpn, remote, data: [buffer], imm: 1 });
const only = (...access: Access[]) => ({ access });

export const peerCases: RuleCase[] = [
  rule('bad-rkey', 'raddr.rkey@24', 'rem_access_err', setting(write, 'raddr.rkey', { peer }), 0x5679, 0x5678),
  rule(
    'bad-rkey',
    'raddr.rkey@24',
    'rem_access_err',
    (data) => validate(wqe.write({ qpn, remote: { ...remote, rkey: 1 }, data }), { peer }),
    [buffer],
    [],
  ),
  rule('bad-rkey', 'raddr.rkey@24', 'rem_access_err', withKey(write), { free: true }, {}),
  rule('bad-rkey', 'raddr.rkey@24', 'rem_access_err', withKey(write), { pd: 3 }, {}),
  rule('bad-rkey', 'raddr.rkey@24', 'rem_access_err', withKey(write), { qpn: 0x78 }, { qpn: 0x77 }),
  rule(
    'remote-out-of-bounds',
    'raddr.raddr@16',
    'rem_access_err',
    setting(read, 'raddr.address', { peer }),
    PEER_BASE - 1n,
    PEER_BASE,
  ),
  rule(
    'remote-out-of-bounds',
    'raddr.raddr@16',
    'rem_access_err',
    setting(write, 'data.byte_count', { peer }),
    4097,
    4096,
  ),
  rule(
    'remote-access-denied',
    'raddr.rkey@24',
    'rem_access_err',
    withKey(write),
    only('remoteRead', 'remoteAtomic'),
    only('remoteWrite'),
  ),
  rule(
    'remote-access-denied',
    'raddr.rkey@24',
    'rem_access_err',
    withKey(read),
    only('remoteWrite', 'remoteAtomic'),
    only('remoteRead'),
  ),
  rule(
    'remote-access-denied',
    'raddr.rkey@24',
    'rem_access_err',
    withKey(fetchAdd),
    only('remoteWrite', 'remoteRead'),
    only('remoteAtomic'),
  ),
  rule<Partial<KeyInfo>>(
    'bad-invalidate-key',
    'ctrl.imm@12',
    'unknown',
    withKey(invalidate),
    { kind: 'region' },
    { kind: 'window' },
  ),
  rule<Partial<KeyInfo>>(
    'bad-invalidate-key',
    'ctrl.imm@12',
    'unknown',
    withKey(invalidate),
    { kind: 'window', remoteInvalidate: false },
    { kind: 'window', remoteInvalidate: true },
  ),
  rule(
    'peer-operation-disabled',
    'ctrl.opcode@3',
    'unknown',
    (rights) => validate(read, { peer: rights }),
    only('remoteWrite'),
    only('remoteRead'),
  ),
  rule(
    'bad-receive-buffer',
    'ctrl.opcode@3',
    'rem_op_err',
    receiving(send),
    [{ ...landing, lkey: 1 }, landing],
    [landing, { ...landing, lkey: 1 }],
  ),
  rule(
    'receive-too-short',
    'data[0].byte_count@16',
    'rem_inv_req_err',
    receiving(send),
    [{ ...landing, length: 63 }],
    [{ ...landing, length: 63 }, landing],
  ),
  // A datagram also needs room for the GRH, and its sender never hears of the failure.
  rule(
    'receive-too-short',
    'data[0].byte_count@64',
    'success',
    receiving(datagram),
    [{ ...landing, length: 103 }],
    [{ ...landing, length: 104 }],
  ),
  rule('receiver-not-ready', 'ctrl.opcode@3', 'rnr_retry_exc_err', receiving(writeImm), null, []),
  rule(
    'peer-unreachable',
    'ctrl.opcode@3',
    'retry_exc_err',
    (reachable) => validate(write, { peer: { reachable } }),
    false,
    true,
  ),
  rule('peer-unreachable', 'dcAv.rlid@30', 'retry_exc_err', (lid) => validate(onDci, { peer: { lid } }), 4, 3),
  rule(
    'wrong-qkey',
    'av.qkey@16',
    'success',
    setting(datagram, 'av.qkey', { peer: { qkey: ud.qkey } }),
    0x1112,
    0x1111,
  ),
  rule(
    'wrong-dc-key',
    'dcAv.dc_key@16',
    'unknown',
    (dcKey) => validate(onDci, { peer: { dcKey } }),
    0x1_0000_feedn,
    0xfeedn,
  ),
  rule('wrong-destination', 'dcAv.dqp_dct@25', 'unknown', setting(onDci, 'dcAv.dqp_dct', { peer }), 0x78, 0x77),
  rule('wrong-destination', 'xrc.xrc_srqn@17', 'unknown', (srqn) => validate(onXrc, { peer: { srqn } }), 8, 9),
];
