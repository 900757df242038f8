import { integer, requireBytes, requireRange } from '../../base/values.js';
import { type ExportedRegion, SharedResource } from '../exported.js';
import { addon } from '../native/addon.js';
import type { Created, RegionDetails } from '../native/calls.js';
import { optionalHandleOf } from '../resource.js';
import { accessOfFlags, listOfRegionAccess, pagingFlag, type RegionAccess, regionFlags } from './access.js';
import type { MemoryRange } from './device-keys.js';
import type { ProtectionDomain } from './protection-domain.js';

const isSmall = (value: number): boolean => typeof value === 'number' && (value & 0x7fff_ffff) === value;

export interface RegionOptions {
  /** The default is every right that the device has, but `bindWindow`. */
  readonly access?: readonly RegionAccess[];
}

export interface HostRegionOptions extends RegionOptions {
  /** Pins nothing: the device takes each page when it needs it. */
  readonly onDemand?: boolean;
}

export interface PrefetchOptions {
  readonly offset?: number;
  /** By default, up to the end of the region. */
  readonly length?: number;
  /** Whether the device is going to write the pages. By default, whether it may. */
  readonly write?: boolean;
}

export interface RegionChanges extends RegionOptions {
  readonly bytes?: Uint8Array;
  readonly pd?: ProtectionDomain;
}

interface RegionFacts extends RegionDetails {
  readonly access: readonly RegionAccess[];
  readonly bytes?: Uint8Array | undefined;
  readonly onDemand?: boolean | undefined;
}

/** JavaScript can detach or shrink any other kind of buffer while the device still writes to it. */
export function requireSharedBytes(bytes: unknown): Uint8Array {
  const view = requireBytes('the memory to register', bytes);
  if (!(view.buffer instanceof SharedArrayBuffer)) {
    throw new TypeError('the memory to register must be in a SharedArrayBuffer; pd.allocMr() makes one');
  }
  if (view.length === 0) throw new RangeError('the memory to register is empty');
  return view;
}

/**
 * Under `RDMAV_FORK_SAFE`, a child gets none of the pages that a region touches, and would crash for lack of the heap
 * beside it. A growable buffer has whole pages of its own, but costs a mapping, so it is used only then.
 */
export function allocateShared(length: number): Uint8Array {
  const options = addon().isForkSafe() ? { maxByteLength: length } : undefined;
  return new Uint8Array(Reflect.construct(SharedArrayBuffer, [length, options]) as SharedArrayBuffer, 0, length);
}

export function checkedRegionAccess(given: readonly RegionAccess[]): RegionAccess[] {
  const access = listOfRegionAccess(given);
  const needsLocalWrite = access.find((right) => right === 'remoteWrite' || right === 'remoteAtomic');
  if (needsLocalWrite && !access.includes('localWrite')) {
    throw new RangeError(`access ${needsLocalWrite} needs localWrite too`);
  }
  return access;
}

/** Whether Linux pins the pages for writing. */
const isWritable = (access: readonly RegionAccess[]): boolean =>
  access.includes('localWrite') || access.includes('bindWindow');

/** Registered memory. One over device memory is zero-based: its address is 0. */
export class MemoryRegion extends SharedResource implements MemoryRange {
  #pd: ProtectionDomain;
  #facts: RegionFacts;

  /** @internal */
  constructor(pd: ProtectionDomain, facts: Created & RegionFacts, imported = false) {
    super('memory region', facts, pd, imported);
    this.#pd = pd;
    this.#facts = facts;
    this.#publishKeys();
  }

  get address(): bigint {
    return this.#openFacts().address;
  }

  get length(): number {
    return this.#openFacts().length;
  }

  get lkey(): number {
    return this.#openFacts().lkey;
  }

  get rkey(): number {
    return this.#openFacts().rkey;
  }

  get access(): readonly RegionAccess[] {
    return this.#openFacts().access;
  }

  /** The memory itself. It stays readable after the region is closed. */
  get bytes(): Uint8Array {
    if (this.#facts.bytes) return this.#facts.bytes;
    throw new TypeError('this region has no host memory here; copy to and from device memory with write() and read()');
  }

  /** @internal */
  get hasHostMemory(): boolean {
    return this.#facts.bytes !== undefined;
  }

  /** Part of the region, by default up to its end. */
  range(offset: number, length: number = this.length - offset): MemoryRange {
    const { address, length: size, lkey, rkey } = this.#openFacts();
    // V8 adds a 32-bit offset to a 64-bit address in line, and anything else in its runtime, ten times slower.
    if (
      typeof offset === 'number' &&
      typeof length === 'number' &&
      isSmall(offset) &&
      isSmall(length) &&
      offset + length <= size
    ) {
      return { address: BigInt.asUintN(64, address + BigInt(offset | 0)), length, lkey, rkey };
    }
    requireRange('the region', offset, length, size);
    return { address: address + BigInt(offset), length, lkey, rkey };
  }

  /** Changes the memory, the rights or the protection domain. The keys may change with them. */
  reregister({ bytes, access, pd }: RegionChanges): void {
    if (!bytes && !access && !pd) throw new RangeError('reregister() needs bytes, access or pd');
    const rights = access && checkedRegionAccess(access);
    const given = bytes && requireSharedBytes(bytes);
    // Pages that were pinned for reading must be pinned again before they can be written.
    const view = given ?? (rights && isWritable(rights) && !isWritable(this.access) ? this.#facts.bytes : undefined);
    const changes = {
      bytes: view,
      access: rights && regionFlags(rights) | pagingFlag(this.#facts.onDemand),
      pd: optionalHandleOf('pd', pd),
    };
    const details = addon().reregisterMr(this.handle, changes);
    this.#withdrawKeys();
    this.#pd = pd ?? this.#pd;
    this.#facts = {
      ...this.#facts,
      ...details,
      bytes: bytes ?? this.#facts.bytes,
      access: rights ?? this.#facts.access,
    };
    this.#publishKeys();
  }

  /** Brings in pages of a region that was registered `onDemand`, so that the device does not wait for them. */
  prefetch({ offset = 0, length = this.length - offset, write = isWritable(this.access) }: PrefetchOptions = {}): void {
    if (!this.#openFacts().onDemand)
      throw new TypeError('only a region that was registered onDemand can be prefetched');
    if (write && !isWritable(this.access)) throw new RangeError('a prefetch for writing needs access localWrite');
    requireRange('the region', offset, length, this.length);
    addon().prefetchMr(this.handle, { offset: integer('offset', offset), length: integer('length', length), write });
  }

  override export(): ExportedRegion {
    const { address, access, bytes } = this.#openFacts();
    return { ...super.export(), address, access, bytes };
  }

  /** @internal */
  protected override onClosed(): void {
    this.#withdrawKeys();
  }

  #openFacts(): RegionFacts {
    if (this.closed) throw this.closedError();
    return this.#facts;
  }

  #publishKeys(): void {
    const { lkey, address, length } = this.#facts;
    const access = accessOfFlags(regionFlags(this.#facts.access));
    this.#pd.device.keys.publish(this, {
      key: lkey,
      pd: this.#pd.kernelHandle,
      kind: 'region',
      address,
      length,
      access,
    });
  }

  #withdrawKeys(): void {
    this.#pd.device.keys.withdraw(this, this.#facts.lkey);
  }
}
