import { hex } from '../../base/hex.js';
import { integer, MAX_U8, MAX_U32, requireRange, unsigned64 } from '../../base/values.js';
import type { Access, Sge } from '../../wqe/index.js';
import { AddressHandle } from '../address-handle.js';
import type { Device } from '../device.js';
import { type ExportedRegion, importing, SharedResource } from '../exported.js';
import { addon } from '../native/addon.js';
import type { Shareable } from '../native/calls.js';
import type { Path } from '../path.js';
import type { QueuePairOptions } from '../queue-pair/options.js';
import type { QueuePair } from '../queue-pair/queue-pair.js';
import { readOnce } from '../read-once.js';
import { handleOf, type Resource } from '../resource.js';
import { SharedReceiveQueue, type SharedReceiveQueueOptions } from '../shared-receive-queue.js';
import { listOfRegionAccess, pagingFlag, regionFlags } from './access.js';
import type { DeviceMemory } from './device-memory.js';
import { IndirectKey, MemoryWindow } from './movable-keys.js';
import {
  allocateShared,
  checkedRegionAccess,
  type HostRegionOptions,
  MemoryRegion,
  type RegionOptions,
  requireSharedBytes,
} from './region.js';

export interface DeviceMemoryRegionOptions extends RegionOptions {
  readonly offset?: number;
  /** By default, up to the end of the memory. */
  readonly length?: number;
}

export class ProtectionDomain extends SharedResource {
  readonly device: Device;

  /** @internal */
  constructor(device: Device, created: Shareable, imported = false) {
    super('protection domain', created, device, imported);
    this.device = device;
  }

  /** Allocates `length` zeroed bytes and registers them. */
  allocMr(length: number, options?: HostRegionOptions): MemoryRegion {
    integer('length', length, 1, MAX_U32);
    return this.registerMr(allocateShared(length), options);
  }

  /** Registers bytes of a SharedArrayBuffer, which is kept alive until the region is closed. */
  registerMr(bytes: Uint8Array, { access = this.#defaultAccess(), onDemand }: HostRegionOptions = {}): MemoryRegion {
    const rights = checkedRegionAccess(access);
    const view = requireSharedBytes(bytes);
    const created = addon().registerMr(this.handle, view, regionFlags(rights) | pagingFlag(onDemand));
    return new MemoryRegion(this, { ...created, bytes: view, access: rights, onDemand });
  }

  /** A local buffer with no memory behind it, on mlx5. It reads as zeros, and discards what is written to it. */
  nullMr(length: number): Sge {
    const size = integer('length', length, 1, MAX_U32);
    const lkey = addon().nullKey(this.handle);
    this.device.keys.table.set({ key: lkey, kind: 'region', access: ['localWrite'] });
    return { address: 0n, length: size, lkey };
  }

  /** Registers any part of device memory. Addresses in the region count from 0. */
  registerDm(dm: DeviceMemory, options: DeviceMemoryRegionOptions = {}): MemoryRegion {
    handleOf('dm', dm);
    const { offset = 0, length = dm.length - offset, access = this.#defaultAccess() } = options;
    requireRange('the device memory', offset, length, dm.length);
    if (length === 0) throw new RangeError('the memory to register is empty');
    const rights = checkedRegionAccess(access);
    const created = addon().registerDm(this.handle, dm.handle, { offset, length, access: regionFlags(rights) });
    return new MemoryRegion(this, { ...created, address: 0n, length, access: rights });
  }

  /** Shares a region of the domain that this one was imported from. Closing it leaves the original. */
  importMr({ handle, address, access, bytes }: ExportedRegion): MemoryRegion {
    const facts = { address: unsigned64('address', address), access: listOfRegionAccess(access), bytes };
    const imported = importing('memory region', handle, (checked) => addon().importMr(this.handle, checked));
    return new MemoryRegion(this, { ...imported, ...facts }, true);
  }

  /** A type 2 window belongs to the queue pair that binds it, and can be invalidated. Type 1 belongs to the domain. */
  allocWindow(type: 1 | 2 = 2): MemoryWindow {
    return new MemoryWindow(this, type);
  }

  /** An interleaved layout takes one entry more than it has buffers. */
  createIndirectKey({ maxEntries = 4 }: { readonly maxEntries?: number } = {}): IndirectKey {
    return new IndirectKey(this, maxEntries);
  }

  createAh(path: Path): AddressHandle {
    return new AddressHandle(this, readOnce(path));
  }

  createSrq(options: SharedReceiveQueueOptions = {}): SharedReceiveQueue {
    return new SharedReceiveQueue(this, readOnce(options));
  }

  createQp(options: QueuePairOptions): QueuePair {
    return this.device.driver.createQp(this, readOnce(options));
  }

  /** @internal The region, window or indirect key that has this key now. */
  holderOfKey(name: string, key: number): Resource {
    // A window is listed under its first key, and each bind changes the low byte.
    for (let keyByte = 0; keyByte <= MAX_U8; keyByte++) {
      const owner = this.device.keys.ownerOf((integer(name, key) ^ keyByte) >>> 0);
      if (owner && (owner instanceof MemoryWindow ? owner.rkey === key : keyByte === 0)) return owner;
    }
    throw new RangeError(`${name} is ${hex(key)}, which is no key of ${this.device.name}`);
  }

  /** @internal The host memory that `buffer` names, if it lies in a region of this device. */
  hostBytes({ address, length, lkey }: Sge): Uint8Array | undefined {
    const owner = this.device.keys.ownerOf(lkey);
    if (!(owner instanceof MemoryRegion) || !owner.hasHostMemory) return undefined;
    const offset = Number(BigInt(address) - owner.address);
    return offset >= 0 && offset + length <= owner.length ? owner.bytes.subarray(offset, offset + length) : undefined;
  }

  #defaultAccess(): Access[] {
    return ['localWrite', ...this.device.driver.remoteAccess(this.device)];
  }
}
