// Failures in the words of programs that have no format of their own, and the kinds that come only with `all`.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { explain, parseDump } from '../../src/dump/index.js';
import { PREFIXES } from './logs.js';

const ORDINARY = 'step 12 loss 0.5\n'.repeat(12);

/** The line is far enough into the log that only its stems can bring the reader to it. */
function entriesOf(text: string) {
  const problems: unknown[] = [];
  const entries = parseDump(`${ORDINARY}${text}\n${ORDINARY}`, { all: true, onProblem: (each) => problems.push(each) });
  expect(problems).toEqual([]);
  return entries;
}

// From verbs.h and enum_strs.c in rdma-core, and verbs.c in Linux: the number, the name, their words, and the syndrome.
const STATUSES: [number, string, string, string, number?][] = [
  [1, 'LOC_LEN_ERR', 'local length error', 'local length error', 0x01],
  [2, 'LOC_QP_OP_ERR', 'local QP operation error', 'local QP operation error', 0x02],
  [3, 'LOC_EEC_OP_ERR', 'local EE context operation error', 'local EE context operation error'],
  [4, 'LOC_PROT_ERR', 'local protection error', 'local protection error', 0x04],
  [5, 'WR_FLUSH_ERR', 'Work Request Flushed Error', 'WR flushed', 0x05],
  [6, 'MW_BIND_ERR', 'memory management operation error', 'memory bind operation error', 0x06],
  [7, 'BAD_RESP_ERR', 'bad response error', 'bad response error', 0x10],
  [8, 'LOC_ACCESS_ERR', 'local access error', 'local access error', 0x11],
  [9, 'REM_INV_REQ_ERR', 'remote invalid request error', 'invalid request error', 0x12],
  [10, 'REM_ACCESS_ERR', 'remote access error', 'remote access error', 0x13],
  [11, 'REM_OP_ERR', 'remote operation error', 'remote operation error', 0x14],
  [12, 'RETRY_EXC_ERR', 'transport retry counter exceeded', 'transport retry counter exceeded', 0x15],
  [13, 'RNR_RETRY_EXC_ERR', 'RNR retry counter exceeded', 'RNR retry counter exceeded', 0x16],
  [14, 'LOC_RDD_VIOL_ERR', 'local RDD violation error', 'local RDD violation error'],
  [15, 'REM_INV_RD_REQ_ERR', 'remote invalid RD request', 'remote invalid RD request'],
  [16, 'REM_ABORT_ERR', 'aborted error', 'operation aborted', 0x22],
  [17, 'INV_EECN_ERR', 'invalid EE context number', 'invalid EE context number'],
  [18, 'INV_EEC_STATE_ERR', 'invalid EE context state', 'invalid EE context state'],
  [19, 'FATAL_ERR', 'fatal error', 'fatal error'],
  [20, 'RESP_TIMEOUT_ERR', 'response timeout error', 'response timeout error'],
  [21, 'GENERAL_ERR', 'general error', 'general error'],
  [22, 'TM_ERR', 'TM error', 'TM error'],
  [23, 'TM_RNDV_INCOMPLETE', 'TM software rendezvous', 'TM software rendezvous'],
];

const EVENTS: [string, string, string?][] = [
  ['CQ_ERR', 'CQ error'],
  ['QP_FATAL', 'local work queue catastrophic error', 'QP fatal error'],
  ['QP_REQ_ERR', 'invalid request local work queue error', 'QP request error'],
  ['QP_ACCESS_ERR', 'local access violation work queue error', 'QP access error'],
  ['COMM_EST', 'communication established'],
  ['SQ_DRAINED', 'send queue drained'],
  ['PATH_MIG', 'path migrated', 'path migration successful'],
  ['PATH_MIG_ERR', 'path migration request error', 'path migration error'],
  ['DEVICE_FATAL', 'local catastrophic error', 'device fatal error'],
  ['PORT_ACTIVE', 'port active'],
  ['PORT_ERR', 'port error'],
  ['LID_CHANGE', 'LID change'],
  ['PKEY_CHANGE', 'P_Key change', 'P_key change'],
  ['SM_CHANGE', 'SM change'],
  ['SRQ_ERR', 'SRQ catastrophic error', 'SRQ error'],
  ['SRQ_LIMIT_REACHED', 'SRQ limit reached'],
  ['QP_LAST_WQE_REACHED', 'last WQE reached'],
  ['CLIENT_REREGISTER', 'client reregistration', 'client reregister'],
  ['GID_CHANGE', 'GID table change', 'GID changed'],
  ['WQ_FATAL', 'WQ fatal'],
];

const prefix = fc.constantFrom(
  ...Object.values(PREFIXES).map((make) => make(1)),
  'E0128 10:16:59.104586 27322 engine.cpp:294] ',
  '[2026-01-05 10:11:12.345] [error] [rank 3] ',
);
const hex = (value: number) => `0x${value.toString(16)}`;

test('every status comes back from lines of many shapes, with the details beside it', () => {
  const lead = fc.constantFrom('work completion failed: status ', 'bad wc status=', 'RDMA write: completion status: ');
  const joint = fc.constantFrom(' ', ', ', '; ');
  const sign = fc.constantFrom('=', ': ', ' ');
  const shape = fc.record({
    prefix,
    lead,
    joint,
    sign,
    spelling: fc.nat(6),
    vendor: fc.integer({ min: 1, max: 255 }),
    vendorName: fc.constantFrom('vendor_err', 'vendor error', 'vendorErr', 'vendor syndrome'),
    qpn: fc.integer({ min: 2, max: 0xffffff }),
    qpName: fc.constantFrom('qp_num', 'qpn', 'QP'),
    isHex: fc.boolean(),
    order: fc.shuffledSubarray([0, 1, 2, 3], { minLength: 4 }),
  });
  for (const [code, name, words, kernelWords, syndrome] of STATUSES) {
    const spellings = [words, `${kernelWords} (${code})`, `${code} (${words})`, `IBV_WC_${name}`, `IB_WC_${name}`];
    const property = fc.property(shape, ({ sign, vendor, qpn, ...rest }) => {
      const details = [
        `${rest.vendorName}${sign}${hex(vendor)}`,
        `${rest.qpName}${sign}${rest.isHex ? hex(qpn) : qpn}`,
        `device${sign}mlx5_3`,
        `peer${sign}192.0.2.7`,
      ];
      const status = [...spellings, `${code}`, hex(code)][rest.spelling];
      const line = rest.prefix + rest.lead + [status, ...rest.order.map((at) => details[at])].join(rest.joint);
      const entries = entriesOf(line);
      expect(entries, line).toMatchObject([
        {
          kind: 'cqe',
          status: name.toLowerCase(),
          vendorSyndrome: vendor,
          qpn,
          origin: { device: 'mlx5_3', peer: '192.0.2.7' },
        },
      ]);
      expect(entries[0].syndrome).toBe(syndrome);
    });
    fc.assert(property, { seed: code, numRuns: 25 });
  }
});

// From mlx5dv.h.
test.each(
  Object.entries({
    LOCAL_LENGTH_ERR: 0x01,
    LOCAL_QP_OP_ERR: 0x02,
    LOCAL_PROT_ERR: 0x04,
    WR_FLUSH_ERR: 0x05,
    MW_BIND_ERR: 0x06,
    BAD_RESP_ERR: 0x10,
    LOCAL_ACCESS_ERR: 0x11,
    REMOTE_INVAL_REQ_ERR: 0x12,
    REMOTE_ACCESS_ERR: 0x13,
    REMOTE_OP_ERR: 0x14,
    TRANSPORT_RETRY_EXC_ERR: 0x15,
    RNR_RETRY_EXC_ERR: 0x16,
    REMOTE_ABORTED_ERR: 0x22,
  }),
)('the syndrome %s is known by its name', (name, syndrome) => {
  for (const line of [`poll failed: MLX5_CQE_SYNDROME_${name}`, `error CQE: ${name}`]) {
    expect(entriesOf(line), line).toMatchObject([{ kind: 'cqe', syndrome }]);
  }
});

test('every event comes back from lines of many shapes, and only with `all`', () => {
  const lead = fc.constantFrom('got async event: ', 'mlx5_1: asynchronous event ', 'RDMA event ', 'QP event: ');
  const tail = fc.constantFrom('', ' on mlx5_1', ', closing', '.');
  for (const [code, [name, words, kernelWords = words]] of EVENTS.entries()) {
    const spelling = fc.constantFrom(words, `${kernelWords} (${code})`, `IBV_EVENT_${name}`, `IB_EVENT_${name}`);
    const property = fc.property(prefix, lead, spelling, tail, (...parts) => {
      const line = parts.join('');
      expect(entriesOf(line), line).toMatchObject([{ kind: 'event', event: name.toLowerCase() }]);
      expect(parseDump(line)).toEqual([]);
    });
    fc.assert(property, { seed: code, numRuns: 15 });
  }
});

const UCX = '[node17:4711 :0:4711] ';
const NCCL = 'gpu03:8812:8890 [2] misc/ibvwrap.cc:262 NCCL WARN ';
const GLOG = 'E0605 10:48:27.885119 10136 ';
const CORE = 'mlx5_core 0000:5e:00.0: mlx5_cmd_out_err:829:(pid 4711): ';
const EFA_ENDS = 'My EFA addr: fi_addr_efa://[fe80::1]:0:1 Peer EFA addr: fi_addr_efa://[fe80::2]:0:2';
const cqe = (syndrome: number, more = {}) => ({ kind: 'cqe', syndrome, ...more });
const event = (name: string, more = {}) => ({ kind: 'event', event: name, ...more });
const command = (name: string, more = {}) => ({ kind: 'command', command: name, ...more });
const efa = (status: string, vendorError: number) => ({ kind: 'efa-cqe', status, vendorError });

// biome-ignore format: a line for each message
test.each<[string, object]>([
  [`${GLOG}worker_pool.cpp:294] Worker: Process failed for slice (opcode: 1, length: 4096, local_nic: mlx5_2, peer_nic: 192.0.2.9:12001@mlx5_6, retry_cnt: 0): remote access error`, cqe(0x13, { origin: { program: 'Mooncake', device: 'mlx5_2', peer: '192.0.2.9' } })],
  ['[gloo/transport/ibverbs/pair.cc:681] wc->status == IBV_WC_SUCCESS. 4 vs 0. Memory region recv for slot 2: local protection error', cqe(4)],
  ['rdma.c:2633:nvmf_rdma_poller_poll: *WARNING*: CQ error on CQ 0x6130, Request 0x1398 (12): transport retry counter exceeded', cqe(0x15, { origin: { program: 'SPDK' } })],
  ['nvme nvme2: MEMREG for CQE 0xffff88 failed with status memory management operation error (6)', cqe(6)],
  ["terminate called after throwing an instance of 'std::runtime_error'  what():  transport retry counter exceeded", cqe(0x15)],
  ['iser: iser_handle_wc: wr id 7 status 4 vend_err 52', cqe(4, { vendorSyndrome: 0x52 })],
  ['svcrdma: write ctx: remote access error (10/0x88)', cqe(0x13, { vendorSyndrome: 0x88 })],
  ['scsi host4: ib_srp: failed send status 12', cqe(0x15)],
  ['LNetError: 9:0:(o2iblnd_cb.c:1055:kiblnd_tx_complete()) Tx -> 192.0.2.4@o2ib cookie 0x1a sending 1 waiting 0: failed 12', cqe(0x15, { origin: { peer: '192.0.2.4' } })],
  ['ibrc.cpp:1043: non-zero status: 4 ibv_poll_cq failed, status: 4', cqe(4)],
  ['libfabric:ofi_rxm:cq:rxm_handle_comp_error():819<warn> fi_cq_readerr: err: 5, prov_err: remote access error (10)', cqe(0x13)],
  ['10:00:00.123 RDMAStack handle_tx_event send returned error for buffer(9) status(12:RETRY_EXC_ERR)', cqe(0x15)],
  ['WorkCompletion { wr_id: 1, status: RemoteAccessError, vendor_err: 136, qp_num: 77 }', cqe(0x13, { vendorSyndrome: 0x88, qpn: 77 })],
  ['{"level":"error","msg":"wc failed","status":"IBV_WC_RETRY_EXC_ERR","vendor_err":129}', cqe(0x15, { vendorSyndrome: 0x81 })],
  ['@ 7> snd status=4 opcode=1 dst_node=9 dst_qp=0', cqe(4, { origin: { program: 'GASNet', rank: 7, peer: 'rank 9' } })],
  ['@ 7> snd status=TIMEOUT opcode=0 dst_node=9 dst_qp=1', cqe(0x15)],
  ['@ 0> rcv comp->status=1', cqe(1, { explanation: { side: 'receive' } })],
  ['rc_rdma_write_bw failed: Retries exceeded', cqe(0x15, { origin: { program: 'qperf' } })],
  ['ver_rc_fetch_add failed: Remote access failure', cqe(0x13)],
  ['ib_srpt RDMA_READ for ioctx 0x00000000a1b2c3d4 failed with status 10', cqe(0x13)],
  ['ib_srpt receiving failed for ioctx 00000000a1b2c3d4 with status 1', cqe(1, { explanation: { side: 'receive' } })],
  ['CQ ERROR: LOCAL_PROT_ERR (0x4)', cqe(4)],
  ['Completion with status 0xc was found', cqe(0x15)],
  ['error CQE on QP 0x123: syndrome 0x13 vendor_err_synd 0x88 hw_err_synd 0x1', cqe(0x13, { vendorSyndrome: 0x88, hardwareSyndrome: 1, qpn: 0x123 })],
  ['Bad wc status 12\n  vendor_err: 0x81\n  qp_num: 77', cqe(0x15, { vendorSyndrome: 0x81, qpn: 77 })],
  ['Msg from 5: wc.status=12, wc.wr_id=0x2b\nGot completion with error 12, vendor code=0x81, dest rank=5', cqe(0x15, { vendorSyndrome: 0x81 })],
  ['RDMA write to the store failed with status transport retry\ncounter exceeded (12)', cqe(0x15)],
  ['gpu03:1:2 [0] NCCL WARN NET/IB: Got CQE with error (devIndex=0, comm=0x7f (send), wr_id=3, qp_num=99)\ngpu03:1:2 [0] NCCL WARN NET/IB: Got completion from peer 192.0.2.7<1> with status=IBV_WC_REM_OP_ERR(11) opcode=IBV_WC_SEND(0) vendor_err=137', cqe(0x14, { qpn: 99, opcode: 13 })],
  ['ibdevx.cpp:968: non-zero status: 7 Got ibdevx completion with error. hws: 2 ves: 51, syn: 4', cqe(4, { vendorSyndrome: 0x51, hardwareSyndrome: 2 })],
  ['mlx5_0/1: QP 137 error: unrecognized status (0x41 0x0 0x0)', { kind: 'cqe', vendorSyndrome: 0x41, qpn: 137 }],
  // The kernel words syndrome 0x13 as verbs status 19.
  ['mlx5_0/1: QP 4242 error: fatal error (0x88 0x0 0x0)', cqe(0x13, { qpn: 4242 })],

  ['mlx5_core 0000:5e:00.0: cq_err_event_notifier:517:(pid 9): CQ error on CQN 0x4c1, syndrome 0x1', event('cq_err', { cqn: 0x4c1, explanation: { meaning: expect.stringContaining('overran') } })],
  [`${UCX}ib_device.c:380 UCX ERROR IB Async event on mlx5_0: local work queue catastrophic error on QPN 0x1234`, event('qp_fatal', { qpn: 0x1234 })],
  ['LNetError: 9:0:(o2iblnd_cb.c:3700:kiblnd_qp_event()) 192.0.2.4@o2ib: Async QP event type 3', event('qp_access_err')],
  [`${UCX}ib_device.c:171 UCX ERROR IB Async event on mlx5_2: DCT access error on DCTN 0x2a8`, event('qp_access_err', { qpn: 0x2a8, origin: { device: 'mlx5_2' } })],
  [`${UCX}ib_device.c:171 UCX ERROR IB Async event on mlx5_2: DCT key violation on DCTN 0x2a8`, event('qp_access_err', { origin: { notes: [expect.stringContaining('DC access key')] } })],
  ['[0] Abort: Got FATAL event 2', event('qp_req_err', { origin: { program: 'MVAPICH' } })],

  [`${CORE}CREATE_CQ(0x400) op_mod(0x0) failed, status limits exceeded(0x8), syndrome (0x31c0de), err(-12)`, command('CREATE_CQ', { status: 8, syndrome: 0x31c0de, explanation: { status: 'CREATE_CQ failed: limits exceeded', causes: [] } })],
  [`${CORE}DESTROY_MKEY(0x202) timeout. Will cause a leak of a command resource`, command('DESTROY_MKEY', { errno: 110 })],
  [`${UCX}ib_mlx5_dv.c:430 UCX ERROR mlx5dv_devx_obj_create(QP) failed on mlx5_0, syndrome 0x2c0de4: Remote I/O error`, command('CREATE_QP', { syndrome: 0x2c0de4 })],
  [`${UCX}ib_mlx5_dv.c:238 UCX ERROR mlx5dv_devx_obj_modify(503) failed, syndrome 5c0de1: Remote I/O error`, command('INIT2RTR_QP', { syndrome: 0x5c0de1 })],
  ['ibgda.cpp:1393: non-zero status: 121 Error in mlx5dv_devx_obj_modify for RTR2RTS_QP with syndrome 123456', command('RTR2RTS_QP', { syndrome: 0x123456, errno: 121 })],
  ['engine: DevX create qp failed errno=121 status=0x3 syndrome=0x1c0de1', command('CREATE_QP', { status: 3, syndrome: 0x1c0de1 })],
  ['infiniband efa_0: Failed to process command ALLOC_PD (opcode 14) comp_status 1 err -12', command('ALLOC_PD', { errno: 12 })],
  [`${NCCL}Call to ibv_modify_qp failed with 110 Connection timed out, on dev mlx5_1:1, remote GID ::ffff:192.0.2.12`, command('ibv_modify_qp', { status: 110, origin: { peer: '192.0.2.12' }, explanation: { suspect: 'path' } })],
  [`${NCCL}Call to ibv_modify_qp failed with error No such device errno 19`, command('ibv_modify_qp', { status: 19, explanation: { meaning: expect.stringContaining('GID') } })],
  ['ibrc.cpp:417: non-zero status: 22 ibv_modify_qp failed', command('ibv_modify_qp', { status: 22 })],
  [`${UCX}UCX ERROR ibv_reg_mr(address=0x7f, length=4096, access=0xf) failed: Cannot allocate memory`, command('ibv_reg_mr', { status: 12, explanation: { checks: [expect.stringContaining('ulimit -l'), expect.anything()] } })],
  [`${GLOG}rdma_context.cpp:203] Failed to register memory 0x7b37: Bad address [14]`, command('ibv_reg_mr', { status: 14 })],
  ['rdma_resolve_addr: No such device', command('rdma_resolve_addr', { status: 19 })],

  [`${UCX}srd_iface.c:221 UCX ERROR send completion[0] with error on rdmap16s0/0x55: local protection error, vendor_err 0x5 wr_id 0x7f`, efa('loc_prot_err', 5)],
  [`libfabric:45:17::efa:cq:efa_rdm_txe_handle_error():737<warn> err: 5, message: Invalid address ${EFA_ENDS} (7)`, efa('rem_access_err', 7)],
  [`${NCCL}NET/OFI Request 0x7f completed with error. RC: 113. Error: 15 (Unreachable remote ${EFA_ENDS})`, efa('resp_timeout_err', 15)],
  ['EFA internal error: (13) Unresponsive remote (detected locally)', efa('resp_timeout_err', 13)],
])('one entry comes of %s', (text, expected) => {
  const entries = entriesOf(text);
  expect(entries).toMatchObject([expected]);
  expect(explain(entries[0])).not.toMatch(/undefined|NaN/);
  if (entries[0].kind !== 'cqe') expect(parseDump(text)).toEqual([]);
  expect(parseDump(JSON.stringify(entries[0]), { all: true })[0].explanation?.status).toBe(entries[0].explanation?.status);
});

describe('a misread is mended:', () => {
  const gpu = (counter: string) =>
    `got completion with err:\n syndrome=0x4, vendor_err_synd=0x52, hw_err_synd=0, hw_synd_type=0,\n wqe_counter=${counter}, s_wqe_opcode_qpn=0x100004d2,`;

  test("NVSHMEM's counter is hex, and the line is its own", () => {
    expect(entriesOf(gpu('0x1f'))).toMatchObject([
      { wqeCounter: 31, wqeOpcode: 0x10, qpn: 0x4d2, origin: { program: 'NVSHMEM' } },
    ]);
  });

  test('a number that cannot be read is left out', () => {
    expect(entriesOf(gpu('0xZZ'))[0]).not.toHaveProperty('wqeCounter');
  });

  test('a peer on RoCE is its address', () => {
    const codes = `${UCX}Remote access error on mlx5_0:1/RoCE (synd 0x13 vend 0x88 hw_synd 0/0)`;
    const request = `${UCX}RC QP 0x51 wqe[4]: RDMA_READ s-- [rqpn 0x12 dlid=0 sl=0 dgid=::ffff:192.0.2.77 sgid_index=3]`;
    expect(explain(entriesOf(`${codes}\n${request}`)[0])).toContain('the peer (192.0.2.77)');
  });

  test("old UCX's names for opcodes are known", () => {
    const opcodeOf = (name: string) =>
      entriesOf(`${UCX}Error on QP 0x51 wqe[4]: Local QP operation (synd 0x2 vend 0x68) opcode ${name}`)[0].wqeOpcode;
    expect(['COMPARE_SWAP', 'FETCH_ADD', 'MASKED_COMPARE_SWAP'].map(opcodeOf)).toEqual([0x11, 0x12, 0x14]);
  });

  test("the kernel's device is its interface or its PCI address, and never the function that printed", () => {
    const deviceOf = (start: string) => entriesOf(`${start}CQ error on CQN 0x4c1, syndrome 0x1`)[0].origin.device;
    expect([CORE, 'mlx5_core 0000:5e:00.0 eth2: '].map(deviceOf)).toEqual(['0000:5e:00.0', 'eth2']);
  });

  test('0× is 0x', () => {
    expect(entriesOf('(synd 0×13 vend 0×88 hw_synd 0/0)')).toMatchObject([{ syndrome: 0x13, vendorSyndrome: 0x88 }]);
  });
});

test.each([
  'I keep getting a remote access error when I run the test with two nodes.',
  'The status IBV_WC_RETRY_EXC_ERR means that the transport retry counter exceeded its limit.',
  'Has anyone seen transport retry counter exceeded on this card?',
  'When we ran it on two nodes we saw a\nlocal protection error.',
  'Troubleshooting local length error',
  'rdma_errors_total{status="IBV_WC_RETRY_EXC_ERR"} 0',
  '10:11:12 INFO ibv_post_send err 0',
  '10:11:12 INFO async event loop started, port active',
  '# Transport retry count exceeded in many-to-one tests',
  'IBV_WC_LOC_LEN_ERR (1) - Local Length Error: a request was too long',
  'If ibv_reg_mr failed, check ulimit -l.',
  'ibv_reg_mr() returns a pointer to the region, or NULL if the request fails.',
  '\tcase IBV_WC_RETRY_EXC_ERR:',
  '    if (wc.status == IBV_WC_WR_FLUSH_ERR) continue;',
  '\tfprintf(stderr, "Failed to modify QP to RTR\\n");',
  '\twc_status = IBV_WC_LOC_LEN_ERR;',
  "raise VerbsError('Failed to create QP')",
  '**ibv_query_gid()** returns 0 on success, and -1 on error.',
  '| 0x01 | IBV_WC_LOC_LEN_ERR (1) | 0x68 |',
  '- RDMA/uverbs: Move IB_EVENT_DEVICE_FATAL to another file',
  'A full queue raises `IBV_EVENT_CQ_ERR`.',
  'main.c:1:10: fatal error: stdio.h: No such file or directory',
  'sshd[1]: error: remote access error for user bob from 192.0.2.1',
  'HTTP 400 invalid request error: model not found',
  'cache: response timeout error after 5 s, request 12 status 504',
  'pcieport 0000:00:01.0: AER: port error event received',
  'nvme nvme0: async event result 00010300',
  'xhci_hcd 0000:00:14.0: ERROR Transfer event completion status 4',
  'io_uring: cqe status 5 for request 12',
  'Failed to register memory monitor: Invalid argument',
  'req_remote_access_errors 0 resp_local_length_error 0 resp_cqe_error 5',
  'test_local_protection_error PASSED',
  'wc status: 0 (success) wr_id 5 vendor_err 0',
  'nvme_qpair.c: 453: *ERROR*: CQ error, abort requests after transport retry counter exceeded',
  `${UCX}UCX DEBUG mlx5dv_devx_obj_create(QP) failed on mlx5_0, syndrome 0x2c0de4: Remote I/O error`,
  `${UCX}UCX DEBUG listening to async event fd 5 events 0x1`,
])('nothing comes of %s', (line) => {
  expect(entriesOf(line)).toEqual([]);
  expect(parseDump(line, { all: true })).toEqual([]);
});

test.each([
  '#008080',
  'e3b0c44298fc1c149afbf4c8996fb924',
  'a'.repeat(41),
  'not hex at all, but long enough to be a WQE',
])('a line of JSON whose "hex" is %s does not hide the log after it', (value) => {
  const log = `${JSON.stringify({ id: 7, hex: value })}\nbad wc status 12\n`;
  expect(parseDump(log)).toMatchObject([{ syndrome: 0x15 }]);
});
