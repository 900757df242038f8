import { type Side, syndromeOfStatus } from '../../causes/causes.js';
import type { FoundReport, Origin, Program, ReportedFields } from '../found.js';
import { REQUESTER_ERROR, RESPONDER_ERROR } from '../hex/shapes.js';
import { decimal, fromDecimal, fromHex, type Groups, hex, message } from './pattern.js';

type Loose<T> = { [Key in keyof T]: T[Key] | undefined };

export interface Reading {
  fields: Loose<ReportedFields>;
  origin?: Loose<Origin>;
  side?: Side | undefined;
  quotable?: FoundReport['quotable'];
}

/** A message that reports a failed completion in words. */
export interface ReportFormat {
  readonly program: Program;
  /** Matches once the message has begun; if `whole` does not match yet, the next lines are joined to it. */
  readonly start: RegExp;
  readonly whole: RegExp;
  readonly isDeviceNeutral?: boolean;
  /** UCX prints the codes on one line and the queue on the next. */
  readonly half?: 'codes' | 'queue';
  /** `text` is the whole line or lines, and `earlier` the line before. */
  read(groups: Groups, text: string, earlier: string): Reading;
}

/** UCX's names for the opcode of the failed WQE. */
const UCX_OPCODES: Partial<Record<string, number>> = {
  NOP: 0x00,
  RDMA_WRITE: 0x08,
  SEND: 0x0a,
  SEND_IMM: 0x0b,
  RDMA_READ: 0x10,
  CSWAP: 0x11,
  FETCH_ADD: 0x12,
  MASKED_CSWAP: 0x14,
  MASKED_FETCH_ADD: 0x15,
  MMO: 0x2f,
};

/** `ibv_wc_status_str`'s words, in the order of `enum ibv_wc_status`; both old and new where they changed. */
const STATUS_WORDS: readonly [status: number, words: RegExp][] = [
  [1, message`local length`],
  [2, message`local QP operation`],
  [4, message`local protection`],
  [5, message`flushed`],
  [6, message`memory (?:management|bind) operation`],
  [7, message`bad response`],
  [8, message`local access`],
  [9, message`remote invalid request`],
  [10, message`remote access`],
  [11, message`remote operation`],
  [12, message`transport retry`],
  [13, message`RNR retry`],
  [16, message`aborted`],
];

const byStatus = (status: number | undefined): number | undefined => syndromeOfStatus(status ?? -1);
const byWords = (words = ''): number | undefined => byStatus(STATUS_WORDS.find(([, known]) => known.test(words))?.[0]);
const sideOf = (word?: string): Side | undefined => (word ? (/^rec/i.test(word) ? 'receive' : 'send') : undefined);
const find = (pattern: RegExp, text: string): string | undefined => pattern.exec(text)?.[1];

function ucxOperation(name = '', isResponder = false): Loose<ReportedFields> {
  if (isResponder || /^RECV$/i.test(name)) return { opcode: RESPONDER_ERROR };
  return { opcode: REQUESTER_ERROR, wqeOpcode: UCX_OPCODES[name.toUpperCase()] };
}

function ucxCodes(groups: Groups): Loose<ReportedFields> {
  return {
    syndrome: fromHex(groups.synd),
    vendorSyndrome: fromHex(groups.vend),
    hardwareSyndrome: fromDecimal(groups.hardware),
  };
}

const UCX_CODES = String.raw`\(synd ${hex('synd')} vend ${hex('vend')}(?: hw_synd \d+/${decimal('hardware')})?\)`;
const UCX_DEVICE = /\bon\s+([\w.-]+:\d+)/i;
const UCX_QUEUE = String.raw`QP ${hex('qpn')} wqe\[${decimal('counter')}\]:`;

export const REPORT_FORMATS: readonly ReportFormat[] = [
  {
    // UCX up to 1.5: src/uct/ib/mlx5/ib_mlx5_log.c
    program: 'UCX',
    start: message`(?<!with )Error on (?:\S+ )?QP(?: 0x[\da-f]+(?: wqe|$)|$)`,
    whole: message`Error on (?:\S+ )?${UCX_QUEUE}[^()]*${UCX_CODES} opcode\s+(?<operation>[a-z_]+)`,
    read: (groups, text) => ({
      fields: {
        ...ucxCodes(groups),
        ...ucxOperation(groups.operation),
        qpn: fromHex(groups.qpn),
        wqeCounter: fromDecimal(groups.counter),
      },
      origin: { device: find(UCX_DEVICE, text) },
    }),
  },
  {
    program: 'UCX',
    half: 'codes',
    start: message`\(synd(?: 0x[\da-f]|$)`,
    whole: message`${UCX_CODES}`,
    read: (groups, text, earlier) => ({
      fields: ucxCodes(groups),
      origin: { device: find(UCX_DEVICE, text) ?? find(UCX_DEVICE, `${earlier} ${text}`) },
    }),
  },
  {
    program: 'UCX',
    half: 'queue',
    start: message`\b(?:RC|DCI|UD|SRQ)\s+QP(?: 0x[\da-f]|$)`,
    whole: message`\b(?<type>RC|DCI|UD|SRQ)\s+${UCX_QUEUE} (?<request>(?:opcode\s+)?(?!opcode)(?<operation>[a-z_]+).*)`,
    read: ({ type = '', qpn, counter, operation, request = '' }) => ({
      fields: { ...ucxOperation(operation, /SRQ/i.test(type)), qpn: fromHex(qpn), wqeCounter: fromDecimal(counter) },
      origin: {
        request: `${type.toUpperCase()} ${request.replace(/\s+/g, ' ').replace(/\][^\]]*$/, ']')}`,
        peer: find(/\b[rd]lid[ =](\d+)/i, request)?.replace(/^/, 'LID ') ?? find(/\bdgid[ =]([\da-f:.]+)/i, request),
      },
    }),
  },
  {
    // UCX's verbs transports. The oldest calls the vendor code "syndrome".
    program: 'UCX',
    isDeviceNeutral: true,
    start: message`(?:send|receive) completion(?:\[\d+\])? with error`,
    whole: message`(?<side>send|receive) completion(?:\[\d+\])? with error(?<middle>.{1,200}?)(?:vendor_err|syndrome) ${hex('vendor')}`,
    read: ({ side, middle = '', vendor }) => ({
      fields: {
        opcode: sideOf(side) === 'send' ? REQUESTER_ERROR : RESPONDER_ERROR,
        syndrome: byWords(middle),
        vendorSyndrome: fromHex(vendor),
        qpn: fromHex(find(/\bqpn?\s+0x([\da-f]{1,6})/i, middle)),
      },
      origin: { device: find(/\bon\s+([\w.-]+)\//i, middle) },
    }),
  },
  {
    // NCCL's transport/net_ib. Its opcode and length are junk on errors, and its numbers are decimal.
    program: 'NCCL',
    isDeviceNeutral: true,
    start: message`Got completion (?:from|with error \d+,)`,
    whole: message`Got completion (?:from peer (?<peer>[^\s<]+)\S* )?with (?:error |status=(?:\w+\()?)${decimal('status')}.{1,200}?vendor[\s_]*err[\s=]+${decimal('vendor')}`,
    read: ({ peer, status, vendor }, text) => ({
      fields: { syndrome: byStatus(fromDecimal(status)), vendorSyndrome: fromDecimal(vendor) },
      // A "Recv" request also posts to the send queue, to tell the peer that it is ready.
      side: sideOf(find(/(?:\(|req_type=)(Send|Flush|IPut)\b/i, text)),
      origin: { peer, device: find(/\bhca\s+([\w.-]+)/i, text) },
      quotable: {
        text: find(/(Got\s+completion.*?err[\s=]+\d+)/i, text)?.replace(/\s/g, '') ?? '',
        isQuotation: !/NCCL\s+WARN/i.test(text),
      },
    }),
  },
  {
    // Open MPI's openib BTL, which is decimal too.
    program: 'Open MPI',
    isDeviceNeutral: true,
    start: message`error polling(?: [HL]P CQ|$)`,
    whole: message`error polling [HL]P CQ with status.{1,80}?status number ${decimal('status')}.{1,120}?(?:vendor error ${decimal('vendor')}|opcode -?\d+ qp_idx)`,
    read: ({ status, vendor }, text, earlier) => {
      const [, host, peer] = /\bfrom\s+([\w.-]+)\s+to:\s*([\w.-]+)\s/i.exec(`${earlier} ${text}`) ?? [];
      return {
        fields: { syndrome: byStatus(fromDecimal(status)), vendorSyndrome: fromDecimal(vendor) },
        origin: { host, peer: peer === 'unknown' ? undefined : peer },
      };
    },
  },
  {
    // perftest's "syndrom" is the vendor code. Its client sends, and its server receives.
    program: 'perftest',
    isDeviceNeutral: true,
    start: message`Failed status(?:-| \d+:)`,
    whole: message`Failed status(?:-[^()]*\(| )${decimal('status')}\)?: wr_id -?\d+ syndrom ${hex('vendor')}`,
    read: ({ status, vendor }, text, earlier) => {
      const role = find(/error\s+at\s+(client|server)/i, `${earlier} ${text}`)?.toLowerCase();
      return {
        fields: { syndrome: byStatus(fromDecimal(status)), vendorSyndrome: fromHex(vendor) },
        side: role === undefined ? undefined : role === 'client' ? 'send' : 'receive',
      };
    },
  },
  {
    // The vendor's programming manual has this line, and many programs have copied it.
    program: 'a verbs program',
    isDeviceNeutral: true,
    start: message`got bad completion with status`,
    whole: message`got bad completion with status: ${hex('status')}, vendor syndrome: ${hex('vendor')}`,
    read: ({ status, vendor }) => ({
      fields: { syndrome: byStatus(fromHex(status)), vendorSyndrome: fromHex(vendor) },
    }),
  },
  {
    // The first line of DPDK's dump files.
    program: 'DPDK',
    start: message`Unexpected CQE error`,
    whole: message`Unexpected CQE error syndrome ${hex('syndrome')} CQN = \d+ (?<queue>[SR])QN = ${decimal('qpn')} wqe_counter = ${decimal('counter')}`,
    read: ({ syndrome, queue, qpn, counter }) => ({
      fields: {
        opcode: queue?.toUpperCase() === 'S' ? REQUESTER_ERROR : RESPONDER_ERROR,
        syndrome: fromHex(syndrome),
        qpn: fromDecimal(qpn),
        wqeCounter: fromDecimal(counter),
      },
    }),
  },
  {
    // Older kernels print "sqn" and no opcode, as only send queues were reported.
    program: 'mlx5e',
    start: message`(?<!(?:Requestor|Responder) )Error cqe on cqn`,
    whole: message`Error cqe on cqn \w+, ci \w+, s?qn ${hex('qpn')}, (?:opcode ${hex('opcode')}, )?syndrome ${hex('syndrome')}, vendor syndrome ${hex('vendor')}`,
    read: ({ qpn, opcode, syndrome, vendor }) => ({
      fields: {
        opcode: fromHex(opcode) ?? REQUESTER_ERROR,
        syndrome: fromHex(syndrome),
        vendorSyndrome: fromHex(vendor),
        qpn: fromHex(qpn),
      },
    }),
  },
  {
    program: 'mlx5_ib',
    start: message`\(pid \d+\): WC error`,
    whole: message`WC error: ${decimal('status')},`,
    read: ({ status }) => ({ fields: { syndrome: byStatus(fromDecimal(status)) } }),
  },
  {
    // With dynamic debug on; flushes and exceeded retries get no hex dump.
    program: 'mlx5_ib',
    start: message`mlx5_poll_one:\d+:\(pid \d+\): syndrome`,
    whole: message`\): syndrome ${hex('syndrome')}, vendor syndrome ${hex('vendor')}`,
    read: ({ syndrome, vendor }, _text, earlier) => {
      const role = find(/(Requestor|Responder)\s+error/i, earlier);
      const opcode = role && (/^Req/i.test(role) ? REQUESTER_ERROR : RESPONDER_ERROR);
      return { fields: { opcode: opcode || undefined, syndrome: fromHex(syndrome), vendorSyndrome: fromHex(vendor) } };
    },
  },
  {
    // Printed from the GPU; NCCL's device-side networking carries it too.
    program: 'DOCA GPUNetIO',
    start: message`got completion with err: syndrome=[\d]`,
    whole: message`syndrome=${hex('syndrome')}, vendor_err_synd=${hex('vendor')}, hw_err_synd=${hex('hardware')}, hw_synd_type=\w+, wqe_counter=${decimal('counter')}`,
    read: ({ syndrome, vendor, hardware, counter }) => ({
      fields: {
        syndrome: fromHex(syndrome),
        vendorSyndrome: fromHex(vendor),
        hardwareSyndrome: fromHex(hardware),
        wqeCounter: fromDecimal(counter),
      },
    }),
  },
];
