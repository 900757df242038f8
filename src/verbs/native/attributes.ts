// What the addon reports that users get as it is.

export interface DeviceAttributes {
  readonly firmware: string;
  readonly guid: bigint;
  readonly vendorId: number;
  readonly partId: number;
  readonly portCount: number;
  readonly maxQp: number;
  readonly maxQpWr: number;
  readonly maxSge: number;
  readonly maxCq: number;
  readonly maxCqe: number;
  readonly maxMr: number;
  readonly maxMrSize: bigint;
  readonly maxPd: number;
  readonly maxMw: number;
  readonly maxSrq: number;
  readonly maxSrqWr: number;
  /** Reads and atomics that a queue pair may have outstanding as requester, and as responder. */
  readonly maxRdAtomic: number;
  readonly maxDestRdAtomic: number;
  /** Bytes of device memory. This and the next two are 0 where the device lacks the feature. */
  readonly maxDmSize: number;
  readonly maxTso: number;
  readonly maxMemcpyLength: number;
  /** Only a queue pair with `memcpy` among its operations can copy, even by a raw WQE. */
  readonly memcpyPerQueuePair: boolean;
  readonly atomics: boolean;
  readonly onDemandPaging: boolean;
  /** How fast the timestamps of completions count, or 0 where there are none. */
  readonly clockKhz: number;
  /** `ibv_device_cap_flags`. */
  readonly capabilityFlags: number;
}

export interface QueuePairCaps {
  readonly maxSendWr: number;
  readonly maxRecvWr: number;
  readonly maxSendSge: number;
  readonly maxRecvSge: number;
  readonly maxInline: number;
  /** The largest raw WQE, and the send ring's size in 64-byte blocks. Both are 0 on other providers than mlx5. */
  readonly maxWqeBytes: number;
  readonly ringBlocks: number;
}
