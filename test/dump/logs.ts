// Prints bytes as the programs do, following the format strings in their source.
import { type DumpOptions, type Problem, parseDump } from '../../src/dump/index.js';

export const bytesOf = (hex: string) => Uint8Array.from(Buffer.from(hex.replace(/\s/g, ''), 'hex'));
export const hexOf = (bytes: Uint8Array) => Buffer.from(bytes).toString('hex');

export interface CqeFields {
  opcode: number;
  syndrome: number;
  vendorSyndrome: number;
  hardwareSyndrome: number;
  wqeOpcode: number;
  qpn: number;
  wqeCounter: number;
}

export const FAILED: CqeFields = {
  opcode: 13,
  syndrome: 0x13,
  vendorSyndrome: 0x88,
  hardwareSyndrome: 0,
  wqeOpcode: 0x08,
  qpn: 0x2c51,
  wqeCounter: 423,
};

/** Laid out as `struct mlx5_err_cqe` in the kernel's device.h. */
export function errorCqe(changes: Partial<CqeFields> = {}): Uint8Array {
  const fields = { ...FAILED, ...changes };
  const cqe = Buffer.alloc(64);
  cqe[52] = fields.hardwareSyndrome;
  cqe[54] = fields.vendorSyndrome;
  cqe[55] = fields.syndrome;
  cqe[56] = fields.wqeOpcode;
  cqe.writeUIntBE(fields.qpn, 57, 3);
  cqe.writeUInt16BE(fields.wqeCounter, 60);
  cqe[62] = 0x5c;
  cqe[63] = (fields.opcode << 4) | 2;
  return Uint8Array.from(cqe);
}

/** An RDMA write with two data segments, on the QP and at the index of FAILED. */
export const WRITE = bytesOf(`0001a708 002c5104 00000008 00000000  00007f3a 58200000 0004aa11 00000000
                              00001000 0004b107 00007f3a 5c400000  00000241 0004b107 00007f3a 5c401000`);
export const SEND = bytesOf('0001a80a 002c5102 00000008 00000000  00000200 0004b107 00007f3a 5c402000');

const rowsOf = (bytes: Uint8Array, size = 16) =>
  Array.from({ length: Math.ceil(bytes.length / size) }, (_, row) => bytes.subarray(row * size, (row + 1) * size));
const grouped = (bytes: Uint8Array, size: number) => rowsOf(bytes, size).map(hexOf).join(' ');
const offset = (row: number) => (row * 16).toString(16).padStart(8, '0');
const text = (bytes: Uint8Array) =>
  Buffer.from(bytes)
    .toString('latin1')
    .replace(/[^ -~]/g, '.');

export const wordRows = (bytes: Uint8Array) => rowsOf(bytes).map((row) => grouped(row, 4));
export const byteRows = (bytes: Uint8Array) =>
  rowsOf(bytes).map((row, index) => `${offset(index)}: ${grouped(row, 1)}`);

export const rteHexdump = (title: string, bytes: Uint8Array) => [
  `${title} at [0x7f3a5c000000], len=${bytes.length}`,
  ...rowsOf(bytes).map(
    (row, index) => `${offset(index).toUpperCase()}: ${grouped(row, 1).toUpperCase()} | ${text(row)}`,
  ),
];

export function mlx5eCqe(cqe: Uint8Array, queue = Buffer.from(cqe).readUIntBE(57, 3)) {
  const [qn, opcode, syndrome, vendor] = [queue, cqe[63] >> 4, cqe[55], cqe[54]].map((value) => value.toString(16));
  return [
    `mlx5_core 0000:5e:00.0 eth3: Error cqe on cqn 0x41c, ci 0x2a, qn 0x${qn}, opcode 0x${opcode}, syndrome 0x${syndrome}, vendor syndrome 0x${vendor}`,
    ...byteRows(cqe),
  ];
}

export const mlx5eWqe = (wqe: Uint8Array, index: number) => [
  `WQE DUMP: WQ size 1024 WQ cur size 0, WQE index 0x${index.toString(16)}, len: ${wqe.length}`,
  ...byteRows(wqe),
];

export const libmlx5 = (cqe: Uint8Array, host = 'node17') => [
  `mlx5: ${host}: got completion with error:`,
  ...wordRows(cqe),
];

export const CQE_FORMATS: Record<string, (cqe: Uint8Array) => string[]> = {
  'kernel, words': (cqe) => ['mlx5_0:dump_cqe:262:(pid 0): dump error cqe', ...wordRows(cqe)],
  'kernel, bytes': (cqe) => ['infiniband mlx5_0: dump_cqe:272:(pid 7): dump error cqe', ...byteRows(cqe)],
  'kernel, cqe_dump': (cqe) => [
    'infiniband rocep94s0: dump_cqe:277:(pid 0): WC error: 21, Message: general error',
    ...byteRows(cqe).map((row) => `cqe_dump: ${row}`),
  ],
  mlx5e: (cqe) => mlx5eCqe(cqe),
  libmlx5: (cqe) => libmlx5(cqe),
  'libmlx5, debug': (cqe) => ['mlx5_get_next_cqe:565: dump cqe for cqn 0x4c2:', ...wordRows(cqe)],
  DPDK: (cqe) => rteHexdump('MLX5 Error CQE:', cqe),
};

export const WQE_FORMATS: Record<string, (wqe: Uint8Array) => string[]> = {
  mlx5e: (wqe) => mlx5eWqe(wqe, 7),
  'libmlx5, debug': (wqe) => ['dump wqe at 0x7f3a5c001000', ...wordRows(wqe)],
};

const two = (value: number) => String(value % 60).padStart(2, '0');

/** What stands before line `n`. Times and counters move on from line to line, as they do in a real log. */
export const PREFIXES: Record<string, (n: number) => string> = {
  none: () => '',
  indented: () => '    ',
  dmesg: (n) => `[${(9999.99996 + n * 0.00002).toFixed(6).padStart(12)}] `,
  'dmesg -T': (n) => `[Mon Jan  5 10:11:${two(58 + n)} 2026] `,
  'dmesg -r': (n) => `<${n === 0 ? 4 : 6}>[  12.00${two(n)}00] `,
  'dmesg with caller': (n) => `[  812.0000${two(n)}][   C12] `,
  syslog: (n) => `Jan  5 10:11:${two(10 + n)} node17 kernel: [81234.5000${two(n)}] `,
  journal: (n) => `2026-01-05T10:11:${two(n)}+0100 node17 app[4711]: `,
  'GitHub Actions': (n) => `2026-01-05T10:11:12.12345${two(n)}Z `,
  Jenkins: (n) => `10:11:${two(10 + n)} `,
  Kubernetes: (n) => `2026-01-05T10:11:12.1234567${two(n)}Z stderr F `,
  'Open MPI': () => '[1,12]<stderr>:',
  MPICH: () => '[12] ',
  srun: () => '1232: ',
  torchrun: () => '[default3]:',
  pdsh: () => 'cafe01: ',
  Ray: () => '\x1b[36m(Worker pid=4711, ip=192.0.2.7)\x1b[0m ',
  'docker compose': () => 'trainer-1  | ',
  'grep -n': (n) => `${998 + n}${n === 0 ? ':' : '-'}`,
  'cat -n': (n) => `${String(8 + n).padStart(6)}\t`,
  mail: () => '> > ',
  diff: () => '+',
  comment: () => ' * ',
};

export const prefixed = (lines: string[], prefix: (n: number) => string) => lines.map((line, n) => prefix(n) + line);

/** As a mailer folds long lines. */
export function wrapped(lines: string[], columns: number, quote = '') {
  const fold = new RegExp(String.raw`\S.{0,${columns - 1}}(?= |$)`, 'g');
  return lines.flatMap((line) => line.match(fold) ?? []).map((line) => quote + line);
}

export const NOISE = [
  'step 1200/50000 loss 0.1234 lr 3.0e-04',
  'node09:4711:4790 [3] NCCL INFO comm 0x55d0c0ffee00 rank 3 nranks 16 - Init COMPLETE',
  'RAX: 0000000000000000 RBX: ffff88810a3c5000 RCX: 00000000deadbeef',
  ' 3 0x000000000003ea00 uct_dc_mlx5_poll_tx()  dc_mlx5.c:715',
  'nvme nvme3: RECV for CQE 0x00000000ce392ed9 failed with status WR flushed (5)',
  'commit 9f123f740428e96ef2eae9a0b1c2d3e4f5a6b7c8 added a face',
  ' 8388608    1000             11603.12            11602.95',
  'GID: 00:00:00:00:00:00:00:00:00:00:255:255:192:00:02:07',
  '',
];

/** The entries and the problems in a log. */
export function read(log: string | string[] | Uint8Array, options: DumpOptions = {}) {
  const problems: Problem[] = [];
  const input = Array.isArray(log) ? `${log.join('\n')}\n` : log;
  const entries = parseDump(input, { ...options, onProblem: (problem) => problems.push(problem) });
  return { entries, problems, hex: entries.map((entry) => ('hex' in entry ? entry.hex : undefined)) };
}
