// Turns "connect to this peer" into the attributes of each change of state.

import type { QueueTransport } from '../../format/operations.js';
import { type DeviceBase, type LocalAddress, localAddress, type Mtu } from '../device-info.js';
import type { Path, PathOptions } from '../path.js';
import { CONNECTION_STATES, type QueuePairAttributes, STEPS } from './state.js';

export const DEFAULT_QKEY = 0x1111_1111;

/** What a peer needs in order to connect to a queue pair. It is plain JSON. */
export interface QueuePairAddress {
  readonly qpn: number;
  readonly psn: number;
  readonly lid: number;
  /** Present when the port is to be reached by GID. */
  readonly gid?: string;
  readonly mtu: Mtu;
}

type Tunable = 'access' | 'pkeyIndex' | 'qkey' | 'mtu' | 'ackTimeout' | 'retryCount' | 'rnrRetry' | 'minRnrTimer';

/**
 * By default the peer may read, write and do atomics, the MTU is the largest that both ports have active, and a send
 * waits for ever for a receive.
 */
export interface ConnectOptions
  extends PathOptions,
    Pick<QueuePairAttributes, Tunable | 'maxRdAtomic' | 'maxDestRdAtomic'> {}

export function pathTo(peer: Pick<QueuePairAddress, 'lid' | 'gid'>, local: LocalAddress, options: PathOptions): Path {
  const { serviceLevel, hopLimit, trafficClass, flowLabel } = options;
  const route = { port: local.port, lid: peer.lid, serviceLevel };
  if (!local.source || peer.gid === undefined) return route;
  return { ...route, gid: peer.gid, gidIndex: local.source.index, hopLimit, trafficClass, flowLabel };
}

export interface ConnectionPlan {
  readonly local: LocalAddress;
  readonly mtu: Mtu;
  readonly steps: readonly QueuePairAttributes[];
}

export function planConnection(
  { device, transport, psn }: { device: DeviceBase; transport: QueueTransport; psn: number },
  peer: QueuePairAddress | undefined,
  options: ConnectOptions,
): ConnectionPlan {
  if (!peer && STEPS[transport].rtr?.required.includes('remoteQpn')) {
    throw new TypeError(`${transport} needs the address of a peer to connect to`);
  }
  const local = localAddress(device, transport, options);
  const { activeMtu, lid } = local.attributes;
  const mtu = options.mtu ?? (peer && peer.mtu < activeMtu ? peer.mtu : activeMtu);
  const values: QueuePairAttributes = {
    port: local.port,
    // DC queue pairs have no one peer. They take their port and source GID from a path to themselves.
    path: pathTo(peer ?? { lid, gid: local.source?.gid }, local, options),
    mtu,
    remoteQpn: peer?.qpn,
    receivePsn: peer?.psn,
    sendPsn: psn,
    access: options.access,
    pkeyIndex: options.pkeyIndex ?? 0,
    qkey: options.qkey ?? DEFAULT_QKEY,
    ackTimeout: options.ackTimeout ?? 14,
    retryCount: options.retryCount ?? 7,
    rnrRetry: options.rnrRetry ?? 7,
    minRnrTimer: options.minRnrTimer ?? 12,
    maxRdAtomic: options.maxRdAtomic ?? Math.min(device.attributes.maxRdAtomic, 16),
    maxDestRdAtomic: options.maxDestRdAtomic ?? Math.min(device.attributes.maxDestRdAtomic, 16),
  };
  const steps = CONNECTION_STATES.flatMap((state): QueuePairAttributes[] => {
    const required = STEPS[transport][state]?.required;
    if (!required) return [];
    const names = [...required];
    if (transport === 'dci' && state === 'rtr') names.push('path');
    // Not every EFA card has the setting.
    if (transport === 'srd' && state === 'rts' && options.rnrRetry !== undefined) names.push('rnrRetry');
    return [{ state, ...Object.fromEntries(names.map((name) => [name, values[name]])) }];
  });
  return { local, mtu, steps };
}
