import { randomInt } from 'node:crypto';
import { choice, integer, listOf, MAX_U16, MAX_U24, unsigned64 } from '../../base/values.js';
import {
  type Operation,
  operationsOn,
  operations as operationTable,
  type QueueTransport,
  queueTransports,
  usualOperationsOn,
} from '../../format/operations.js';
import { recordKinds } from '../../sandbox/addon/records.js';
import type { U64 } from '../../wqe/index.js';
import type { CompletionQueue } from '../completion/queue.js';
import type { Device } from '../device.js';
import { roceIsOff } from '../device-info.js';
import { addon } from '../native/addon.js';
import type { CreatedQp, Handle, NativeOptions } from '../native/calls.js';
import { explaining, needsDevice, notSupported, type VerbsError } from '../native/errors.js';
import { adopting, handleOf, optionalHandleOf } from '../resource.js';
import type { SharedReceiveQueue, XrcDomain } from '../shared-receive-queue.js';

const WITH_RECEIVE_QUEUE: readonly QueueTransport[] = ['rc', 'uc', 'ud', 'srd'];

const DEFAULT_DEPTH = 64;
const DEFAULT_SGE = 2;
const DEFAULT_TSO_HEADER = 128;

/** The options of a queue pair that an endpoint takes too. */
export interface QueueOptions {
  /** The default is `rc`, or `srd` on EFA. */
  readonly transport?: QueueTransport;
  /** These two are 64 by default. The device may give more: see `qp.caps`. */
  readonly maxSendWr?: number;
  readonly maxRecvWr?: number;
  /** Buffers in one request, in either direction. The default is 2. */
  readonly maxSge?: number;
  /** The default is 64 bytes on mlx5, and 0 elsewhere. */
  readonly maxInline?: number;
  /** The ordinary requests to allow. By default, the transport's sends, writes, reads and atomics. */
  readonly operations?: readonly Operation[];
  /** Whether raw WQEs can be posted. On mlx5 they can by default. */
  readonly rawWqe?: boolean;
  /** Has the sandbox write the rings itself, in place of libmlx5. Its completion queues must be direct too. */
  readonly direct?: boolean;
  /** Signals every ordinary request. A raw WQE is signalled only by its own bits. */
  readonly signalAll?: boolean;
  /** Lets mlx5 deliver small messages inside the completion. Every receive must then be in host memory. */
  readonly scatterToCqe?: boolean;
  /**
   * True posts with the `ibv_wr_*` calls, false with `ibv_post_send`. It is true by default only on mlx5 and EFA:
   * Soft-RoCE's `ibv_wr_set_sge_list` gets lengths wrong in rdma-core 44.
   */
  readonly extended?: boolean;
  /** With the `tso` operation. The default is 128 bytes. */
  readonly maxTsoHeader?: number;
  /** The key that senders must give a `dct`. */
  readonly dcKey?: U64;
  /** The first packet sequence number. By default it is random. */
  readonly psn?: number;
}

export interface QueuePairOptions extends QueueOptions {
  /** Only an `xrc-target` has none. */
  readonly sendCq?: CompletionQueue;
  /** By default, `sendCq`. */
  readonly recvCq?: CompletionQueue;
  readonly srq?: SharedReceiveQueue;
  /** For an `xrc-target`. */
  readonly xrcd?: XrcDomain;
}

type Attachments = Pick<QueuePairOptions, 'sendCq' | 'recvCq' | 'srq' | 'xrcd'>;

/** Options with every default filled in. */
export type QueuePairSettings = Required<QueueOptions> & Attachments;

export function rawNotSupported(device: Device): VerbsError {
  const { name, driver } = device;
  const reason = driver.whyNoRawWqes ?? 'raw WQEs need an mlx5 device';
  return notSupported('mlx5dv_wr_raw_wqe', `${reason}, and ${name} is not an mlx5 device`);
}

const isMlx5Only = (name: Operation): boolean => operationTable[name].mlx5Flags !== undefined;

function resolveOperations(device: Device, transport: QueueTransport, asked?: readonly Operation[]): Operation[] {
  if (!asked)
    return usualOperationsOn(transport).filter((name) => device.attributes.atomics || !operationTable[name].isAtomic);
  return listOf('operations', asked, (name) => {
    choice(`an operation on ${transport}`, name, operationsOn(transport));
    if (isMlx5Only(name) && !device.driver.hasWqes) throw needsDevice('mlx5dv_create_qp', name, 'an mlx5', device);
    return name;
  });
}

function resolveAttachments(transport: QueueTransport, { sendCq, recvCq, srq, xrcd }: Attachments): Attachments {
  if (transport === 'xrc-target') {
    handleOf('xrcd', xrcd);
    return { xrcd };
  }
  handleOf('sendCq', sendCq);
  if (transport === 'dct') handleOf('srq', srq);
  else if (srq && !WITH_RECEIVE_QUEUE.includes(transport)) throw new RangeError(`${transport} takes no srq`);
  if (xrcd) throw new RangeError('only an xrc-target takes an xrcd');
  return { sendCq, recvCq: recvCq ?? sendCq, srq };
}

export function resolveQpOptions(device: Device, options: QueuePairOptions): QueuePairSettings {
  const { hasWqes, defaults } = device.driver;
  const { transport = defaults.transport } = options;
  choice('transport', transport, queueTransports);
  const { maxQpWr, maxSge } = device.attributes;
  const sends = usualOperationsOn(transport).length > 0;
  const receives = WITH_RECEIVE_QUEUE.includes(transport) && !options.srq;
  const operations = sends ? resolveOperations(device, transport, options.operations) : [];
  const extended = sends && (options.extended ?? defaults.extended);
  const rawWqe = sends && (options.rawWqe ?? (hasWqes && extended));
  if (rawWqe && !hasWqes) throw rawNotSupported(device);
  const needsExtended = rawWqe || transport === 'dci' || transport === 'eth' || operations.some(isMlx5Only);
  if (needsExtended && !extended) {
    throw new RangeError('raw WQEs, dci, eth, memcpy and indirect keys need an extended queue pair');
  }
  const maxTsoHeader = options.maxTsoHeader ?? DEFAULT_TSO_HEADER;
  return {
    ...resolveAttachments(transport, options),
    transport,
    operations,
    extended,
    rawWqe,
    maxSendWr: sends ? integer('maxSendWr', options.maxSendWr ?? DEFAULT_DEPTH, 1, maxQpWr) : 0,
    maxRecvWr: receives ? integer('maxRecvWr', options.maxRecvWr ?? DEFAULT_DEPTH, 0, maxQpWr) : 0,
    maxSge: integer('maxSge', options.maxSge ?? Math.min(DEFAULT_SGE, maxSge), 1, maxSge),
    maxInline: sends ? integer('maxInline', options.maxInline ?? defaults.maxInline, 0, MAX_U16) : 0,
    maxTsoHeader: operations.includes('tso') ? integer('maxTsoHeader', maxTsoHeader, 1, MAX_U16) : 0,
    direct: options.direct ?? false,
    signalAll: options.signalAll ?? false,
    scatterToCqe: options.scatterToCqe ?? false,
    dcKey: unsigned64('dcKey', options.dcKey ?? 0),
    psn: integer('psn', options.psn ?? randomInt(MAX_U24 + 1), 0, MAX_U24),
  };
}

export function nativeQpOptions(settings: QueuePairSettings): NativeOptions {
  const { operations, sendCq, recvCq, srq, xrcd, maxSge, ...plain } = settings;
  return {
    ...plain,
    sendCq: optionalHandleOf('sendCq', sendCq),
    recvCq: optionalHandleOf('recvCq', recvCq),
    srq: optionalHandleOf('srq', srq),
    xrcd: optionalHandleOf('xrcd', xrcd),
    maxSendSge: settings.maxSendWr > 0 ? maxSge : 0,
    maxRecvSge: settings.maxRecvWr > 0 ? maxSge : 0,
    kinds: operations.reduce((bits, name) => bits | (1 << recordKinds.indexOf(name)), settings.rawWqe ? 1 : 0),
  };
}

function explainQpRefusal(device: Device, settings: QueuePairSettings, error: VerbsError): string | undefined {
  const { transport, operations, maxSendWr, maxRecvWr, maxSge, maxInline } = settings;
  if (error.code === 'EOPNOTSUPP') {
    if (transport !== 'eth' && device.queryPort().gidCount === 0) return `not supported: ${roceIsOff(device)}`;
    return `not supported: ${device.name} has no ${transport} queue pair with these operations: ${operations.join(', ') || 'none'}`;
  }
  if (error.code === 'EPERM' && transport === 'eth') return 'raw Ethernet needs the CAP_NET_RAW capability';
  if (error.code !== 'EINVAL') return undefined;
  const sizes = `maxSendWr ${maxSendWr}, maxRecvWr ${maxRecvWr}, maxSge ${maxSge} and maxInline ${maxInline}`;
  return `${device.name} refused a ${transport} queue pair with ${sizes}. Together they may make a WQE or the ring too large`;
}

/** Creates a queue pair in the domain `pd`, and has `wrap` make its object. */
export function createNativeQp<Wrapped>(
  device: Device,
  pd: Handle,
  settings: QueuePairSettings,
  wrap: (created: CreatedQp) => Wrapped,
): Wrapped {
  const create = (): CreatedQp => addon().createQp(pd, nativeQpOptions(settings));
  return adopting(
    device,
    explaining(create, (error) => explainQpRefusal(device, settings, error)),
    wrap,
  );
}
