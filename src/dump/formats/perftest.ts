/** perftest's "syndrom" is the vendor code. Its client sends, and its server receives. */
import { statuses } from '../../format/statuses.js';
import { decimal, find, hex, hexValue, type LogFormat, message } from '../format.js';

export const format: LogFormat = {
  program: 'perftest',
  stems: ['Failed status', ' syndrom '],
  messages: [
    {
      isDeviceNeutral: true,
      start: message`Failed status(?:-| \d+:)`,
      whole: message`Failed status(?:-[^()]*\(| )${decimal('status')}\)?: wr_id -?\d+ syndrom ${hex('vendor')}`,
      read: ({ status, vendor }, text, earlier) => {
        const role = find(/error\s+at\s+(client|server)/i, `${earlier} ${text}`)?.toLowerCase();
        return {
          status: statuses[Number(status)]?.name,
          fields: { vendorSyndrome: hexValue(vendor) },
          side: role === undefined ? undefined : role === 'client' ? 'send' : 'receive',
        };
      },
    },
  ],
};
