/** The transport's segment, which says where a message goes. */

import { fromHex, toHex } from '../../base/hex.js';
import { flagsOf, integer, requireBytes, required, type U64, unsigned64 } from '../../base/values.js';
import { OCTOWORD_BYTES } from '../../format/field.js';
import type { OpcodeName, Transport } from '../../format/opcodes.js';
import { appendEthSegment, type Draft } from '../../sandbox/draft.js';
import { allowedTransport, namesOf, within } from './limits.js';

interface Path {
  /** Service level, or on RoCE the priority (0 to 7). */
  readonly sl?: number;
  /** As the card counts it: 0 for no limit, otherwise the `ibv_rate` plus 5. */
  readonly staticRate?: number;
  readonly forceLoopback?: boolean;
}

export interface GlobalRoute {
  /** 16 bytes, or hex with optional colons. */
  readonly dgid: Uint8Array | string;
  readonly gidIndex?: number;
  readonly hopLimit?: number;
  readonly trafficClass?: number;
  readonly flowLabel?: number;
}

export interface InfinibandPath extends Path {
  readonly dlid: number;
  readonly pathBits?: number;
  readonly grh?: GlobalRoute;
  /** The 16-byte form, which has no room for a GRH. */
  readonly compact?: boolean;
}

export interface RocePath extends Path {
  /** 6 bytes, or hex with optional colons. */
  readonly dmac: Uint8Array | string;
  readonly grh: GlobalRoute;
  /** The UDP source port of RoCE v2. */
  readonly udpPort?: number;
}

export type AddressVector = InfinibandPath | RocePath;

export interface EthernetOptions {
  /** The start of the frame, copied into the WQE. `data` must not repeat it. */
  readonly header?: Uint8Array;
  /** A tag for the card to insert, in place of `header`. */
  readonly vlan?: number;
  readonly checksum?: readonly ('l3' | 'l4' | 'innerL3' | 'innerL4')[];
  readonly metadata?: number;
  /** For the software parser: where the headers start, in 2-byte units, and what they are. */
  readonly parser?: {
    readonly outerL3?: number;
    readonly outerL4?: number;
    readonly innerL3?: number;
    readonly innerL4?: number;
    readonly flags?: readonly ('outerUdp' | 'outerIpv6' | 'innerUdp' | 'innerIpv6')[];
  };
}

interface Datagram {
  readonly remoteQpn: number;
  readonly qkey: number;
  readonly av: AddressVector;
}

export type ReliableRoute =
  | { readonly transport: 'rc' }
  | { readonly transport: 'xrc'; readonly srqn: number }
  | {
      readonly transport: 'dci';
      readonly dctn: number;
      readonly dcKey: U64;
      readonly av: AddressVector;
      readonly streamId?: number;
    };
export type ConnectedRoute = ReliableRoute | { readonly transport: 'uc' };
export type OffloadRoute =
  ({ readonly transport: 'eth' } & EthernetOptions) | ({ readonly transport: 'ipoib' } & Datagram & EthernetOptions);
export type Route = ConnectedRoute | OffloadRoute | ({ readonly transport: 'ud' } & Datagram);

declare const ofEndpoint: unique symbol;
/**
 * What `endpoint.route` gives: nothing on RC. Its transport is known only when the program runs, so every builder takes
 * it, and checks it then.
 */
export type EndpointRoute = (Route & { readonly [ofEndpoint]: true }) | undefined;

const MAC_BYTES = 6;
const GID_BYTES = 16;
const MAX_PRIORITY = 7;
const NO_HEADER = new Uint8Array(0);

function identifier(value: Uint8Array | string, size: number, name: string): bigint {
  const bytes = typeof value === 'string' ? fromHex(value.replaceAll(':', ''), name) : requireBytes(name, value);
  if (bytes.length !== size) throw new RangeError(`${name} must be ${size} bytes, not ${bytes.length}`);
  return BigInt(`0x${toHex(bytes)}`);
}

function appendExtension(draft: Draft, mac: bigint, grh: GlobalRoute | undefined, sendsGrh: boolean): void {
  const gid = grh === undefined ? 0n : identifier(grh.dgid, GID_BYTES, 'dgid');
  draft.appendAvExtension(
    mac,
    within('avExtension', 'trafficClass', grh?.trafficClass ?? 0),
    within('avExtension', 'hopLimit', grh?.hopLimit ?? 0),
    Number(sendsGrh),
    within('avExtension', 'gidIndex', grh?.gidIndex ?? 0),
    within('avExtension', 'flowLabel', grh?.flowLabel ?? 0),
    gid >> 64n,
    BigInt.asUintN(64, gid),
  );
}

/** `key` is a Q_Key as a number, or a DC key as a bigint. */
function appendAddressVector(draft: Draft, key: number | bigint, destination: number, path: AddressVector): void {
  const av: Partial<InfinibandPath & RocePath> = required('av', path);
  const roce = av.dmac !== undefined;
  if (av.compact && (roce || av.grh !== undefined)) throw new RangeError('a compact av has no room for a GRH or a MAC');
  const fields = [
    av.compact ? 0 : 1,
    destination,
    within('av', 'staticRate', av.staticRate ?? 0),
    roce ? integer('sl', av.sl ?? 0, 0, MAX_PRIORITY) << 1 : within('av', 'sl', av.sl ?? 0),
    av.forceLoopback ? 1 : 0,
    within('av', 'pathBits', av.pathBits ?? 0),
    roce ? within('av', 'rlid', av.udpPort ?? 0, 'udpPort') : within('av', 'rlid', av.dlid as number, 'dlid'),
  ] as const;
  if (typeof key === 'bigint') draft.appendDcAv(key, ...fields);
  else draft.appendAv(key, ...fields);
  if (av.dmac !== undefined)
    appendExtension(draft, identifier(av.dmac, MAC_BYTES, 'dmac'), required('grh', av.grh), false);
  else if (!av.compact) appendExtension(draft, 0n, av.grh, av.grh !== undefined);
}

function appendEthernet(draft: Draft, options: EthernetOptions, mss: number): void {
  const { header = NO_HEADER, vlan, parser = {} } = options;
  const offset = (name: 'outerL3' | 'outerL4' | 'innerL3' | 'innerL4'): number =>
    within('eth', 'swp_outer_l3_offset', parser[name] ?? 0, `parser.${name}`);
  const fields = [
    offset('outerL4'),
    offset('outerL3'),
    offset('innerL4'),
    offset('innerL3'),
    flagsOf('checksum', options.checksum ?? [], namesOf('eth', 'cs_flags')),
    flagsOf('parser.flags', parser.flags ?? [], namesOf('eth', 'swp_flags')),
    mss,
    integer('metadata', options.metadata ?? 0),
  ] as const;
  const headerSize = within('eth', 'headerSize', requireBytes('header', header).length, "the header's length");
  if (vlan === undefined) appendEthSegment(header, ...fields, headerSize);
  else if (headerSize === 0) draft.appendEthVlan(...fields, within('ethVlan', 'vlan', vlan));
  else throw new RangeError('give vlan or header, not both: they share their bytes');
}

/** Appends the route's segments, if the opcode may travel that way, and returns the transport. */
export function appendRoute(draft: Draft, opcode: OpcodeName, route: Route, mss = 0): Transport {
  allowedTransport(opcode, required('route.transport', required('route', route).transport));
  if (route.transport === 'xrc') draft.appendXrc(within('xrc', 'srqn', route.srqn));
  if (route.transport === 'dci') {
    appendAddressVector(draft, unsigned64('dcKey', route.dcKey), within('av', 'dqp_dct', route.dctn, 'dctn'), route.av);
  }
  if (route.transport === 'ud' || route.transport === 'ipoib') {
    appendAddressVector(
      draft,
      integer('qkey', route.qkey),
      within('av', 'dqp_dct', route.remoteQpn, 'remoteQpn'),
      route.av,
    );
  }
  if (route.transport === 'ipoib') draft.appendZeros(OCTOWORD_BYTES);
  if (route.transport === 'eth' || route.transport === 'ipoib') appendEthernet(draft, route, mss);
  return route.transport;
}

export function streamOf(route: Route | undefined): number {
  return route?.transport === 'dci' ? within('ctrl', 'streamId', route.streamId ?? 0) : 0;
}
