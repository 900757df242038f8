import type { FuzzTransport } from '../cases/case.js';

/** What the prediction must know of the device. A finding keeps it, so that it can be explained with no device. */
export interface Profile {
  readonly device: string;
  readonly simulated: boolean;
  /** Only cases that stay inside the fuzzer's own queues and memory are posted. */
  readonly confined: boolean;
  readonly firmware: string;
  readonly vendorId: number;
  readonly partId: number;
  readonly linkLayer: 'ib' | 'roce';
  readonly mtu: number;
  /** 0 when it cannot copy. */
  readonly maxMemcpyBytes: number;
  readonly transports: readonly FuzzTransport[];
}
