// What a device says about itself, and the choice of a local address.

import { constants } from 'node:os';
import type { QueueTransport } from '../format/operations.js';
import type { Device } from './device.js';
import type { NativePort } from './native/calls.js';
import { notSupported, VerbsError } from './native/errors.js';
import type { Path, PathOptions } from './path.js';

// Each in the order of its enum in verbs.h.
const PORT_STATES = ['nop', 'down', 'init', 'armed', 'active', 'active_defer'] as const;
const LINK_LAYERS = ['unspecified', 'infiniband', 'ethernet'] as const;
export const GID_TYPES = ['ib', 'roce_v1', 'roce_v2'] as const;
export const MTUS = [256, 512, 1024, 2048, 4096] as const;

export type Mtu = (typeof MTUS)[number];

/** `enum ibv_mtu` counts from 1. */
export function mtuOfCode(code: number): Mtu {
  return MTUS[code - 1] ?? MTUS[0];
}

export interface PortAttributes {
  readonly state: (typeof PORT_STATES)[number];
  readonly linkLayer: (typeof LINK_LAYERS)[number];
  readonly lid: number;
  readonly activeMtu: Mtu;
  readonly maxMtu: Mtu;
  readonly gidCount: number;
  readonly maxMessageSize: number;
  readonly grhRequired: boolean;
}

export interface GidEntry {
  readonly index: number;
  readonly gid: string;
  readonly type: (typeof GID_TYPES)[number];
}

export function describePort(port: NativePort): PortAttributes {
  return {
    ...port,
    state: PORT_STATES[port.state] ?? 'nop',
    linkLayer: LINK_LAYERS[port.linkLayer] ?? 'unspecified',
    activeMtu: mtuOfCode(port.activeMtu),
    maxMtu: mtuOfCode(port.maxMtu),
  };
}

const IPV4_MAPPED_PREFIX = '0000:0000:0000:0000:0000:ffff:';

/** RoCE v2 over IPv4 is what networks route, and the only kind that Soft-RoCE loops back on every interface. */
function preferredGid(gids: readonly GidEntry[]): GidEntry | undefined {
  const routable = gids.filter(({ type }) => type === 'roce_v2');
  return routable.find(({ gid }) => gid.startsWith(IPV4_MAPPED_PREFIX)) ?? routable[0] ?? gids[0];
}

export interface LocalAddress {
  readonly port: number;
  readonly attributes: PortAttributes;
  /** Absent when the port is addressed by its LID alone. */
  readonly source?: GidEntry;
}

function needsGid({ linkLayer, grhRequired }: PortAttributes): boolean {
  return linkLayer !== 'infiniband' || grhRequired;
}

export function roceIsOff({ name }: Device, port = 1): string {
  return `port ${port} of ${name} has RoCE turned off, so it carries only the eth transport`;
}

/** InfiniBand uses LIDs unless a GID index is given. Other ports use the given GID, or the most useful one if any. */
export function localAddress(
  device: Device,
  transport: QueueTransport,
  { port = 1, gidIndex }: PathOptions,
): LocalAddress {
  const attributes = device.queryPort(port);
  if (gidIndex === undefined && !needsGid(attributes)) return { port, attributes };
  const source = gidIndex === undefined ? preferredGid(device.queryGids(port)) : device.queryGid(port, gidIndex);
  if (source || (transport === 'eth' && gidIndex === undefined)) return { port, attributes, source };
  if (attributes.gidCount === 0) throw notSupported('ibv_query_port', roceIsOff(device, port));
  const used = device.queryGids(port).map(({ index }) => index);
  const reason = `port ${port} of ${device.name} has no GID${gidIndex === undefined ? '' : ` at index ${gidIndex}`}`;
  throw new VerbsError(
    'ibv_query_gid_table',
    constants.errno.ENODATA,
    `${reason} (in use: ${used.join(', ') || 'none'})`,
  );
}

/** What the device would dislike about `path`, as far as its attributes show. */
export function pathProblems(device: Device, { port = 1, gid, gidIndex = 0 }: Path): string[] {
  const { portCount } = device.attributes;
  if (port > portCount) return [`path.port is ${port}, but ${device.name} has ${portCount}`];
  const attributes = device.queryPort(port);
  if (gid === undefined) return needsGid(attributes) ? [`path.gid is missing, and port ${port} needs one`] : [];
  const isUsed = gidIndex < attributes.gidCount && device.queryGid(port, gidIndex) !== undefined;
  return isUsed ? [] : [`path.gidIndex is ${gidIndex}, where port ${port} has no GID`];
}
