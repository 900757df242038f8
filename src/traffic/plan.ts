// What a run is to do, with every default filled in and checked.
import { choice, integer, MAX_I32 } from '../base/values.js';
import { peerTransport } from '../verbs/endpoint.js';
import type { Device, EndpointOptions, QueueTransport } from '../verbs/index.js';
import { rawNotSupported } from '../verbs/queue-pair/options.js';
import { DEFAULT_TIMEOUT_MS } from '../verbs/wait.js';
import { ethernetSend, tso } from './workloads/ethernet.js';
import * as memory from './workloads/memory.js';
import { SRD_WORKLOADS } from './workloads/srd.js';
import * as transfer from './workloads/transfer.js';
import { slotStride, type Workload } from './workloads/workload.js';

const WORKLOADS = {
  send: transfer.send,
  'send-imm': transfer.sendImm,
  'send-inval': transfer.sendInvalidate,
  write: transfer.write,
  'write-imm': transfer.writeImm,
  read: transfer.read,
  'compare-swap': transfer.compareSwap,
  'fetch-add': transfer.fetchAdd,
  'masked-compare-swap': transfer.maskedCompareSwap,
  'masked-fetch-add': transfer.maskedFetchAdd,
  nop: transfer.nop,
  memcpy: memory.memcpy,
  bind: memory.bind,
  'local-inval': memory.localInvalidate,
  'key-list': memory.keyList,
  'key-interleaved': memory.keyInterleaved,
  tso,
} satisfies Record<string, Workload>;

export type TrafficOp = keyof typeof WORKLOADS;
export const TRAFFIC_OPS = Object.keys(WORKLOADS) as TrafficOp[];

export const TRAFFIC_PATHS = ['raw', 'regular', 'mixed', 'direct'] as const;
export type TrafficPath = (typeof TRAFFIC_PATHS)[number];

export const TRAFFIC_TRANSPORTS = ['rc', 'uc', 'ud', 'xrc', 'dci', 'eth', 'srd'] as const;
export type TrafficTransport = (typeof TRAFFIC_TRANSPORTS)[number];

export const MAX_SIZE = 2 ** 26;
export const MAX_DEPTH = 1024;
const DEFAULT_DEPTH = 16;
const MAX_BYTES_IN_FLIGHT = 2 ** 28;

// The request under test, and one on either side of it.
const REQUESTS_PER_MESSAGE = 3;

export interface PlanOptions {
  /** The default is `send`. */
  readonly op?: TrafficOp;
  /** How requests are posted. The default is `mixed`, raw and ordinary in turn, or `regular` if the device is not mlx5. */
  readonly path?: TrafficPath;
  /** The default is `rc`, or the one transport that the operation or the device has. */
  readonly transport?: TrafficTransport;
  /** The default is 1000. */
  readonly iterations?: number;
  /** Bytes in a message. The default is 1024; atomics always move 8. */
  readonly size?: number;
  /** Messages posted with one doorbell and in flight together. The default is 16. */
  readonly depth?: number;
  /** Milliseconds to wait for each completion. The default is 5000. */
  readonly timeout?: number;
}

/** Plain JSON, so that two hosts can compare theirs. */
export type TrafficPlan = Required<PlanOptions>;

export function workloadOf({ op, transport }: Pick<TrafficPlan, 'op' | 'transport'>): Workload {
  if (transport === 'srd') return SRD_WORKLOADS[op] ?? WORKLOADS[op];
  return op === 'send' && transport === 'eth' ? ethernetSend : WORKLOADS[op];
}

function checkedSize(op: TrafficOp, { fixedSize, sizeUnit }: Workload, asked = 1024): number {
  const size = fixedSize ?? integer('size', asked, 0, MAX_SIZE);
  if (sizeUnit === undefined || (size > 0 && size % sizeUnit === 0)) return size;
  throw new RangeError(
    `the size for ${op} must be ${sizeUnit === 1 ? 'at least 1' : `a positive multiple of ${sizeUnit}`}`,
  );
}

export function planTraffic(device: Device, options: PlanOptions): TrafficPlan {
  const isMlx5 = device.driver.hasWqes;
  const { op = 'send', path = isMlx5 ? 'mixed' : 'regular' } = options;
  const { transport = op === 'tso' ? 'eth' : device.driver.defaults.transport } = options;
  choice('op', op, TRAFFIC_OPS);
  choice('path', path, TRAFFIC_PATHS);
  choice('transport', transport, TRAFFIC_TRANSPORTS);
  const workload = workloadOf({ op, transport });
  if (!workload.transports.includes(transport)) {
    throw new RangeError(`${transport} has no ${op}; it runs on ${workload.transports.join(', ')}`);
  }
  if (!isMlx5 && (path !== 'regular' || !workload.opcode)) throw rawNotSupported(device);
  if (path === 'regular' && !workload.opcode) throw new RangeError(`${op} exists only as a raw WQE; use the raw path`);

  const size = checkedSize(op, workload, options.size);
  const deepest = Math.min(MAX_DEPTH, Math.floor(MAX_BYTES_IN_FLIGHT / slotStride(size)));
  return {
    op,
    path,
    transport,
    size,
    iterations: integer('iterations', options.iterations ?? 1000, 1, Number.MAX_SAFE_INTEGER),
    depth: integer('depth', options.depth ?? Math.min(DEFAULT_DEPTH, deepest), 1, deepest),
    timeout: integer('timeout', options.timeout ?? DEFAULT_TIMEOUT_MS, 1, MAX_I32),
  };
}

function defaultPort(device: Device, transport: QueueTransport): number {
  const ports = Array.from({ length: device.attributes.portCount }, (_, index) => index + 1);
  const suits = (port: number): boolean => {
    const { state, linkLayer } = device.queryPort(port);
    return state === 'active' && (transport !== 'eth' || linkLayer === 'ethernet');
  };
  return ports.find(suits) ?? 1;
}

/** The endpoint that one side needs. `chosen` holds the caller's port, GID index and so on. */
export function endpointOptions(
  device: Device,
  plan: TrafficPlan,
  role: 'requester' | 'responder',
  chosen: EndpointOptions = {},
): EndpointOptions {
  const workload = workloadOf(plan);
  const port = chosen.port ?? defaultPort(device, plan.transport);
  const { activeMtu, linkLayer, maxMessageSize } = device.queryPort(port);
  if (plan.transport === 'eth' && linkLayer !== 'ethernet') {
    throw new RangeError(`eth needs an Ethernet port, and port ${port} of ${device.name} is ${linkLayer}`);
  }
  if (plan.transport === 'ud' && plan.size > activeMtu) {
    throw new RangeError(`a ud message is one packet, so its size is at most the port's MTU of ${activeMtu}`);
  }
  if (plan.transport === 'srd' && plan.op.startsWith('send') && plan.size > maxMessageSize) {
    throw new RangeError(
      `an srd send is one packet, so its size is at most ${maxMessageSize}; reads and writes go higher`,
    );
  }
  const usesWindows = [...workload.operations, ...(workload.responderOperations ?? [])].includes('bindWindow');
  const isRequester = role === 'requester';
  return {
    maxSendWr: REQUESTS_PER_MESSAGE * plan.depth,
    maxRecvWr: plan.depth,
    maxSge: 1,
    direct: plan.path === 'direct',
    ...chosen,
    port,
    transport: isRequester ? plan.transport : peerTransport(plan.transport),
    operations: isRequester ? workload.operations : (workload.responderOperations ?? ['send']),
    bufferSize: plan.depth * slotStride(plan.size),
    ...(usesWindows && { bufferAccess: ['localWrite', 'remoteRead', 'remoteWrite', 'bindWindow'] }),
  };
}
