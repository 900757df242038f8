/** The vendor's programming manual has this line, and many programs have copied it. */
import { statuses } from '../../format/statuses.js';
import { hex, hexValue, type LogFormat, message } from '../format.js';

export const format: LogFormat = {
  program: 'a verbs program',
  stems: ['bad completion'],
  messages: [
    {
      isDeviceNeutral: true,
      start: message`got bad completion with status`,
      whole: message`got bad completion with status: ${hex('status')}, vendor syndrome: ${hex('vendor')}`,
      read: ({ status, vendor }) => ({
        status: statuses[hexValue(status) ?? 0]?.name,
        fields: { vendorSyndrome: hexValue(vendor) },
      }),
    },
  ],
};
