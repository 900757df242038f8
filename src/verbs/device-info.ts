// What a device says about itself, and the choice of a local address.

import { constants } from 'node:os';
import { integer } from '../base/values.js';
import type { QueueTransport } from '../format/operations.js';
import type { SharedResource } from './exported.js';
import { DeviceKeys } from './memory/device-keys.js';
import { addon } from './native/addon.js';
import type { DeviceAttributes } from './native/attributes.js';
import type { Handle } from './native/calls.js';
import { notSupported, VerbsError } from './native/errors.js';
import { formatGid, type Path, type PathOptions } from './path.js';
import { Resource } from './resource.js';

// Each in the order of its enum in verbs.h.
const PORT_STATES = ['nop', 'down', 'init', 'armed', 'active', 'active_defer'] as const;
const LINK_LAYERS = ['unspecified', 'infiniband', 'ethernet'] as const;
const GID_TYPES = ['ib', 'roce_v1', 'roce_v2'] as const;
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

/** The part of a device that knows nothing of the objects made from it, so that those can depend on it. */
export abstract class DeviceBase extends Resource {
  readonly name: string;
  /** @internal What `query()` gave when the device was opened. */
  readonly attributes: DeviceAttributes = this.query();
  /** @internal */
  readonly keys: DeviceKeys = new DeviceKeys();

  /** @internal */
  constructor(handle: Handle, name: string) {
    super('device', handle);
    this.name = name;
    this.hold(this.keys.table);
  }

  query(): DeviceAttributes {
    return addon().queryDevice(this.handle);
  }

  queryPort(port = 1): PortAttributes {
    const native = addon().queryPort(this.handle, this.#checkedPort(port));
    return {
      ...native,
      state: PORT_STATES[native.state] ?? 'nop',
      linkLayer: LINK_LAYERS[native.linkLayer] ?? 'unspecified',
      activeMtu: mtuOfCode(native.activeMtu),
      maxMtu: mtuOfCode(native.maxMtu),
    };
  }

  /** Undefined where the table's entry is empty. */
  queryGid(port: number, index: number): GidEntry | undefined {
    integer('the GID index', index, 0, this.queryPort(port).gidCount - 1);
    return this.queryGids(port).find((entry) => entry.index === index);
  }

  /** The entries of the port's table that are in use. */
  queryGids(port = 1): GidEntry[] {
    this.#checkedPort(port);
    let capacity = 0;
    for (let each = 1; each <= this.attributes.portCount; each++) capacity += this.queryPort(each).gidCount;
    // A card whose RoCE is off has no table, and Linux refuses a query with room for nothing.
    if (capacity === 0) return [];
    return addon()
      .queryGids(this.handle, capacity)
      .filter((entry) => entry.port === port)
      .map(({ index, gid, type }) => ({ index, gid: formatGid(gid), type: GID_TYPES[type] ?? 'ib' }));
  }

  #checkedPort(port: number): number {
    return integer(`the port of ${this.name}`, port, 1, this.attributes.portCount);
  }
}

/** The same for a protection domain. */
export type DomainBase = SharedResource & { readonly device: DeviceBase };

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

export function roceIsOff({ name }: DeviceBase, port = 1): string {
  return `port ${port} of ${name} has RoCE turned off, so it carries only the eth transport`;
}

/** InfiniBand uses LIDs unless a GID index is given. Other ports use the given GID, or the most useful one if any. */
export function localAddress(
  device: DeviceBase,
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
export function pathProblems(device: DeviceBase, { port = 1, gid, gidIndex = 0 }: Path): string[] {
  const { portCount } = device.attributes;
  if (port > portCount) return [`path.port is ${port}, but ${device.name} has ${portCount}`];
  const attributes = device.queryPort(port);
  if (gid === undefined) return needsGid(attributes) ? [`path.gid is missing, and port ${port} needs one`] : [];
  const isUsed = gidIndex < attributes.gidCount && device.queryGid(port, gidIndex) !== undefined;
  return isUsed ? [] : [`path.gidIndex is ${gidIndex}, where port ${port} has no GID`];
}
