/** Open MPI's openib BTL, whose numbers are decimal. */
import { statuses } from '../../format/statuses.js';
import { decimal, type LogFormat, message, numberOf } from '../format.js';

export const format: LogFormat = {
  program: 'Open MPI',
  stems: ['error polling', 'polling LP', 'polling HP', 'status number'],
  signature: /btl_openib|Open MPI/i,
  messages: [
    {
      isDeviceNeutral: true,
      start: message`error polling(?: [HL]P CQ|$)`,
      whole: message`error polling [HL]P CQ with status.{1,80}?status number ${decimal('status')}.{1,120}?(?:vendor error ${decimal('vendor')}|opcode -?\d+ qp_idx)`,
      read: ({ status, vendor }, text, earlier) => {
        const [, host, peer] = /\bfrom\s+([\w.-]+)\s+to:\s*([\w.-]+)\s/i.exec(`${earlier} ${text}`) ?? [];
        return {
          status: statuses[Number(status)]?.name,
          fields: { vendorSyndrome: numberOf(vendor) },
          origin: { host, peer: peer === 'unknown' ? undefined : peer },
        };
      },
    },
  ],
};
