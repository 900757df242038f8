export type { RegionAccess } from './access.js';
export type { AddressHandle } from './address-handle.js';
export type { AsyncEvent } from './async-event.js';
export {
  type Completion,
  CompletionError,
  type CompletionOpcode,
  type CompletionStatus,
  statusText,
} from './completion.js';
export type { CompletionChannel } from './completion-channel.js';
export { CompletionList } from './completion-list.js';
export type { CompletionQueue, CompletionQueueOptions } from './completion-queue.js';
export type { ConnectOptions, QueuePairAddress } from './connection.js';
export type { Device } from './device.js';
export type { DeviceAttributes, GidEntry, Mtu, PortAttributes } from './device-info.js';
export type { DeviceMemory } from './device-memory.js';
export { type DeviceInfo, importDevice, listDevices, openDevice } from './discovery.js';
export {
  type EfaAddressAttributes,
  type EfaCapability,
  type EfaDeviceAttributes,
  type EfaRegionAttributes,
  efa,
} from './efa/queries.js';
export { type Endpoint, type EndpointDetails, type EndpointOptions, GRH_BYTES } from './endpoint.js';
export { QueueFullError, TimeoutError, ValidationError, VerbsError } from './errors.js';
export type { ExportedDevice, ExportedObject, ExportedRegion } from './exported.js';
export type { Loopback, LoopbackOptions } from './loopback.js';
export type { MemoryRange, MemoryRegion } from './memory-region.js';
export type { IndirectKey, MemoryWindow } from './movable-keys.js';
export type { Path } from './path.js';
export type { ProtectionDomain } from './protection-domain.js';
export type { Operation, QueuePairCaps, QueuePairOptions, QueueTransport } from './qp-options.js';
export type { QueuePairAttributes, QueuePairState } from './qp-state.js';
export type { QueuePair } from './queue-pair.js';
export type { OrdinaryRequest, Request, RequestRoute, SendOptions } from './requests.js';
export type { SharedReceiveQueue, XrcDomain } from './shared-receive-queue.js';
export { softwareNic } from './software-nic.js';
export type { WaitOptions } from './wait.js';
