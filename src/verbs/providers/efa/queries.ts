import type { AddressHandle } from '../../address-handle.js';
import type { Device } from '../../device.js';
import type { MemoryRegion } from '../../memory/region.js';
import { handleOf } from '../../resource.js';
import { queryLibefa } from './library.js';

// In the order of the EFADV_DEVICE_ATTR_CAPS_ bits.
const CAPABILITIES = [
  'rdma_read',
  'rnr_retry',
  'cq_with_sgid',
  'rdma_write',
  'unsolicited_write_recv',
  'cq_with_ext_mem_dmabuf',
  'comp_cntr',
] as const;
const FLAG_BITS = 32;

/** The `EFADV_DEVICE_ATTR_CAPS_` name in lower case, or the number of a bit that is newer than wqekit. */
export type EfaCapability = (typeof CAPABILITIES)[number] | `unknown_${number}`;

export interface EfaDeviceAttributes {
  readonly maxSendWr: number;
  /** Receives of one buffer each. Those with more buffers share the same room. */
  readonly maxRecvWr: number;
  readonly maxSendSge: number;
  readonly maxRecvSge: number;
  readonly maxInline: number;
  /** Bytes in one read or write. A send's limit is the port's `maxMessageSize`. */
  readonly maxRdmaSize: number;
  /** What the card and the loaded libefa can both do. */
  readonly capabilities: readonly EfaCapability[];
}

export interface EfaAddressAttributes {
  /** A receive from this address has it as its `sourceLid`. */
  readonly number: number;
}

/** The interconnect through which the card reaches a region, for each use. One that it does not report is absent. */
export interface EfaRegionAttributes {
  readonly recvInterconnectId?: number;
  readonly rdmaReadInterconnectId?: number;
  readonly rdmaRecvInterconnectId?: number;
}

export function capabilityNames(flags: number): EfaCapability[] {
  const bits = Array.from({ length: FLAG_BITS }, (_, bit) => bit).filter((bit) => (flags >>> bit) & 1);
  return bits.map((bit): EfaCapability => CAPABILITIES[bit] ?? `unknown_${bit}`);
}

/** EFA's direct verbs. Its queues are made with `createCq` and `createQp`, as on any device. */
export const efa = {
  /** `efadv_query_device`. */
  queryDevice(device: Device): EfaDeviceAttributes {
    const { capabilityFlags, ...limits } = queryLibefa((calls) => calls.efaQueryDevice(handleOf('device', device)));
    return { ...limits, capabilities: capabilityNames(capabilityFlags) };
  },

  /** `efadv_query_ah`. */
  queryAh(ah: AddressHandle): EfaAddressAttributes {
    return queryLibefa((calls) => calls.efaQueryAh(handleOf('ah', ah)));
  },

  /** `efadv_query_mr`, which needs rdma-core 50 or later. */
  queryMr(mr: MemoryRegion): EfaRegionAttributes {
    return queryLibefa((calls) => calls.efaQueryMr(handleOf('mr', mr)));
  },
} as const;
