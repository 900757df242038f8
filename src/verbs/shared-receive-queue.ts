import { integer } from '../base/values.js';
import type { LocalBuffer } from '../format/context.js';
import { RecordWriter } from '../sandbox/addon/writer.js';
import type { CompletionQueue } from './completion/queue.js';
import type { DeviceBase, DomainBase } from './device-info.js';
import { addon } from './native/addon.js';
import { notSupported } from './native/errors.js';
import { checkReceive, type ReceiveOptions } from './request/values.js';
import { optionalHandleOf, Resource } from './resource.js';

/** Groups the XRC receive queues that an XRC target may deliver to. */
export class XrcDomain extends Resource {
  /** @internal */
  constructor(device: DeviceBase) {
    super('XRC domain', addon().openXrcd(device.handle).handle, device);
  }
}

export interface SharedReceiveQueueOptions {
  /** The default is 64. */
  readonly maxWr?: number;
  /** The default is 2. */
  readonly maxSge?: number;
  /** These two make it an XRC queue. */
  readonly xrcd?: XrcDomain;
  readonly cq?: CompletionQueue;
  /** As for a queue pair. It applies to every queue pair that is created with this queue. */
  readonly scatterToCqe?: boolean;
}

/** Receives that several queue pairs draw from. */
export class SharedReceiveQueue extends Resource {
  /** What XRC senders name it by. It is 0 on any other queue. */
  readonly number: number;
  readonly maxWr: number;
  readonly maxSge: number;

  /** @internal */
  constructor(pd: DomainBase, options: SharedReceiveQueueOptions) {
    const { name, attributes } = pd.device;
    if (attributes.maxSrq === 0) throw notSupported('ibv_create_srq', `${name} has no shared receive queues`);
    const created = addon().createSrq(pd.handle, {
      maxWr: integer('maxWr', options.maxWr ?? 64, 1, attributes.maxSrqWr),
      maxSge: integer('maxSge', options.maxSge ?? 2, 1, attributes.maxSge),
      xrcd: optionalHandleOf('xrcd', options.xrcd),
      cq: optionalHandleOf('cq', options.cq),
      scatterToCqe: options.scatterToCqe,
    });
    super('shared receive queue', created.handle, pd);
    this.number = created.number;
    this.maxWr = created.maxWr;
    this.maxSge = created.maxSge;
  }

  postRecv(data: readonly LocalBuffer[], options?: ReceiveOptions): void {
    const receive = checkReceive(data, options);
    RecordWriter.shared().clear().request(receive).post(addon().postSrqRecv, this.handle);
  }

  /** Asks for one `srq_limit_reached` event when fewer than `limit` receives are left. */
  setLimit(limit: number): void {
    addon().setSrqLimit(this.handle, integer('limit', limit, 0, this.maxWr));
  }

  query(): { readonly maxWr: number; readonly maxSge: number; readonly limit: number } {
    return addon().querySrq(this.handle);
  }
}
