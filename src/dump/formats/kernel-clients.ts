/** The kernel's users of RDMA: NVMe over Fabrics, iSER, SRP, NFS and RDS. They word a status with ib_wc_status_msg. */
import type { LogFormat } from '../format.js';

export const format: LogFormat = {
  program: "the kernel's RDMA clients",
  stems: [],
  signature: /\b(?:nvme\s+nvme\d+|nvmet_rdma|isert?|ib_srpt?|(?:rpc|svc|xprt)rdma|RDS\/IB):/i,
  details: (text) => ({
    side: /\bRECV\b/i.test(text) ? 'receive' : undefined,
    isRoutine: /WR\s*flushed/i.test(text),
  }),
};
