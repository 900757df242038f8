export { GRH_BYTES } from '../format/context.js';
export type { Operation, QueueTransport } from '../format/operations.js';
export { type CompletionStatus, statusText } from '../format/statuses.js';
export type { AddressHandle } from './address-handle.js';
export type { AsyncEvent } from './async-event.js';
export type { CompletionChannel } from './completion/channel.js';
export type {
  Completion,
  CompletionOpcode,
} from './completion/completion.js';
export { CompletionError } from './completion/error.js';
export { CompletionList } from './completion/list.js';
export type { CompletionQueue, CompletionQueueOptions } from './completion/queue.js';
export type { Device } from './device.js';
export type { GidEntry, Mtu, PortAttributes } from './device-info.js';
export { type DeviceInfo, importDevice, listDevices, openDevice } from './discovery.js';
export type { Endpoint, EndpointDetails, EndpointOptions } from './endpoint.js';
export { TimeoutError, ValidationError } from './errors.js';
export type { ExportedDevice, ExportedObject, ExportedRegion } from './exported.js';
export type { Loopback, LoopbackOptions } from './loopback.js';
export type { RegionAccess } from './memory/access.js';
export type { MemoryRange } from './memory/device-keys.js';
export type { DeviceMemory } from './memory/device-memory.js';
export type { IndirectKey, MemoryWindow } from './memory/movable-keys.js';
export type { ProtectionDomain } from './memory/protection-domain.js';
export type { MemoryRegion } from './memory/region.js';
export type { DeviceAttributes, QueuePairCaps } from './native/attributes.js';
export { QueueFullError, VerbsError } from './native/errors.js';
export type { Path } from './path.js';
export {
  type EfaAddressAttributes,
  type EfaCapability,
  type EfaDeviceAttributes,
  type EfaRegionAttributes,
  efa,
} from './providers/efa/queries.js';
export type { ConnectOptions, QueuePairAddress } from './queue-pair/connection.js';
export type { QueuePairOptions } from './queue-pair/options.js';
export type { QueuePair } from './queue-pair/queue-pair.js';
export type { QueuePairAttributes, QueuePairState } from './queue-pair/state.js';
export type {
  OrdinaryRequest,
  PostOptions,
  RawPostOptions,
  ReceiveOptions,
  Request,
  RequestRoute,
  SendOptions,
} from './request/types.js';
export type { Liberty, LibertyTaken, Schedule, ScheduleOptions } from './schedule.js';
export type { SharedReceiveQueue, XrcDomain } from './shared-receive-queue.js';
export { softwareNic } from './software-nic.js';
export type { WaitOptions } from './wait.js';
