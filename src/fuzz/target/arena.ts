import type { Device, MemoryRegion, ProtectionDomain } from '../../verbs/index.js';
import { ARENA_BYTES, ARENA_START, Keys, pristine, type TestbedKey, testbedKeys } from '../cases/testbed.js';

const PAGE_BYTES = 4096;
const KEY_BYTE_BITS = 8;

/** The testbed's memory and regions on a device. */
export class Arena {
  readonly pd: ProtectionDomain;
  readonly bytes: Buffer;
  /** What to add to an address of the testbed. It is whole pages, so that alignment is kept. */
  readonly shift: number;
  /** By position in `testbedKeys`. */
  readonly regions: (MemoryRegion | undefined)[];
  /** The key that was destroyed last. Older ones' indexes are given out again. */
  staleKey: number;
  readonly #firstIndex: number;
  #lastIndex = 0;

  constructor(device: Device) {
    this.pd = device.allocPd();
    const block = this.pd.allocMr(ARENA_BYTES + PAGE_BYTES);
    const skipped = -Number(block.address) & (PAGE_BYTES - 1);
    this.shift = Number(block.address) + skipped - ARENA_START;
    this.bytes = Buffer.from(block.bytes.buffer, skipped, ARENA_BYTES);
    this.#firstIndex = block.lkey >>> KEY_BYTE_BITS;
    block.close();
    this.restore();

    const foreignPd = device.allocPd();
    this.regions = testbedKeys.map((key) =>
      key.kind === 'region' ? this.#register(key === Keys.foreign ? foreignPd : this.pd, key) : undefined,
    );
    const stale = this.regionOf(Keys.stale);
    this.staleKey = stale.lkey;
    stale.close();
  }

  noteKey(key: number): void {
    this.#lastIndex = Math.max(this.#lastIndex, key >>> KEY_BYTE_BITS);
  }

  /** Whether the software NIC, which counts its indexes up, may have given this one to any target pair or library of ours. */
  mayBeLive(key: number): boolean {
    return key >>> KEY_BYTE_BITS >= this.#firstIndex && key >>> KEY_BYTE_BITS <= this.#lastIndex;
  }

  regionOf(key: TestbedKey): MemoryRegion {
    return this.regions[testbedKeys.indexOf(key)] as MemoryRegion;
  }

  restore(): void {
    Buffer.prototype.copy.call(pristine, this.bytes);
  }

  #register(pd: ProtectionDomain, key: TestbedKey): MemoryRegion {
    const offset = key.address - ARENA_START;
    const access = key === Keys.remote ? [...key.access, 'bindWindow' as const] : key.access;
    return pd.registerMr(this.bytes.subarray(offset, offset + key.length), { access });
  }
}
