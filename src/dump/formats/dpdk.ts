/** DPDK's drivers/net/mlx5, which prints through rte_hexdump. */
import { CqeOpcode } from '../../format/opcodes.js';
import { decimal, hex, hexValue, type LogFormat, message, numberOf } from '../format.js';

const details = message`at \[\w+\], len=${decimal('length')}`;

export const format: LogFormat = {
  program: 'DPDK',
  stems: ['MLX5 Error', 'Unexpected CQE'],
  headers: [
    { content: 'error-cqe', start: message`MLX5 Error CQE:(?!")`, details },
    { content: 'completion-ring', start: message`MLX5 Error CQ:(?!")`, details },
    { content: 'send-ring', transport: 'eth', start: message`MLX5 Error SQ:(?!")`, details },
    { content: 'receive-ring', start: message`MLX5 Error RQ:(?!")`, details },
  ],
  messages: [
    {
      // The first line of a dump file.
      start: message`Unexpected CQE error`,
      whole: message`Unexpected CQE error syndrome ${hex('syndrome')} CQN = \d+ (?<queue>[SR])QN = ${decimal('qpn')} wqe_counter = ${decimal('counter')}`,
      read: ({ syndrome, queue, qpn, counter }) => ({
        fields: {
          opcode: queue?.toUpperCase() === 'S' ? CqeOpcode.REQ_ERR : CqeOpcode.RESP_ERR,
          syndrome: hexValue(syndrome),
          qpn: numberOf(qpn),
          wqeCounter: numberOf(counter),
        },
      }),
    },
  ],
};
