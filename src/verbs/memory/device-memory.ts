import { integer, MAX_I32, requireBytes, requireRange } from '../../base/values.js';
import type { DeviceBase } from '../device-info.js';
import { SharedResource } from '../exported.js';
import { addon } from '../native/addon.js';
import type { Shareable } from '../native/calls.js';
import { explaining, notSupported } from '../native/errors.js';

// The card's memory is copied in 32-bit words.
const COPY_UNIT = 4;

export interface DeviceMemoryOptions {
  /** In bytes, a power of two. */
  readonly alignment?: number;
}

/** Memory on the card. Register it with `pd.registerDm()` to use it in requests. */
export class DeviceMemory extends SharedResource {
  readonly length: number;

  /** @internal */
  constructor(device: DeviceBase, created: Shareable & { length: number }, imported = false) {
    super('device memory', created, device, imported);
    this.length = created.length;
  }

  /** Copies `bytes` in. The offset and the length must be multiples of 4. */
  write(offset: number, bytes: Uint8Array): void {
    this.#checkCopy(offset, requireBytes('bytes', bytes).length);
    addon().writeDm(this.handle, offset, bytes);
  }

  /** Copies bytes out, by default all of them. The offset and the length must be multiples of 4. */
  read(offset = 0, length = this.length - offset): Uint8Array {
    this.#checkCopy(offset, length);
    const bytes = new Uint8Array(length);
    addon().readDm(this.handle, offset, bytes);
    return bytes;
  }

  #checkCopy(offset: number, length: number): void {
    requireRange('the device memory', offset, length, this.length);
    for (const [name, value] of Object.entries({ offset, length })) {
      if (value % COPY_UNIT !== 0) throw new RangeError(`${name} ${value} is not a multiple of ${COPY_UNIT}`);
    }
  }
}

export function allocateDeviceMemory(device: DeviceBase, length: number, options: DeviceMemoryOptions): DeviceMemory {
  const { alignment = 1 } = options;
  integer('length', length, 1, Number.MAX_SAFE_INTEGER);
  const logAlignment = Math.log2(integer('alignment', alignment, 1, MAX_I32));
  if (!Number.isInteger(logAlignment)) throw new RangeError(`alignment must be a power of two, not ${alignment}`);
  const { maxDmSize } = device.attributes;
  if (maxDmSize === 0) throw notSupported('ibv_alloc_dm', `${device.name} has no device memory`);

  const created = explaining(
    () => addon().allocDm(device.handle, length, logAlignment),
    ({ code }) => {
      if (length > maxDmSize) return `${length} bytes is more than the ${maxDmSize} that ${device.name} has`;
      if (code !== 'ENOMEM') return undefined;
      return `out of device memory: ${length} bytes do not fit in what is free of ${maxDmSize}`;
    },
  );
  return new DeviceMemory(device, created);
}
