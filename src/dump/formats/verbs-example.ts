/** The vendor's programming manual has these lines, and many programs have copied them. */
import { statuses } from '../../format/statuses.js';
import { hex, hexValue, type LogFormat, message } from '../format.js';

export const format: LogFormat = {
  program: 'a verbs program',
  stems: ['bad completion', 'completion with'],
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
    {
      isDeviceNeutral: true,
      start: message`Completion with status ${hex('status')} was found`,
      read: ({ status }) => ({ status: statuses[hexValue(status) ?? 0]?.name }),
    },
  ],
};
