import { isIPv4, isIPv6 } from 'node:net';
import { integer, MAX_U8, MAX_U16 } from '../base/values.js';
import type { NativePath } from './native/calls.js';

const GID_GROUPS = 8;
const MAX_FLOW_LABEL = 0xf_ffff;
const MAX_SERVICE_LEVEL = 15;
const DEFAULT_HOP_LIMIT = 64;

export interface PathOptions {
  /** The local port. The default is 1. */
  readonly port?: number;
  /** Which of the local port's GIDs to send from. */
  readonly gidIndex?: number;
  readonly serviceLevel?: number;
  /** The default is 64. */
  readonly hopLimit?: number;
  readonly trafficClass?: number;
  readonly flowLabel?: number;
}

/** The way to a peer. With a `gid`, packets carry a global route header, which RoCE always needs. */
export interface Path extends PathOptions {
  readonly lid?: number;
  /** Written as an IPv6 address, or as an IPv4 one. */
  readonly gid?: string;
}

export function formatGid(bytes: Uint8Array): string {
  return Buffer.from(bytes)
    .toString('hex')
    .replace(/(.{4})(?!$)/g, '$1:');
}

export function parseGid(text: string): Uint8Array {
  const address = typeof text === 'string' && isIPv4(text) ? `::ffff:${text}` : text;
  if (typeof address !== 'string' || !isIPv6(address) || address.includes('%')) {
    throw new RangeError(`gid must be written as an IP address, not ${JSON.stringify(text)}`);
  }
  const hexOnly = address.replace(/(\d+\.){3}\d+$/, (dotted) => formatGid(Uint8Array.from(dotted.split('.'), Number)));
  const [head = [], tail = []] = hexOnly.split('::').map((half) => half.split(':').filter(Boolean));
  const groups = [...head, ...Array<string>(GID_GROUPS - head.length - tail.length).fill('0'), ...tail];
  return Buffer.from(groups.map((group) => group.padStart(4, '0')).join(''), 'hex');
}

export function toNativePath(path: Path): NativePath {
  return {
    port: integer('port', path.port ?? 1, 1, MAX_U8),
    lid: integer('lid', path.lid ?? 0, 0, MAX_U16),
    gid: path.gid === undefined ? undefined : parseGid(path.gid),
    gidIndex: integer('gidIndex', path.gidIndex ?? 0, 0, MAX_U8),
    serviceLevel: integer('serviceLevel', path.serviceLevel ?? 0, 0, MAX_SERVICE_LEVEL),
    hopLimit: integer('hopLimit', path.hopLimit ?? DEFAULT_HOP_LIMIT, 0, MAX_U8),
    trafficClass: integer('trafficClass', path.trafficClass ?? 0, 0, MAX_U8),
    flowLabel: integer('flowLabel', path.flowLabel ?? 0, 0, MAX_FLOW_LABEL),
  };
}

export function fromNativePath({ gid, ...path }: NativePath): Path {
  return gid ? { ...path, gid: formatGid(gid) } : { port: path.port, lid: path.lid, serviceLevel: path.serviceLevel };
}
