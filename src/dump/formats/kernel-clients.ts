/** The kernel's users of RDMA: NVMe over Fabrics, iSER, SRP, NFS and RDS. They word a status with ib_wc_status_msg. */
import { statuses } from '../../format/statuses.js';
import { decimal, type LogFormat, message } from '../format.js';

export const format: LogFormat = {
  program: "the kernel's RDMA clients",
  stems: ['srp  failed', 'for ioctx'],
  messages: [
    {
      isDeviceNeutral: true,
      // SRP's target, and its older initiator, give only the number.
      start: message`(?:ib_srp: failed (?:send|receive)|for ioctx \S+ (?:failed )?with) status ${decimal('status')}`,
      read: ({ status }, text) => ({
        status: statuses[Number(status)]?.name,
        side: /receiv/i.test(text) ? 'receive' : 'send',
        isRoutine: statuses[Number(status)]?.name === 'wr_flush_err',
      }),
    },
  ],
  signature: /\b(?:nvme\s+nvme\d+|nvmet_rdma|isert?|ib_srpt?|(?:rpc|svc|xprt)rdma|RDS\/IB):/i,
  details: (text) => ({
    side: /\bRECV\b/i.test(text) ? 'receive' : undefined,
    isRoutine: /WR\s*flushed/i.test(text),
  }),
};
