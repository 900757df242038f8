/** Sends, writes, reads and Ethernet's offloads. */

import { integer, required, requireList } from '../../base/values.js';
import { Opcode, type OpcodeName } from '../../format/opcodes.js';
import type { Sge } from '../context.js';
import type { Wqe } from '../wqe.js';
import {
  appendGather,
  appendPieces,
  appendPointer,
  appendRemote,
  type GatherOptions,
  type InlineData,
  type RemoteBuffer,
} from './data.js';
import { beginWqe, type ControlOptions, finishWqe } from './draft.js';
import { buildFast, NO_REMOTE } from './fast.js';
import { opmodOf, within } from './limits.js';
import {
  appendRoute,
  type ConnectedRoute,
  type EthernetOptions,
  type OffloadRoute,
  type ReliableRoute,
  type Route,
  streamOf,
} from './route.js';

export interface SendOptions extends ControlOptions, GatherOptions {
  /** Default: RC. */
  readonly route?: Route;
  /** Immediate data, in host order. */
  readonly imm?: number;
  /** A key for the peer to invalidate. */
  readonly invalidateRkey?: number;
}

export interface WriteOptions extends ControlOptions, GatherOptions {
  readonly route?: ConnectedRoute;
  readonly remote: RemoteBuffer;
  /** Immediate data, in host order. */
  readonly imm?: number;
}

export interface ReadOptions extends ControlOptions {
  readonly route?: ReliableRoute;
  readonly remote: RemoteBuffer;
  readonly data: readonly Sge[];
}

export interface TsoOptions extends ControlOptions, GatherOptions {
  /** Its `header` holds all the headers, up to the end of TCP's. */
  readonly route: OffloadRoute & { readonly header: Uint8Array };
  readonly mss: number;
}

export interface MultiPacketOptions extends ControlOptions, Pick<EthernetOptions, 'checksum' | 'metadata'> {
  /** Each is one whole frame. */
  readonly packets: readonly (Sge | InlineData)[];
  /** The ConnectX-4 Lx form, whose packets are pointers of one length. */
  readonly legacy?: boolean;
}

const L2_HEADER_BYTES = 14;

function sendOpcode(imm: number | undefined, invalidateRkey: number | undefined): OpcodeName {
  if (invalidateRkey === undefined) return imm === undefined ? 'SEND' : 'SEND_IMM';
  if (imm !== undefined) throw new TypeError('give imm or invalidateRkey, not both: they share a field');
  return 'SEND_INVAL';
}

export function send(options: SendOptions): Wqe {
  const { route, imm, invalidateRkey } = options;
  const plain = route === undefined && imm === undefined && invalidateRkey === undefined;
  return (plain ? buildFast(options, Opcode.SEND, 0, NO_REMOTE) : undefined) ?? anySend(options);
}

function anySend(options: SendOptions): Wqe {
  const { route, imm, invalidateRkey } = options;
  const name = sendOpcode(imm, invalidateRkey);
  const exports = beginWqe();
  const transport = route === undefined ? 'rc' : appendRoute(exports, name, route);
  appendGather(exports, options);
  const word =
    invalidateRkey === undefined
      ? integer('imm', imm === undefined ? 0 : imm)
      : integer('invalidateRkey', invalidateRkey);
  return finishWqe(options, transport, name === 'SEND' ? Opcode.SEND : Opcode[name], 0, word, streamOf(route));
}

export function write(options: WriteOptions): Wqe {
  const { route, imm = 0, remote } = options;
  const opcode = options.imm === undefined ? Opcode.RDMA_WRITE : Opcode.RDMA_WRITE_IMM;
  return (route === undefined ? buildFast(options, opcode, imm, remote) : undefined) ?? anyWrite(options, opcode);
}

function anyWrite(options: WriteOptions, opcode: number): Wqe {
  const { route, imm = 0 } = options;
  const exports = beginWqe();
  const transport = route === undefined ? 'rc' : appendRoute(exports, 'RDMA_WRITE', route);
  appendRemote(exports, options.remote);
  appendGather(exports, options);
  return finishWqe(options, transport, opcode, 0, integer('imm', imm), streamOf(route));
}

export function read(options: ReadOptions): Wqe {
  const { route, remote } = options;
  return (route === undefined ? buildFast(options, Opcode.RDMA_READ, 0, remote) : undefined) ?? anyRead(options);
}

function anyRead(options: ReadOptions): Wqe {
  const { route } = options;
  const exports = beginWqe();
  const transport = route === undefined ? 'rc' : appendRoute(exports, 'RDMA_READ', route);
  appendRemote(exports, options.remote);
  for (const buffer of requireList('data', options.data)) appendPointer(exports, buffer);
  return finishWqe(options, transport, Opcode.RDMA_READ, 0, 0, streamOf(route));
}

function segmentSize(value: number, name: string): number {
  if (value === 0) throw new RangeError(`${name} must not be 0`);
  return within('eth', 'mss', value, name);
}

export function tso(options: TsoOptions): Wqe {
  const exports = beginWqe();
  const transport = appendRoute(exports, 'TSO', options.route, segmentSize(options.mss, 'mss'));
  if (required('route.header', options.route.header).length < L2_HEADER_BYTES) {
    throw new RangeError(`TSO needs a header of at least ${L2_HEADER_BYTES} bytes`);
  }
  appendGather(exports, options);
  return finishWqe(options, transport, Opcode.TSO);
}

export function multiPacket(options: MultiPacketOptions): Wqe {
  const { packets, legacy, checksum, metadata } = options;
  const lengths = requireList('packets', packets).map((packet) => ('inline' in packet ? packet.inline : packet).length);
  if (lengths.length === 0 || lengths.includes(0)) throw new RangeError('give at least one packet, and no empty one');
  if (legacy && (new Set(lengths).size > 1 || packets.some((packet) => 'inline' in packet))) {
    throw new RangeError('legacy multi-packet send takes only pointers, all of one length');
  }
  const opcode = legacy ? 'TSO' : 'ENHANCED_MPSW';
  const exports = beginWqe();
  const mss = legacy ? segmentSize(lengths[0] as number, "a packet's length") : 0;
  appendRoute(exports, opcode, { transport: 'eth', checksum, metadata }, mss);
  appendPieces(exports, packets);
  return finishWqe(options, 'eth', Opcode[opcode], legacy ? opmodOf('TSO', 'multiPacket') : 0);
}
