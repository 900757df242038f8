/** NVSHMEM's transports, which DeepEP uses too. The number after "non-zero status" is an errno, or its own code 7. */

import { CqeOpcode } from '../../format/opcodes.js';
import { find, hex, hexCodes, hexValue, type LogFormat, message, numberOf } from '../format.js';

const INTERNAL_ERROR = 7;
const QPN_BITS = 24;

function errnoOf(text: string): number | undefined {
  const status = numberOf(find(/non-zero\s*status:\s*-?(\d+)/i, text));
  return status === INTERNAL_ERROR ? undefined : status;
}

export const format: LogFormat = {
  program: 'NVSHMEM',
  stems: ['got completion', 'ibdevx completion', 'mlx5dv devx', 'with syndrome'],
  signature: /nvshmem|\bib(?:rc|gda|devx)\.cpp|non-zero\s*status:/i,
  messages: [
    {
      // ibgda_device.cuh. Only a send queue is polled from the GPU.
      start: message`got completion with err:(?: syndrome=\d| $)`,
      whole: message`syndrome=${hex('syndrome')}, vendor_err_synd=${hex('vendor')}, hw_err_synd=${hex('hardware')}, hw_synd_type=\w+, wqe_counter=(?<counter>\w+), s_wqe_opcode_qpn=${hex('word')}`,
      read: ({ counter, word = '', ...codes }) => ({
        fields: {
          opcode: CqeOpcode.REQ_ERR,
          ...hexCodes(codes),
          wqeCounter: numberOf(counter),
          wqeOpcode: Number.parseInt(word, 16) >>> QPN_BITS,
          qpn: Number.parseInt(word, 16) % 2 ** QPN_BITS,
        },
      }),
    },
    {
      start: message`Got ibdevx completion`,
      whole: message`hws: ${hex('hardware')},? ves: ${hex('vendor')}, syn: ${hex('syndrome')}`,
      read: (codes) => ({ fields: hexCodes(codes) }),
    },
    {
      start: message`Error in mlx5dv_devx_\w+ for`,
      whole: message`mlx5dv_devx_\w+ for (?<name>\w+)\s+with syndrome ${hex('syndrome')}`,
      read: ({ name = '', syndrome }, text) => ({
        notice: { kind: 'command', command: name.toUpperCase(), syndrome: hexValue(syndrome), errno: errnoOf(text) },
      }),
    },
  ],
};
