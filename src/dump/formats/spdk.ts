/** SPDK's NVMe over Fabrics target and initiator. */
import type { LogFormat } from '../format.js';

export const format: LogFormat = {
  program: 'SPDK',
  stems: [],
  signature: /\brdma\w*\.c: *\d+:\w+: \*(?:ERROR|WARNING|NOTICE|DEBUG)\*/i,
};
