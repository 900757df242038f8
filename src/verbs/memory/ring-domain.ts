// The parent domains through which libmlx5 puts a direct queue's rings in the sandbox's memory.
import { RingMemory } from '../../sandbox/rings/memory.js';
import type { Device } from '../device.js';
import { addon } from '../native/addon.js';
import type { Handle } from '../native/calls.js';
import type { ProtectionDomain } from './protection-domain.js';

// The addon closes each with the domain that it was made from.
const ringDomains = new WeakMap<ProtectionDomain, Handle>();
const cqDomains = new WeakMap<Device, ProtectionDomain>();

export function ringDomainOf(pd: ProtectionDomain): Handle {
  const { handle } = pd;
  if (!ringDomains.has(pd)) ringDomains.set(pd, addon().createRingDomain(handle, RingMemory.allocateForLibrary).handle);
  return ringDomains.get(pd) as Handle;
}

/** A completion queue belongs to no domain, but its allocator must. */
export function cqRingDomainOf(device: Device): Handle {
  if (!cqDomains.has(device)) cqDomains.set(device, device.allocPd());
  return ringDomainOf(cqDomains.get(device) as ProtectionDomain);
}
