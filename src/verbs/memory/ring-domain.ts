// The addon's side of direct queues, and the memory that libmlx5 asks for while it creates one.
import { sandbox } from '../../sandbox/sandbox.js';
import type { Device } from '../device.js';
import { notSupported } from '../native/errors.js';
import type { ProtectionDomain } from './protection-domain.js';
import { addon } from '../native/addon.js';
import type { Handle } from '../native/calls.js';

export interface QueueRings {
  readonly handle: Handle;
  readonly sendRing: number;
  readonly sendBlocks: number;
  readonly receiveRing: number;
  readonly receiveEntries: number;
  readonly receiveStride: number;
}

export interface DirectCalls {
  createRingDomain(pd: Handle, allocate: (size: number, alignment: number) => number): { handle: Handle };
  openDoorbell(qp: Handle, notice: number): QueueRings;
  ringSend(doorbell: Handle): void;
  ringReceive(doorbell: Handle): void;
  locateCq(cq: Handle): { number: number; ring: number; entries: number; stride: number; doorbellRecord: number };
}

/** A doorbell record gets a cache line to itself, since the card reads it. */
const CACHE_LINE_BYTES = 64;

let allocated: number[] = [];

/** libmlx5 calls this, and takes 0 as having run out of memory. */
function allocateRing(size: number, alignment: number): number {
  try {
    const address = sandbox().allocate(Math.max(size, CACHE_LINE_BYTES), Math.max(alignment, CACHE_LINE_BYTES));
    allocated.push(address);
    return address;
  } catch {
    return 0;
  }
}

// The addon closes each with the domain that it was made from.
const ringDomains = new WeakMap<ProtectionDomain, Handle>();
const cqDomains = new WeakMap<Device, ProtectionDomain>();

/** The parent domain of `pd` whose queues lie in the sandbox's memory. */
export function ringDomainOf(pd: ProtectionDomain): Handle {
  const { handle } = pd;
  if (!ringDomains.has(pd)) ringDomains.set(pd, addon<DirectCalls>().createRingDomain(handle, allocateRing).handle);
  return ringDomains.get(pd) as Handle;
}

/** A completion queue belongs to no domain, but its allocator must. */
export function cqRingDomainOf(device: Device): Handle {
  if (device.provider !== 'mlx5')
    throw notSupported('mlx5dv_init_obj', `direct queues need an mlx5 device, and ${device.name} is not one`);
  if (!cqDomains.has(device)) cqDomains.set(device, device.allocPd());
  return ringDomainOf(cqDomains.get(device) as ProtectionDomain);
}

/** Runs `create`, and gives the blocks that libmlx5 took meanwhile, for the caller to free once the queue is gone. */
export function withRings<T>(create: () => T): { created: T; blocks: number[] } {
  const blocks: number[] = [];
  allocated = blocks;
  try {
    return { created: create(), blocks };
  } catch (error) {
    for (const block of blocks) sandbox().release(block);
    throw error;
  }
}
