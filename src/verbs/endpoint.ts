import { randomInt } from 'node:crypto';
import { hex } from '../base/hex.js';
import { integer, MAX_I32, MAX_U32, requireRange } from '../base/values.js';
import type { LocalBuffer } from '../format/context.js';
import type { QueueTransport } from '../format/operations.js';
import type { EndpointRoute, RemoteBuffer, Route } from '../wqe/index.js';
import type { CompletionQueue, CompletionQueueOptions } from './completion/queue.js';
import type { Device } from './device.js';
import { localAddress } from './device-info.js';
import type { ProtectionDomain } from './memory/protection-domain.js';
import type { MemoryRegion, RegionOptions } from './memory/region.js';
import { type ConnectOptions, DEFAULT_QKEY, pathTo, type QueuePairAddress } from './queue-pair/connection.js';
import type { QueueOptions } from './queue-pair/options.js';
import type { QueuePair } from './queue-pair/queue-pair.js';
import type { ReceiveOptions, RequestRoute } from './request/types.js';
import { closingOnFailure } from './resource.js';
import type { SharedReceiveQueue } from './shared-receive-queue.js';

const DEFAULT_BUFFER_SIZE = 1024;
const DEFAULT_DEPTH = 64;

export interface EndpointOptions
  extends QueueOptions,
    ConnectOptions,
    Pick<CompletionQueueOptions, 'cqeSize' | 'sourceGid' | 'timestamps'> {
  /** The size of `mr`. The default is 1024. */
  readonly bufferSize?: number;
  /** The rights of `mr`. */
  readonly bufferAccess?: RegionOptions['access'];
  /** By default the endpoint allocates a domain of its own. */
  readonly pd?: ProtectionDomain;
  /** By default, twice what both queues hold. */
  readonly cqSize?: number;
  /** Gives the completion queue a channel, so that waiting sleeps and does not poll. */
  readonly events?: boolean;
  /** Receives through a shared receive queue, as XRC and DC targets always do. */
  readonly srq?: boolean;
}

/** All that a peer needs to know of an endpoint. It is plain JSON, and it holds the key to the endpoint's buffer. */
export interface EndpointDetails extends QueuePairAddress {
  readonly transport: QueueTransport;
  readonly buffer: { readonly address: string; readonly length: number; readonly rkey: number };
  readonly qkey: number;
  readonly srqn: number;
  readonly dcKey: string;
}

export function peerTransport(transport: QueueTransport): QueueTransport {
  const opposites: Partial<Record<QueueTransport, QueueTransport>> = {
    xrc: 'xrc-target',
    'xrc-target': 'xrc',
    dci: 'dct',
    dct: 'dci',
  };
  return opposites[transport] ?? transport;
}

/** Bytes of the peer's memory. */
export interface RemoteRange extends RemoteBuffer {
  readonly address: bigint;
  readonly length: number;
}

interface Peer {
  readonly remote: RemoteRange & {
    /** Part of it, by default up to its end. */
    range(offset: number, length?: number): RemoteRange;
  };
  readonly route: (Route & RequestRoute) | undefined;
}

function remoteBuffer({ buffer }: EndpointDetails): Peer['remote'] {
  const whole = { address: BigInt(buffer.address), length: buffer.length, rkey: buffer.rkey };
  const range = (offset: number, length = whole.length - offset): RemoteRange => {
    requireRange("the peer's buffer", offset, length, whole.length);
    return { address: whole.address + BigInt(offset), length, rkey: whole.rkey };
  };
  // It is not enumerable, so that the buffer can still be compared, spread and sent to a worker as plain data.
  return Object.defineProperty(whole, 'range', { value: range }) as Peer['remote'];
}

/** One side of a connection: a queue pair, one completion queue for both its directions, and a registered buffer. */
export class Endpoint implements Disposable {
  readonly pd: ProtectionDomain;
  readonly mr: MemoryRegion;
  readonly cq: CompletionQueue;
  readonly qp: QueuePair;
  readonly srq: SharedReceiveQueue | undefined;
  readonly #options: EndpointOptions;
  readonly #owned: { close(): void }[];
  #peer: Peer | undefined;

  /** @internal */
  static create(device: Device, options: EndpointOptions): Endpoint {
    return closingOnFailure((owned) => new Endpoint(device, options, owned));
  }

  private constructor(device: Device, options: EndpointOptions, owned: { close(): void }[]) {
    const own = <T extends { close(): void }>(resource: T): T => {
      owned.push(resource);
      return resource;
    };
    const { transport, cqeSize, extended, scatterToCqe, maxSge } = options;
    const { maxQpWr, maxCqe } = device.attributes;
    const maxSendWr = integer('maxSendWr', options.maxSendWr ?? DEFAULT_DEPTH, 1, maxQpWr);
    const maxRecvWr = integer('maxRecvWr', options.maxRecvWr ?? DEFAULT_DEPTH, 0, maxQpWr);
    const bufferSize = integer('bufferSize', options.bufferSize ?? DEFAULT_BUFFER_SIZE, 1, MAX_U32);
    // Providers round queues up to a power of two, and a completion queue that overflows is lost.
    const size = options.cqSize ?? Math.min(2 * (maxSendWr + maxRecvWr), maxCqe);

    // A target that only receives has no send ring to write, so the other side of the pair alone is direct.
    const direct = options.direct && transport !== 'xrc-target' && transport !== 'dct';

    this.#options = options;
    this.#owned = owned;
    this.pd = options.pd ?? own(device.allocPd());
    this.mr = own(this.pd.allocMr(bufferSize, { access: options.bufferAccess }));
    const channel = options.events ? own(device.createChannel()) : undefined;
    this.cq = own(
      device.createCq({
        direct,
        size,
        cqeSize,
        channel,
        extended,
        sourceGid: options.sourceGid,
        timestamps: options.timestamps,
      }),
    );

    const xrcd = transport === 'xrc-target' ? own(device.openXrcd()) : undefined;
    const onlySends = transport === 'xrc' || transport === 'dci';
    if ((options.srq && !onlySends) || xrcd || transport === 'dct') {
      this.srq = own(this.pd.createSrq({ maxWr: maxRecvWr, maxSge, scatterToCqe, ...(xrcd && { xrcd, cq: this.cq }) }));
    }
    const dcKey = options.dcKey ?? randomInt(1, MAX_I32);
    this.qp = own(this.pd.createQp({ ...options, direct, sendCq: this.cq, srq: this.srq, xrcd, dcKey }));
    // A DC target gets its number by being made ready, and a peer needs that number first.
    if (transport === 'dct') this.qp.connect(undefined, options);
  }

  /** What to pass to the peer's `connect()`. */
  get details(): EndpointDetails {
    const { address, length, rkey } = this.mr;
    return {
      ...this.qp.address(this.#options),
      transport: this.qp.transport,
      buffer: { address: hex(address), length, rkey },
      qkey: this.#options.qkey ?? DEFAULT_QKEY,
      srqn: this.srq?.number ?? 0,
      dcKey: hex(this.qp.settings.dcKey),
    };
  }

  /** The peer's buffer, as the `remote` of a request. */
  get remote(): Peer['remote'] {
    return this.#connectedPeer().remote;
  }

  /** The way to the peer, as the `route` of an ordinary request or of a WQE builder. RC needs none. */
  get route(): (EndpointRoute & RequestRoute) | undefined {
    return this.#connectedPeer().route as EndpointRoute;
  }

  connect(peer: EndpointDetails): void {
    const { transport } = this.qp;
    if (this.#peer) throw new TypeError('this endpoint is already connected');
    if (peer.transport !== peerTransport(transport)) {
      throw new RangeError(`${transport} connects to ${peerTransport(transport)}, but the peer is ${peer.transport}`);
    }
    const remote = remoteBuffer(peer);
    if (transport !== 'dct') this.qp.connect(peer, this.#options);
    this.#peer = { remote, route: this.#routeTo(peer) };
  }

  /** Posts a receive to the shared receive queue if there is one, else to the queue pair. By default, all of `mr`. */
  postRecv(data: readonly LocalBuffer[] | Uint8Array = [this.mr], options?: ReceiveOptions): void {
    if (!this.srq) this.qp.postRecv(data, options);
    else if (data instanceof Uint8Array)
      throw new TypeError('libmlx5 links the entries of a shared receive queue itself, so give it a list of buffers');
    else this.srq.postRecv(data, options);
  }

  close(): void {
    // The domain goes first, as it knows an order that works: Soft-RoCE keeps a queue pair until its windows are gone.
    if (this.pd !== this.#options.pd) this.pd.close();
    for (const resource of this.#owned.toReversed()) resource.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  /** @internal Lets the validator check remote keys against `peer`, which is on the same device. */
  trustLocalPeer(peer: Endpoint): void {
    const access = peer.#options.access ?? peer.qp.device.driver.remoteAccess(peer.qp.device);
    const { qpn, srqn, lid } = peer.details;
    // On UD, DC and XRC, each WQE may name another target.
    this.qp.describeToValidator({ peer: { pd: peer.pd.kernelHandle, qpn, srqn, lid, access, oneOfMany: true } });
  }

  #connectedPeer(): Peer {
    if (this.#peer) return this.#peer;
    throw new TypeError('this endpoint is not connected');
  }

  #routeTo(peer: EndpointDetails): Peer['route'] {
    const { transport, device } = this.qp;
    if (transport === 'uc' || transport === 'eth') return { transport };
    if (transport === 'xrc') return { transport, srqn: peer.srqn };
    if (transport !== 'ud' && transport !== 'dci' && transport !== 'srd') return undefined;

    const ah = this.pd.createAh(pathTo(peer, localAddress(device, transport, this.#options), this.#options));
    this.#owned.push(ah);
    // Only raw WQEs read the vector, and only mlx5 has either.
    const av = device.driver.hasWqes ? ah.vector : { dlid: peer.lid };
    if (transport === 'dci') return { transport, ah, av, dctn: peer.qpn, dcKey: BigInt(peer.dcKey) };
    return { transport: 'ud', ah, av, remoteQpn: peer.qpn, qkey: peer.qkey };
  }
}
