import { type AsyncEvent, eventType } from './async-event.js';
import { CompletionChannel } from './completion/channel.js';
import type { CompletionQueue, CompletionQueueOptions } from './completion/queue.js';
import { DeviceBase } from './device-info.js';
import { Endpoint, type EndpointOptions } from './endpoint.js';
import { type ExportedDevice, type ExportedObject, importing } from './exported.js';
import { Loopback, type LoopbackOptions } from './loopback.js';
import { allocateDeviceMemory, DeviceMemory, type DeviceMemoryOptions } from './memory/device-memory.js';
import { ProtectionDomain } from './memory/protection-domain.js';
import { addon, setReadableListener } from './native/addon.js';
import type { Handle, OpenedDevice } from './native/calls.js';
import { efaProvider } from './providers/efa/provider.js';
import { mlx5Provider } from './providers/mlx5.js';
import type { Provider } from './providers/provider.js';
import { standardProvider } from './providers/standard.js';
import { readOnce } from './read-once.js';
import { XrcDomain } from './shared-receive-queue.js';
import { softwareNic } from './software-nic.js';
import { type WaitOptions, WaitQueue } from './wait.js';

const AMAZON_VENDOR_ID = 0x1d0f;

/** An open RDMA device. Get one from `openDevice()`. */
export class Device extends DeviceBase {
  /** True for the software NIC. */
  readonly simulated: boolean;
  readonly provider: 'mlx5' | 'efa' | 'other';
  /** @internal */
  readonly driver: Provider;
  readonly #descriptor: number;
  readonly #events = new WaitQueue<AsyncEvent>({
    take: () => this.pollEvent(),
    watch: () => {
      setReadableListener(this.handle, () => this.#events.wake());
      addon().watchAsyncEvents(this.handle);
    },
    idle: () => {
      if (!this.closed) setReadableListener(this.handle, undefined);
    },
    describeTimeout: (milliseconds) => `no event from ${this.name} within ${milliseconds} ms`,
  });

  /** @internal */
  constructor({ handle, name, isMlx5, descriptor }: OpenedDevice) {
    super(handle, name);
    this.simulated = softwareNic.isSimulated(name);
    const isEfa = this.attributes.vendorId === AMAZON_VENDOR_ID;
    this.driver = isMlx5 ? mlx5Provider : isEfa ? efaProvider : standardProvider;
    this.provider = this.driver.name;
    this.#descriptor = descriptor;
  }

  allocPd(): ProtectionDomain {
    return new ProtectionDomain(this, addon().allocPd(this.handle));
  }

  createCq(options: CompletionQueueOptions = {}): CompletionQueue {
    return this.driver.createCq(this, readOnce(options));
  }

  createChannel(): CompletionChannel {
    return new CompletionChannel(this);
  }

  /** Allocates memory on the card. `query().maxDmSize` says how much there is. */
  allocDm(length: number, options: DeviceMemoryOptions = {}): DeviceMemory {
    return allocateDeviceMemory(this, length, options);
  }

  openXrcd(): XrcDomain {
    return new XrcDomain(this);
  }

  /** One side of a connection: a queue pair with its completion queue and a registered buffer. */
  createEndpoint(options: EndpointOptions = {}): Endpoint {
    return Endpoint.create(this, readOnce(options));
  }

  /** Two endpoints on this device, connected to each other. */
  loopback(options: LoopbackOptions = {}): Loopback {
    return Loopback.create(this, readOnce(options));
  }

  /** The oldest asynchronous event, if there is one. */
  pollEvent(): AsyncEvent | undefined {
    const event = addon().takeAsyncEvent(this.handle);
    if (!event) return undefined;
    const type = eventType(event.type);
    return event.subject === undefined ? { type, port: event.port } : { type, subject: this.relative(event.subject) };
  }

  nextEvent(options?: WaitOptions): Promise<AsyncEvent> {
    return this.#events.next(options);
  }

  /** What `importDevice()` needs, in this thread or a worker. It is valid until this device is closed. */
  export(): ExportedDevice {
    if (this.closed) throw this.closedError();
    this.keepOpenUntilClosed();
    return { name: this.name, descriptor: this.#descriptor };
  }

  /** Shares a protection domain of the device that this one was imported from. Closing it leaves the original. */
  importPd({ handle }: ExportedObject): ProtectionDomain {
    const imported = importing('protection domain', handle, (checked) => addon().importPd(this.handle, checked));
    return new ProtectionDomain(this, imported, true);
  }

  importDm({ handle }: ExportedObject): DeviceMemory {
    const imported = importing('device memory', handle, (checked) => addon().importDm(this.handle, checked));
    return new DeviceMemory(this, imported, true);
  }

  /** @internal */
  protected override onClosed(formerHandle: Handle): void {
    setReadableListener(formerHandle, undefined);
    this.#events.failAll(this.closedError());
  }
}
