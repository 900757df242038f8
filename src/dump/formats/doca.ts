/** DOCA GPUNetIO prints from the GPU. NCCL's device-side networking carries it too. */
import { decimal, hex, hexCodes, type LogFormat, message, numberOf } from '../format.js';

export const format: LogFormat = {
  program: 'DOCA GPUNetIO',
  stems: ['got completion', 'vendor err synd'],
  messages: [
    {
      start: message`got completion with err:(?: syndrome=\d| $)`,
      // NVSHMEM prints the same words, and then goes on.
      whole: message`syndrome=${hex('syndrome')}, vendor_err_synd=${hex('vendor')}, hw_err_synd=${hex('hardware')}, hw_synd_type=\w+, wqe_counter=${decimal('counter')}(?!,)`,
      read: (groups) => ({ fields: { ...hexCodes(groups), wqeCounter: numberOf(groups.counter) } }),
    },
  ],
};
