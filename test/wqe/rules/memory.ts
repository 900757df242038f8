import { decodeCqe, encodeEntry, type KeyInfo, segment, validate, Wqe, wqe } from '../../../src/wqe/index.js';
import {
  BASE,
  bind,
  buffer,
  copy,
  dci,
  fetchAdd,
  lastOf,
  localKey,
  PEER_BASE,
  qpn,
  type RuleCase,
  read,
  remote,
  rule,
  send,
  setting,
  times,
  windowKey,
  write,
  zeros,
} from './case.js';

const keys = [localKey, windowKey];
const onWindow = (base: Wqe) => (changes: Partial<KeyInfo>) =>
  validate(base, { qpn, pd: 1, keys: [localKey, { ...windowKey, ...changes }] });
const listOf = (count: number) => wqe.keyList({ qpn, key: windowKey.key, access: [], entries: times(count, buffer) });
const invalidate = wqe.localInvalidate({ qpn, key: windowKey.key });
const interleaved = wqe.keyInterleaved({
  qpn,
  key: windowKey.key,
  access: [],
  repeat: 1,
  entries: [{ ...buffer, skip: 64 }],
});
const byPointer = Wqe.fromSegments(
  [bind.bytes.subarray(0, 128), segment('listPointer', { mkey: buffer.lkey })],
  'rc',
).with({ 'ctrl.ds': 9, 'umr.flags': 0 });
const farSend = send.with({ 'data.addr': BASE + 512n });
const farWrite = write.with({ 'data.addr': BASE + 512n });
const writeAfterDcRead = (dctn: number) =>
  lastOf([
    wqe.read({ qpn, route: dci, remote, data: [buffer] }),
    wqe.write({ qpn, route: { ...dci, dctn }, remote, inline: zeros(8) }),
  ]);
const useWindow = send.with({ 'data.lkey': 0xab01 });
const useCopy = (address: bigint, fence: number) =>
  lastOf([copy, send.with({ 'data.addr': address, 'ctrl.fm': fence })]);
const copyTo = (changes: Partial<KeyInfo>) =>
  validate(copy.with({ 'data[1].lkey': 0x9900 }), {
    pd: 1,
    keys: [localKey, { ...localKey, key: 0x9900, ...changes }],
  });
const cqe = (fields: object) => encodeEntry({ kind: 'cqe', opcode: 0, qpn, ...fields });
const decoded = (fields: object) => decodeCqe(cqe(fields));

export const memoryCases: RuleCase[] = [
  rule('umr-translation-unaligned', 'umr.klm_octowords@20', 'loc_qp_op_err', setting(bind, 'umr.klm_octowords'), 2, 4),
  rule('umr-exceeds-key', 'umr.klm_octowords@20', 'mw_bind_err', (count) => validate(listOf(count), { keys }), 5, 4),
  rule('umr-key-state', 'ctrl.imm@12', 'mw_bind_err', setting(bind, 'ctrl.imm', { keys }), 0xac00, 0xab00),
  rule<Partial<KeyInfo>>(
    'umr-key-state',
    'ctrl.imm@12',
    'mw_bind_err',
    onWindow(invalidate),
    { kind: 'region' },
    { kind: 'indirect' },
  ),
  rule('umr-key-state', 'umr.flags@16', 'mw_bind_err', onWindow(bind), { free: false }, { free: true }),
  rule(
    'umr-key-state',
    'umr.flags@16',
    'mw_bind_err',
    onWindow(bind.with({ 'umr.flags': 0xd0 })),
    { free: true },
    { free: false },
  ),
  rule('umr-key-state', 'umr.flags@16', 'mw_bind_err', onWindow(invalidate), { qpn: qpn + 1 }, { qpn }),
  rule('umr-stale-key', 'ctrl.imm@12', 'unknown', onWindow(bind), { key: 0xab07 }, { key: 0xab00 }),
  rule('umr-entry-unusable', 'klm[0].mkey@132', 'unknown', setting(bind, 'klm.byte_count', { keys }), 4097, 4096),
  rule(
    'umr-entry-unusable',
    'repeatEntry[0].memkey@148',
    'unknown',
    setting(interleaved, 'repeat.repeat_count', { keys }),
    33,
    32,
  ),
  rule('umr-repeat-count', 'repeat.num_ent@142', 'unknown', setting(interleaved, 'repeat.num_ent'), 4, 1),
  rule('umr-repeat-count', 'repeat.num_ent@142', 'unknown', setting(interleaved, 'repeat.num_ent'), 0, 1),
  rule('umr-list-past-ds', 'umr.klm_octowords@20', 'loc_qp_op_err', setting(bind, 'ctrl.ds'), 11, 12),
  rule('umr-list-past-ds', 'umr.klm_octowords@20', 'loc_qp_op_err', setting(listOf(1), 'umr.bsf_octowords'), 4, 0),
  rule(
    'umr-pointer-misaligned',
    'listPointer.address@136',
    'unknown',
    setting(byPointer, 'listPointer.address'),
    BASE + 1024n,
    BASE + 2048n,
  ),
  rule(
    'missing-umr-fence',
    'ctrl.fm@11',
    'unknown',
    (fence) => lastOf([bind, useWindow.with({ 'ctrl.fm': fence })], { keys }),
    0,
    1,
  ),
  rule(
    'missing-umr-fence',
    'ctrl.fm@11',
    'unknown',
    (fence) => lastOf([bind, send.with({ 'ctrl.fm': fence }), useWindow]),
    0,
    1,
  ),
  rule<Partial<KeyInfo>>('memcpy-destination', 'data[1].lkey@52', 'loc_prot_err', copyTo, { access: [] }, {}),
  rule('memcpy-destination', 'data[1].lkey@52', 'loc_prot_err', copyTo, { pd: 2 }, {}),
  rule(
    'memcpy-too-long',
    'data[0].byte_count@32',
    'unknown',
    (maxMemcpyBytes) => validate(copy, { device: { maxMemcpyBytes } }),
    63,
    64,
  ),
  rule('memcpy-lengths-differ', 'data[1].byte_count@48', 'unknown', setting(copy, 'data[1].byte_count'), 65, 64),
  rule('missing-read-fence', 'ctrl.fm@11', 'success', (fm) => lastOf([read, send.with({ 'ctrl.fm': fm })]), 1, 2),
  rule(
    'missing-read-fence',
    'ctrl.fm@11',
    'success',
    (at) => lastOf([fetchAdd, send.with({ 'data.addr': at })]),
    BASE + 7n,
    BASE + 8n,
  ),
  rule(
    'missing-read-fence',
    'ctrl.fm@11',
    'success',
    (fm) => lastOf([read, farSend.with({ 'ctrl.fm': fm }), copy]),
    0,
    4,
  ),
  rule('write-passes-read', 'ctrl.fm@11', 'success', (fm) => lastOf([read, farWrite.with({ 'ctrl.fm': fm })]), 1, 4),
  rule(
    'write-passes-read',
    'ctrl.fm@11',
    'success',
    (at) => lastOf([read, fetchAdd.with({ 'raddr.raddr': at })]),
    PEER_BASE + 56n,
    PEER_BASE + 64n,
  ),
  rule('write-passes-read', 'ctrl.fm@11', 'success', (first) => lastOf([first, fetchAdd]), read, fetchAdd),
  rule('write-passes-read', 'ctrl.fm@11', 'success', writeAfterDcRead, dci.dctn as number, dci.dctn + 1),
  rule('missing-memcpy-fence', 'ctrl.fm@11', 'success', (fence) => useCopy(BASE + 1024n, fence), 0, 4),
  rule('missing-memcpy-fence', 'ctrl.fm@11', 'success', (address) => useCopy(address, 0), BASE + 961n, BASE + 960n),
  rule('missing-memcpy-fence', 'ctrl.fm@11', 'success', (address) => useCopy(address, 0), BASE + 1087n, BASE + 1088n),
];

export const cqeCases: RuleCase[] = [
  rule<object>(
    'completion-error',
    'errorCqe.syndrome@55',
    undefined,
    decoded,
    { opcode: 13, syndrome: 2 },
    { opcode: 0 },
  ),
  rule<object>('completion-error', 'cqe.opcode@63', undefined, decoded, { opcode: 12 }, { opcode: 2 }),
  rule<object>(
    'completion-flushed',
    'errorCqe.syndrome@55',
    undefined,
    decoded,
    { opcode: 14, syndrome: 5 },
    { opcode: 2 },
  ),
  rule('cqe-all-zero', 'cqe.op_own@63', undefined, decoded, { qpn: 0 }, { qpn: 1 }),
  rule('cqe-not-valid', 'cqe.opcode@63', undefined, decoded, { opcode: 15 }, { opcode: 4 }),
  rule('cqe-not-valid', 'cqe.opcode@63', undefined, decoded, { opcode: 7 }, { opcode: 6 }),
  rule('cqe-not-valid', 'cqe.owner@63', undefined, (index) => decodeCqe(cqe({}), { index, entries: 16 }), 16, 15),
  rule('cqe-size', '@0', undefined, (padding) => decodeCqe(Uint8Array.of(...zeros(padding), ...cqe({}))), 16, 64),
];
