import { describe, expect, test } from 'vitest';
import {
  byteRows,
  CQE_FORMATS,
  errorCqe,
  FAILED,
  libmlx5,
  mlx5eCqe,
  NOISE,
  PREFIXES,
  prefixed,
  read,
  wrapped,
} from './logs.js';

const UCX = '[node17:4711 :0:4711] ib_mlx5_log.c:179 ';
const NCCL = 'gpu03:8812:8890 [2] transport/net_ib.cc:1698 NCCL WARN NET/IB';
const ucxCodes = (codes: string, process = UCX) => `${process} Remote access error on mlx5_0:1/IB (${codes})`;

// Each has exactly the fields that its text reveals.
const REPORTS: [name: string, lines: string[], fields: object][] = [
  [
    'UCX on RC',
    [
      ucxCodes('synd 0x13 vend 0x88 hw_synd 0/0'),
      `${UCX} RC QP 0x2c51 wqe[423]: RDMA_WRITE s-- [rva 0x7f3a58200000 rkey 0x4aa11] [inl len 8]`,
    ],
    FAILED,
  ],
  [
    'UCX on a DCI',
    [
      ucxCodes('synd 0x15 vend 0x81 hw_synd 0/0'),
      `${UCX} DCI QP 0x1b3e wqe[65535]: MASKED_FETCH_ADD s-e [rqpn 0x2c50 rlid 41]`,
    ],
    {
      opcode: 13,
      syndrome: 0x15,
      vendorSyndrome: 0x81,
      hardwareSyndrome: 0,
      qpn: 0x1b3e,
      wqeCounter: 65535,
      wqeOpcode: 0x15,
    },
  ],
  [
    'UCX on UD',
    [
      ucxCodes('synd 0x2 vend 0x68 hw_synd 0/141'),
      `${UCX} UD QP 0x99 wqe[0]: SEND --- [rqpn 0xba rlid 3] [inl len 40]`,
    ],
    { opcode: 13, syndrome: 2, vendorSyndrome: 0x68, hardwareSyndrome: 141, qpn: 0x99, wqeCounter: 0, wqeOpcode: 0x0a },
  ],
  [
    'UCX on an SRQ',
    [
      ucxCodes('synd 0x4 vend 0x32 hw_synd 0/146'),
      `${UCX} SRQ QP 0x51 wqe[9]: next_wqe 10 desc 0x7f3a5c400000 - [byte_count 64]`,
    ],
    { opcode: 14, syndrome: 4, vendorSyndrome: 0x32, hardwareSyndrome: 0x92, qpn: 0x51, wqeCounter: 9 },
  ],
  [
    'UCX without the WQE',
    [ucxCodes('synd 0x1 vend 0x31 hw_synd 0/0'), `${UCX} RC QP 0x51 wqe[9]: opcode RECV`],
    { opcode: 14, syndrome: 1, vendorSyndrome: 0x31, hardwareSyndrome: 0, qpn: 0x51, wqeCounter: 9 },
  ],
  [
    'UCX, first line only',
    [ucxCodes('synd 0x4 vend 0x51 hw_synd 0/2')],
    { syndrome: 4, vendorSyndrome: 0x51, hardwareSyndrome: 2 },
  ],
  [
    'old UCX',
    [
      `${UCX} FATAL: Error on mlx5_3:1 QP 0xe6d wqe[010]: Transport retry count exceeded (synd 0x15 vend 0x81) opcode RDMA_READ`,
    ],
    { opcode: 13, syndrome: 0x15, vendorSyndrome: 0x81, qpn: 0xe6d, wqeCounter: 10, wqeOpcode: 0x10 },
  ],
  [
    'the oldest UCX',
    [`${UCX} Error on QP 0xe6d wqe[3]: Local length (synd 0x1 vend 0x31) opcode RECV`],
    { opcode: 14, syndrome: 1, vendorSyndrome: 0x31, qpn: 0xe6d, wqeCounter: 3 },
  ],
  [
    'UCX over verbs',
    [
      'rc_verbs_iface.c:125  send completion with error: RNR retry counter exceeded [qpn 0x82f wrid 0x1vendor_err 0x87]',
    ],
    { opcode: 13, syndrome: 0x16, vendorSyndrome: 0x87, qpn: 0x82f },
  ],
  [
    'old UCX over verbs',
    ['dc_verbs.c:614  UCX  ERROR Send completion with error on qp 0x62: remote access error syndrome 0x88'],
    { opcode: 13, syndrome: 0x13, vendorSyndrome: 0x88, qpn: 0x62 },
  ],
  [
    'the oldest NCCL',
    [`${NCCL} : Got completion with error 12, opcode 1, len 11155, vendor err 129`],
    { syndrome: 0x15, vendorSyndrome: 0x81 },
  ],
  [
    'NCCL with "error"',
    [
      `${NCCL} : Got completion from peer 192.0.2.14<41733> with error 4, opcode 32611, len 32611, vendor err 81 (Send)`,
    ],
    { syndrome: 4, vendorSyndrome: 0x51 },
  ],
  [
    'NCCL with "status"',
    [
      `${NCCL}: Got completion from peer 192.0.2.14<41733> with status=10 opcode=129 len=0 vendor err 136 (Recv) hca mlx5_2`,
    ],
    { syndrome: 0x13, vendorSyndrome: 0x88 },
  ],
  [
    'NCCL with named statuses',
    [
      `${NCCL}: Got completion from peer 192.0.2.14<41733> with status=IBV_WC_REM_OP_ERR(11) opcode=IBV_WC_SEND(0) reqSize=8 vendor_err=137 req_type=Send hca mlx5_2`,
    ],
    { syndrome: 0x14, vendorSyndrome: 0x89 },
  ],
  [
    'Open MPI',
    [
      '[[4711,1],3][btl_openib_component.c:3645:handle_wc] from node17 to: node22 error polling LP CQ with status RETRY EXCEEDED ERROR status number 12 for wr_id 2a4b700 opcode 32767  vendor error 129 qp_idx 0',
    ],
    { syndrome: 0x15, vendorSyndrome: 0x81 },
  ],
  [
    'perftest',
    [' Completion with error at client', ' Failed status 13: wr_id 0 syndrom 0x87', 'scnt=128, ccnt=0'],
    { syndrome: 0x16, vendorSyndrome: 0x87 },
  ],
  [
    'newer perftest',
    [' Failed status-remote invalid request error (9): wr_id 0 syndrom 0x8a'],
    { syndrome: 0x12, vendorSyndrome: 0x8a },
  ],
  [
    "the manual's example",
    ['got bad completion with status: 0xc, vendor syndrome: 0x81'],
    { syndrome: 0x15, vendorSyndrome: 0x81 },
  ],
  [
    'DPDK, receiving',
    ['Unexpected CQE error syndrome 0x04 CQN = 1031 RQN = 4194 wqe_counter = 12 rq_ci = 40 cq_ci = 12'],
    { opcode: 14, syndrome: 4, qpn: 4194, wqeCounter: 12 },
  ],
  [
    'mlx5e without its hex',
    mlx5eCqe(errorCqe()).slice(0, 1),
    { opcode: 13, syndrome: 0x13, vendorSyndrome: 0x88, qpn: 0x2c51 },
  ],
  [
    'old mlx5e',
    ['mlx5_core 0000:5e:00.0 eth3: Error cqe on cqn 0x41c, ci 0x2a, sqn 0x12f, syndrome 0x4, vendor syndrome 0x51'],
    { opcode: 13, syndrome: 4, vendorSyndrome: 0x51, qpn: 0x12f },
  ],
  [
    "the kernel's debug lines",
    [
      'infiniband mlx5_0: mlx5_poll_one:527:(pid 9): Requestor error cqe on cqn 0x4c:',
      'infiniband mlx5_0: mlx5_poll_one:530:(pid 9): syndrome 0x15, vendor syndrome 0x81',
    ],
    { opcode: 13, syndrome: 0x15, vendorSyndrome: 0x81 },
  ],
  [
    'DOCA GPUNetIO',
    ['got completion with err: syndrome=0x4, vendor_err_synd=0x51, hw_err_synd=0x2, hw_synd_type=0, wqe_counter=77'],
    { syndrome: 4, vendorSyndrome: 0x51, hardwareSyndrome: 2, wqeCounter: 77 },
  ],
];

function fieldsIn(log: string[]) {
  const { entries, problems } = read(log);
  expect(problems).toEqual([]);
  return entries.map((entry) =>
    Object.fromEntries(Object.entries(entry).filter(([, value]) => typeof value === 'number')),
  );
}

describe.each(REPORTS)('%s', (name, lines, fields) => {
  test('gives the fields that it states, and no others', () => {
    expect(fieldsIn([...NOISE, ...lines, ...NOISE])).toEqual([fields]);
    expect(fieldsIn([...lines, ...lines])).toEqual([fields, fields]);
    if (/NCCL|UCX on|Open MPI/.test(name)) expect(fieldsIn([[...lines, ...lines].join(' ')])).toEqual([fields, fields]);
  });

  test('reads the same with prefixes, in other case or spacing, or wrapped', () => {
    for (const prefix of Object.values(PREFIXES))
      expect(fieldsIn([...NOISE, ...prefixed(lines, prefix)])).toEqual([fields]);
    expect(fieldsIn(lines.map((line) => line.toUpperCase()))).toEqual([fields]);
    expect(fieldsIn(lines.map((line) => line.replaceAll(' ', '  ')))).toEqual([fields]);
    if (name === "the kernel's debug lines") return;
    for (let columns = 60; columns <= 100; columns++) {
      expect(fieldsIn([...NOISE, ...wrapped(lines, columns, '> '), ...NOISE]), `${columns} columns`).toEqual([fields]);
    }
  });
});

test("the halves of UCX's reports are paired by process", () => {
  const other = '[node22:815  :0:815] ib_mlx5_log.c:179 ';
  const { entries } = read([
    ucxCodes('synd 0x13 vend 0x88 hw_synd 0/0'),
    ucxCodes('synd 0x15 vend 0x81 hw_synd 0/0', other),
    `${UCX} RC QP 0x1 wqe[1]: SEND s-- [inl len 8]${other} DCI QP 0x2 wqe[2]: SEND s-e [rqpn 0x9 rlid 41]`,
  ]);
  expect(entries).toMatchObject([
    { syndrome: 0x13, qpn: 1, origin: { host: 'node17', device: 'mlx5_0:1' } },
    { syndrome: 0x15, qpn: 2, origin: { host: 'node22', peer: 'LID 41' } },
  ]);
});

describe('a summary and its hex', () => {
  const nccl = (status: number, vendor: number, host = 'node17') =>
    `${NCCL.replace('gpu03', host)} : Got completion from peer 192.0.2.14<41733> with error ${status}, opcode 0, len 0, vendor err ${vendor} (Send)`;

  test('are one entry, in either order, with the peer from the summary', () => {
    for (const log of [
      [...libmlx5(errorCqe()), ...NOISE, nccl(10, 136)],
      [nccl(10, 136), ...libmlx5(errorCqe())],
    ]) {
      expect(read(log).entries).toMatchObject([{ ...FAILED, origin: { program: 'libmlx5', peer: '192.0.2.14' } }]);
    }
  });

  test('are one entry though a receive CQE lacks the queue number', () => {
    expect(read(mlx5eCqe(errorCqe({ opcode: 14, qpn: 0 }), 0x1133)).entries).toMatchObject([{ opcode: 14, qpn: 0 }]);
  });

  test('are one entry when the kernel prints the status on a line of its own', () => {
    const status = 'infiniband mlx5_0: mlx5_handle_error_cqe:332:(pid 0): WC error: 10, Message: remote access error';
    expect(read([status, ...CQE_FORMATS['kernel, bytes'](errorCqe())])).toMatchObject({
      entries: [FAILED],
      problems: [],
    });
  });

  test('are two entries when the codes or the hosts differ', () => {
    expect(read([...libmlx5(errorCqe()), nccl(12, 129)]).entries).toHaveLength(2);
    expect(read([...libmlx5(errorCqe()), nccl(10, 136, 'node22')]).entries).toHaveLength(2);
  });

  test("PyTorch's quotation of NCCL's warning is no second entry", () => {
    const quoted = nccl(12, 129).replace(/.*NCCL WARN /, '');
    expect(read([nccl(12, 129), 'Last error:', quoted]).entries).toHaveLength(1);
    expect(read(['Last error:', quoted]).entries).toHaveLength(1);
  });
});

describe('nothing is invented from', () => {
  const words = '00000001 c0123402 00000000 00000008';
  test.each<[string, string[]]>([
    ['noise', NOISE],
    [
      'a 64-bit stack',
      ['[ 9.100000] Stack:', '[ 9.100001]  ffff88003fc03e48 ffffffff8108e3a5 0000000000000000 0000000a00000102'],
    ],
    ['a 32-bit stack', ['Stack:', ` ${words} ${words}`, ` ${words} ${words}`]],
    [
      'a stack without its title',
      [' ffff88003fc03e48 ffffffff8108e3a5 0000000000000000 ffff88003fc03e58', 'Call Trace:'],
    ],
    [
      "Arm's stack",
      ['Exception stack(0xc0f01f20 to 0xc0f01f68)', `1f20: ${words} ${words}`, `1f40: ${words} ${words}`],
    ],
    [
      "an oops's code",
      ['Code: 00 00 00 0a 00 01 a4 02 00 00 00 08 00 00 00 00 48 89 e5 41 57 41 56 41 55 41 54 53 48 83 ec 18 <0f> 0b'],
    ],
    ['ids', ['trace=4bf92f3577b34da6a3ce929d0e0e4736 span=00f067aa0ba902b7', 'id 0a0001a40200000008000000000000ff']],
    ['a page dump', ['raw: 0017ffffc0000000 0000000000000000 dead000000000122 0000000000000000']],
    [
      'checksums',
      [
        'sha256:',
        'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855',
        'd41d8cd98f00b204e9800998ecf8427e  a.txt',
      ],
    ],
    [
      'a firmware command',
      [
        'mlx5_core 0000:5e:00.0: dump_command:821: dump command ACCESS_REG(0x805) INPUT',
        `000: ${words}`,
        `010: ${words}`,
      ],
    ],
    ['mlx4', ['<mlx4_ib> CQE contents 00000048 00000000 00000000 00000000 00000000 00000000 00018813 0000005e']],
    ['libmlx4', ['mlx4: local QP operation err (QPN 00004a, WQE index 0, vendor syndrome 6f, opcode = 5e)']],
    [
      'mthca',
      [
        'local QP operation err (QPN 150406, WQE @ 00000083, CQN 9b0083, index 3)',
        '  [ 0] 00150406',
        '  [ 4] 00000000',
      ],
    ],
    ['hns', ['hns3 0000:7d:00.0 hns_0: error cqe status 0x5:', ...byteRows(errorCqe())]],
    ['source code', ['"%s on %s (synd 0x%x vend 0x%x hw_synd %d/%d)\\n"', 'mlx5_ib_warn(dev, "dump error cqe\\n");']],
  ])('%s', (_name, lines) => {
    expect(read(lines).entries).toEqual([]);
    expect(read(lines).problems.filter(({ kind }) => kind !== 'unrecognised')).toEqual([]);
  });

  test.each([
    [
      `${NCCL}: Got completion from peer 192.0.2.14<41733> with status=12 opcode=0 len=0 vendor err 0 (Send) hca bnxt_re3`,
    ],
    [
      ' Dual-port       : OFF\t\tDevice         : irdma0',
      ...NOISE,
      ...NOISE,
      ' Failed status 12: wr_id 0 syndrom 0x81',
    ],
  ])("another card's completion, which is named instead", (...lines) => {
    expect(read([...NOISE, ...lines])).toMatchObject({
      entries: [],
      problems: [{ message: expect.stringMatching(/bnxt_re3|irdma0/) }],
    });
  });
});

test("NCCL's Recv does not mean the receive queue", () => {
  const sideOf = (status: number) => {
    const [entry] = read([
      `${NCCL}: Got completion from peer a<1> with status=${status} opcode=0 len=0 vendor err 129 (Recv)`,
    ]).entries;
    return 'explanation' in entry && entry.explanation?.side;
  };
  expect([12, 4].map(sideOf)).toEqual(['send', undefined]);
});

test('a report that names no card says so', () => {
  const report = ' Failed status 12: wr_id 0 syndrom 0x81';
  expect(read([report]).entries[0].origin.notes).toEqual([expect.stringContaining('does not name the card')]);
  expect(read(['Device : mlx5_0', report]).entries[0].origin.notes).toBeUndefined();
});
