/** Linux's Ethernet driver: en/txrx.h and wq.c in drivers/net/ethernet/mellanox/mlx5/core. */

import { CqeOpcode } from '../../format/opcodes.js';
import { decimal, hex, hexCodes, hexValue, type LogFormat, message } from '../format.js';

const start = message`(?<!(?:Requestor|Responder) )Error cqe on cqn(?! 0x%)`;

export const format: LogFormat = {
  program: 'mlx5e',
  stems: ['Error cqe', 'cqe on cqn', 'WQE DUMP'],
  headers: [
    { content: 'error-cqe', start, isAlsoReport: true },
    {
      content: 'wqe',
      transport: 'eth',
      start: message`WQE DUMP: WQ size(?! %)`,
      details: message`size ${decimal('blocks')} WQ cur size \d+, WQE index ${hex('index')}, len: ${decimal('length')}`,
    },
  ],
  messages: [
    {
      // Older kernels print "sqn" and no opcode, as only send queues were reported.
      start,
      whole: message`Error cqe on cqn \w+, ci \w+, s?qn ${hex('qpn')}, (?:opcode ${hex('opcode')}, )?syndrome ${hex('syndrome')}, vendor syndrome ${hex('vendor')}`,
      read: ({ qpn, opcode, ...codes }) => ({
        fields: { opcode: hexValue(opcode) ?? CqeOpcode.REQ_ERR, ...hexCodes(codes), qpn: hexValue(qpn) },
      }),
    },
  ],
};
