/** Sends, writes, reads and Ethernet's offloads. */

import { integer, type RemoteKey, required, requireList, rkeyOf } from '../../base/values.js';
import type { LocalBuffer } from '../../format/context.js';
import { Opcode, type OpcodeName } from '../../format/opcodes.js';
import type { Wqe } from '../wqe.js';
import { beginWqe, type ControlOptions, finishWqe } from './control.js';
import {
  appendGather,
  appendPieces,
  appendPointer,
  appendRemote,
  type GatherOptions,
  type InlineData,
  type PeerBuffer,
} from './data.js';
import { allowedTransport, opmodOf, within } from './limits.js';
import {
  appendRoute,
  type ConnectedRoute,
  type EndpointRoute,
  type EthernetOptions,
  type OffloadRoute,
  type ReliableRoute,
  type Route,
  streamOf,
} from './route.js';

export interface SendWqeOptions extends ControlOptions, GatherOptions {
  /** Default: RC. */
  readonly route?: Route | EndpointRoute;
  /** Immediate data, in host order. */
  readonly imm?: number;
  /** A key for the peer to invalidate. */
  readonly invalidateRkey?: RemoteKey;
}

export interface WriteOptions extends ControlOptions, GatherOptions {
  readonly route?: ConnectedRoute | EndpointRoute;
  readonly remote: PeerBuffer;
  /** Immediate data, in host order. */
  readonly imm?: number;
}

export interface ReadOptions extends ControlOptions {
  readonly route?: ReliableRoute | EndpointRoute;
  readonly remote: PeerBuffer;
  readonly data: readonly LocalBuffer[];
}

export interface TsoOptions extends ControlOptions, GatherOptions {
  /** Its `header` holds all the headers, up to the end of TCP's. */
  readonly route: (OffloadRoute & { readonly header: Uint8Array }) | EndpointRoute;
  /** The same, for a route that has none. */
  readonly header?: Uint8Array;
  readonly mss: number;
}

export interface MultiPacketOptions extends ControlOptions, Pick<EthernetOptions, 'checksum' | 'metadata'> {
  readonly route?: { readonly transport: 'eth' } | EndpointRoute;
  /** Each is one whole frame. */
  readonly packets: readonly (LocalBuffer | InlineData)[];
  /** The ConnectX-4 Lx form, whose packets are pointers of one length. */
  readonly legacy?: boolean;
}

const L2_HEADER_BYTES = 14;

function sendOpcode(imm: number | undefined, invalidateRkey: RemoteKey | undefined): OpcodeName {
  if (invalidateRkey === undefined) return imm === undefined ? 'SEND' : 'SEND_IMM';
  if (imm !== undefined) throw new TypeError('give imm or invalidateRkey, not both: they share a field');
  return 'SEND_INVAL';
}

function send(options: SendWqeOptions): Wqe {
  const { route, imm, invalidateRkey } = options;
  const name = sendOpcode(imm, invalidateRkey);
  const draft = beginWqe();
  const transport = route === undefined ? 'rc' : appendRoute(draft, name, route);
  appendGather(draft, options);
  const word =
    invalidateRkey === undefined
      ? integer('imm', imm === undefined ? 0 : imm)
      : rkeyOf('invalidateRkey', invalidateRkey);
  return finishWqe(draft, options, transport, Opcode[name], 0, word, streamOf(route));
}

function write(options: WriteOptions): Wqe {
  const { route, imm } = options;
  const opcode = imm === undefined ? Opcode.RDMA_WRITE : Opcode.RDMA_WRITE_IMM;
  const draft = beginWqe();
  const transport = route === undefined ? 'rc' : appendRoute(draft, 'RDMA_WRITE', route);
  appendRemote(draft, options.remote);
  appendGather(draft, options);
  return finishWqe(draft, options, transport, opcode, 0, integer('imm', imm === undefined ? 0 : imm), streamOf(route));
}

function read(options: ReadOptions): Wqe {
  const { route } = options;
  const draft = beginWqe();
  const transport = route === undefined ? 'rc' : appendRoute(draft, 'RDMA_READ', route);
  appendRemote(draft, options.remote);
  for (const buffer of requireList('data', options.data)) appendPointer(draft, buffer);
  return finishWqe(draft, options, transport, Opcode.RDMA_READ, 0, 0, streamOf(route));
}

function segmentSize(value: number, name: string): number {
  if (value === 0) throw new RangeError(`${name} must not be 0`);
  return within('eth', 'mss', value, name);
}

function tso(options: TsoOptions): Wqe {
  const given = required('route', options.route) as OffloadRoute;
  const { header = given.header } = options;
  const draft = beginWqe();
  const transport = appendRoute(draft, 'TSO', { ...given, header }, segmentSize(options.mss, 'mss'));
  if (required('route.header', header).length < L2_HEADER_BYTES) {
    throw new RangeError(`TSO needs a header of at least ${L2_HEADER_BYTES} bytes`);
  }
  appendGather(draft, options);
  return finishWqe(draft, options, transport, Opcode.TSO);
}

function multiPacket(options: MultiPacketOptions): Wqe {
  const { packets, legacy, checksum, metadata } = options;
  const lengths = requireList('packets', packets).map((packet) => ('inline' in packet ? packet.inline : packet).length);
  if (lengths.length === 0 || lengths.includes(0)) throw new RangeError('give at least one packet, and no empty one');
  if (legacy && (new Set(lengths).size > 1 || packets.some((packet) => 'inline' in packet))) {
    throw new RangeError('legacy multi-packet send takes only pointers, all of one length');
  }
  const opcode = legacy ? 'TSO' : 'ENHANCED_MPSW';
  allowedTransport('ENHANCED_MPSW', options.route?.transport ?? 'eth');
  const draft = beginWqe();
  const mss = legacy ? segmentSize(lengths[0] as number, "a packet's length") : 0;
  appendRoute(draft, opcode, { transport: 'eth', checksum, metadata }, mss);
  appendPieces(draft, packets);
  return finishWqe(draft, options, 'eth', Opcode[opcode], legacy ? opmodOf('TSO', 'multiPacket') : 0);
}

export default { send, write, read, tso, multiPacket };
