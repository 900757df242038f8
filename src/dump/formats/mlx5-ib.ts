/** Linux's RDMA driver: cq.c and qp.c in drivers/infiniband/hw/mlx5. */

import { CqeOpcode } from '../../format/opcodes.js';
import { statuses, statusNamed } from '../../format/statuses.js';
import { decimal, find, hex, hexCodes, type LogFormat, message, numberOf } from '../format.js';
import { statusInWords } from '../general/statuses.js';

export const format: LogFormat = {
  program: 'mlx5_ib',
  stems: ['dump error cqe', 'WC error', 'mlx5 poll one', 'vendor syndrome', 'unrecognized status'],
  headers: [
    // Before and after the status moved into the header.
    { content: 'error-cqe', start: message`dump error cqe(?!\\n")` },
    { content: 'error-cqe', start: message`dump_cqe:\d+:\(pid \d+\): WC error`, isAlsoReport: true },
  ],
  messages: [
    {
      start: message`\(pid \d+\): WC error`,
      whole: message`WC error: ${decimal('status')},`,
      read: ({ status }) => ({ status: statuses[Number(status)]?.name }),
    },
    {
      // With dynamic debug on; flushes and exceeded retries get no hex dump.
      start: message`mlx5_poll_one:\d+:\(pid \d+\): syndrome`,
      whole: message`\): syndrome ${hex('syndrome')}, vendor syndrome ${hex('vendor')}`,
      read: (codes, _text, earlier) => {
        const role = find(/(Requestor|Responder)\s+error/i, earlier);
        const opcode = role && (/^Req/i.test(role) ? CqeOpcode.REQ_ERR : CqeOpcode.RESP_ERR);
        return { fields: { opcode: opcode || undefined, ...hexCodes(codes) } };
      },
    },
    {
      // The driver words the raw syndrome as if it were a verbs status, so the words are turned back into the number.
      start: message`/\d+: QP \d+ error:`,
      whole: message`(?<device>[\w.-]{1,64})/\d+: QP ${decimal('qpn')} error:(?<words>[^()]{1,80})\(${hex('vendor')}\s+\w+\s+${hex('hardware')}\)`,
      read: ({ device, qpn, words = '', ...codes }) => {
        const syndrome = statusNamed(statusInWords(words))?.code;
        const isMisnamed = syndrome !== undefined && statuses[syndrome]?.syndrome !== syndrome;
        return {
          fields: { ...hexCodes(codes), syndrome, qpn: numberOf(qpn) },
          origin: {
            device,
            notes: isMisnamed ? ["the kernel's words for this syndrome name another status"] : undefined,
          },
        };
      },
    },
  ],
};
