import { randomInt } from 'node:crypto';
import { choice, integer, MAX_U16, MAX_U24, requireList, unsigned64 } from '../../base/values.js';
import type { U64 } from '../../wqe/index.js';
import type { CompletionQueue } from '../completion/queue.js';
import type { Device } from '../device.js';
import { notSupported, type VerbsError } from '../native/errors.js';
import type { NativeOptions } from '../native/calls.js';
import { RECORD_KINDS, type RecordKind } from '../../sandbox/addon/writer.js';
import { handleOf, optionalHandleOf } from '../resource.js';
import type { SharedReceiveQueue, XrcDomain } from '../shared-receive-queue.js';

const SENDS = ['send', 'sendImm'] as const;
const UNRELIABLE = [...SENDS, 'sendInvalidate', 'write', 'writeImm'] as const;
const RELIABLE = [...UNRELIABLE, 'read', 'compareSwap', 'fetchAdd'] as const;
const WINDOWS = ['bindWindow', 'localInvalidate'] as const;
const MLX5_ONLY = ['memcpy', 'keyList', 'keyInterleaved'] as const;

export type Operation = (typeof RELIABLE | typeof WINDOWS | typeof MLX5_ONLY)[number] | 'tso';

/** `xrc` and `dci` only send; `xrc-target` and `dct` only receive, through a shared receive queue. */
export type QueueTransport = 'rc' | 'uc' | 'ud' | 'xrc' | 'xrc-target' | 'dci' | 'dct' | 'eth' | 'srd';

interface TransportTraits {
  /** Enabled by default. */
  readonly usual: readonly Operation[];
  /** These make every WQE larger, or need a capability, so they must be asked for. */
  readonly optional: readonly Operation[];
  readonly hasReceiveQueue: boolean;
}

const TRANSPORTS: Record<QueueTransport, TransportTraits> = {
  rc: { usual: RELIABLE, optional: [...WINDOWS, ...MLX5_ONLY], hasReceiveQueue: true },
  uc: { usual: UNRELIABLE, optional: WINDOWS, hasReceiveQueue: true },
  ud: { usual: SENDS, optional: [], hasReceiveQueue: true },
  xrc: { usual: RELIABLE, optional: WINDOWS, hasReceiveQueue: false },
  'xrc-target': { usual: [], optional: [], hasReceiveQueue: false },
  dci: { usual: RELIABLE, optional: [...WINDOWS, 'memcpy'], hasReceiveQueue: false },
  dct: { usual: [], optional: [], hasReceiveQueue: false },
  eth: { usual: ['send'], optional: ['tso'], hasReceiveQueue: false },
  srd: { usual: SENDS, optional: ['read', 'write', 'writeImm'], hasReceiveQueue: true },
};

const DEFAULT_DEPTH = 64;
const DEFAULT_SGE = 2;
const DEFAULT_INLINE = 64;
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

export interface QueuePairCaps {
  readonly maxSendWr: number;
  readonly maxRecvWr: number;
  readonly maxSendSge: number;
  readonly maxRecvSge: number;
  readonly maxInline: number;
  /** The largest raw WQE, and the send ring's size in 64-byte blocks. Both are 0 on other providers than mlx5. */
  readonly maxWqeBytes: number;
  readonly ringBlocks: number;
}

type Attachments = Pick<QueuePairOptions, 'sendCq' | 'recvCq' | 'srq' | 'xrcd'>;

/** Options with every default filled in. */
export type QueuePairSettings = Required<QueueOptions> & Attachments;

export function operationsOn(transport: QueueTransport): Operation[] {
  return [...TRANSPORTS[transport].usual, ...TRANSPORTS[transport].optional];
}

export function rawNotSupported({ name, provider }: Device): VerbsError {
  const reason = provider === 'efa' ? 'EFA has no call that posts a raw WQE' : 'raw WQEs need an mlx5 device';
  return notSupported('mlx5dv_wr_raw_wqe', `${reason}, and ${name} is not an mlx5 device`);
}

function resolveOperations(device: Device, transport: QueueTransport, asked?: readonly Operation[]): Operation[] {
  const isAtomic = (operation: Operation): boolean => operation === 'compareSwap' || operation === 'fetchAdd';
  if (!asked) return TRANSPORTS[transport].usual.filter((op) => device.attributes.atomics || !isAtomic(op));
  for (const operation of requireList('operations', asked)) {
    choice(`an operation on ${transport}`, operation, operationsOn(transport));
    if (device.provider !== 'mlx5' && MLX5_ONLY.some((mlx5Only) => mlx5Only === operation)) {
      throw notSupported('mlx5dv_create_qp', `${operation} needs an mlx5 device, and ${device.name} is not one`);
    }
  }
  return [...asked];
}

function resolveAttachments(transport: QueueTransport, { sendCq, recvCq, srq, xrcd }: Attachments): Attachments {
  if (transport === 'xrc-target') {
    handleOf('xrcd', xrcd);
    return { xrcd };
  }
  handleOf('sendCq', sendCq);
  if (transport === 'dct') handleOf('srq', srq);
  else if (srq && !TRANSPORTS[transport].hasReceiveQueue) throw new RangeError(`${transport} takes no srq`);
  if (xrcd) throw new RangeError('only an xrc-target takes an xrcd');
  return { sendCq, recvCq: recvCq ?? sendCq, srq };
}

export function resolveQpOptions(device: Device, options: QueuePairOptions): QueuePairSettings {
  const { transport = 'rc' } = options;
  choice('transport', transport, Object.keys(TRANSPORTS));
  const { maxQpWr, maxSge } = device.attributes;
  const isMlx5 = device.provider === 'mlx5';
  const sends = TRANSPORTS[transport].usual.length > 0;
  const receives = TRANSPORTS[transport].hasReceiveQueue && !options.srq;
  const operations = sends ? resolveOperations(device, transport, options.operations) : [];
  const extended = sends && (options.extended ?? device.provider !== 'other');
  const rawWqe = sends && (options.rawWqe ?? (isMlx5 && extended));
  if (rawWqe && !isMlx5) throw rawNotSupported(device);
  const needsExtended =
    rawWqe || transport === 'dci' || transport === 'eth' || MLX5_ONLY.some((op) => operations.includes(op));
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
    maxInline: sends ? integer('maxInline', options.maxInline ?? (isMlx5 ? DEFAULT_INLINE : 0), 0, MAX_U16) : 0,
    maxTsoHeader: operations.includes('tso') ? integer('maxTsoHeader', maxTsoHeader, 1, MAX_U16) : 0,
    direct: options.direct ?? false,
    signalAll: options.signalAll ?? false,
    scatterToCqe: options.scatterToCqe ?? false,
    dcKey: unsigned64('dcKey', options.dcKey ?? 0),
    psn: integer('psn', options.psn ?? randomInt(MAX_U24 + 1), 0, MAX_U24),
  };
}

export function enabledKinds({ operations, rawWqe }: QueuePairSettings): Set<RecordKind> {
  return new Set<RecordKind>(rawWqe ? ['raw', ...operations] : operations);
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
    kinds: [...enabledKinds(settings)].reduce((bits, kind) => bits | (1 << RECORD_KINDS.indexOf(kind)), 0),
  };
}

export function explainQpRefusal(device: Device, settings: QueuePairSettings, error: VerbsError): string | undefined {
  const { transport, operations, maxSendWr, maxRecvWr, maxSge, maxInline } = settings;
  if (error.code === 'EOPNOTSUPP') {
    return `not supported: ${device.name} has no ${transport} queue pair with these operations: ${operations.join(', ') || 'none'}`;
  }
  if (error.code === 'EPERM' && transport === 'eth') return 'raw Ethernet needs the CAP_NET_RAW capability';
  if (error.code !== 'EINVAL') return undefined;
  const sizes = `maxSendWr ${maxSendWr}, maxRecvWr ${maxRecvWr}, maxSge ${maxSge} and maxInline ${maxInline}`;
  return `${device.name} refused a ${transport} queue pair with ${sizes}. Together they may make a WQE or the ring too large`;
}
