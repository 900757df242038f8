import { choice } from '../base/values.js';

/** A transport's position here is its number in the sandbox. `ipoib` is UD with Ethernet-style offloads. */
export const transports = ['rc', 'uc', 'ud', 'xrc', 'dci', 'eth', 'ipoib'] as const;
export type Transport = (typeof transports)[number];

export function transportNumber(transport: Transport): number {
  return choice('transport', transport, transports);
}

/** Values of `ctrl.opcode`. */
export const Opcode = {
  NOP: 0x00,
  SEND_INVAL: 0x01,
  RDMA_WRITE: 0x08,
  RDMA_WRITE_IMM: 0x09,
  SEND: 0x0a,
  SEND_IMM: 0x0b,
  TSO: 0x0e,
  WAIT: 0x0f,
  RDMA_READ: 0x10,
  ATOMIC_CS: 0x11,
  ATOMIC_FA: 0x12,
  ATOMIC_MASKED_CS: 0x14,
  ATOMIC_MASKED_FA: 0x15,
  RECV_ENABLE: 0x16,
  SEND_ENABLE: 0x17,
  BIND_MW: 0x18,
  FMR: 0x19,
  LOCAL_INVAL: 0x1b,
  CONFIG_CMD: 0x1f,
  SET_PSV: 0x20,
  GET_PSV: 0x21,
  CHECK_PSV: 0x22,
  DUMP: 0x23,
  UMR: 0x25,
  RGET_PSV: 0x26,
  RCHECK_PSV: 0x27,
  TAG_MATCHING: 0x28,
  ENHANCED_MPSW: 0x29,
  FLOW_TBL_ACCESS: 0x2c,
  ACCESS_ASO: 0x2d,
  MMO: 0x2f,
  LOCAL_MMO: 0x32,
} as const;
export type OpcodeName = keyof typeof Opcode;

/** Values of the high four bits of a CQE's `op_own`. */
export const CqeOpcode = {
  REQ: 0,
  RESP_WR_IMM: 1,
  RESP_SEND: 2,
  RESP_SEND_IMM: 3,
  RESP_SEND_INV: 4,
  RESIZE_CQ: 5,
  NO_PACKET: 6,
  SIG_ERR: 12,
  REQ_ERR: 13,
  RESP_ERR: 14,
  INVALID: 15,
} as const;

/** What the walk and the rules ask about an opcode. The sandbox has them as bits of its opcode table. */
export const OpcodeTrait = {
  usesImm: 1 << 0,
  consumesReceive: 1 << 1,
  /** It goes to a peer, after the transport's segment. */
  message: 1 << 2,
  /** It names the peer's memory, in an raddr segment. */
  remote: 1 << 3,
  /** The card writes its buffers. */
  scatters: 1 << 4,
  atomic: 1 << 5,
  /** The fast paths know it. */
  common: 1 << 6,
} as const;

export interface Shape {
  /** What follows the control segment, in words. T is the transport's segment. Default: the list of `segments`. */
  readonly text?: string;
  /** A body that is always these segments needs no code in assembly/walk. An opaque one that is last takes the rest. */
  readonly segments?: readonly string[];
  readonly traits?: number;
}

const { message, remote, scatters, atomic, common } = OpcodeTrait;

export const shapes = {
  unknown: { text: 'not assigned', segments: ['body'] },
  nop: { text: 'nothing; further octowords are skipped' },
  send: { text: 'T, then data and inline segments', traits: message | common },
  write: { text: 'T, raddr, then data and inline segments', traits: message | remote | common },
  read: { text: 'T, raddr, then data segments', traits: message | remote | scatters | common },
  atomic: { text: 'T, raddr, atomic, one 8-byte data segment', traits: message | remote | scatters | atomic | common },
  maskedAtomic: {
    text: 'T, raddr, masked operands, one data segment of their size',
    traits: message | remote | scatters | atomic,
  },
  wait: { text: 'wait or waitValue' },
  enable: { segments: ['enable'] },
  psv: { segments: ['psv'] },
  dump: { text: 'one data segment', segments: ['data'] },
  umr: { text: 'umr, mkey, translation list, BSF' },
  tagMatching: { text: 'tm, and a data segment for append' },
  memoryToMemory: { text: 'mmo, source and destination data segments', segments: ['mmo', 'data', 'data'] },
  transpose: {
    text: 'transpose (opaque), source and destination data segments',
    segments: ['transpose', 'data', 'data'],
  },
  flowTable: { text: 'flowTable (opaque)', segments: ['flowTable'] },
  aso: { text: 'aso (opaque)', segments: ['aso'] },
  opaque: { text: 'body (opaque)', segments: ['body'] },
} as const satisfies Record<string, Shape>;

export interface OpcodeInfo {
  readonly shape: keyof typeof shapes;
  /** Where it is allowed. Absent when no limit is known. */
  readonly transports?: readonly Transport[];
  /** Where a sound WQE is known to complete. Default: `transports`. */
  readonly completesOn?: readonly Transport[];
  /** The defined modifiers and their meanings. Default: only 0. `'any'` when none are public. */
  readonly opmods?: Readonly<Record<string, number>> | 'any';
  /** What `ctrl.imm` holds. Absent when it is unused. */
  readonly imm?: string;
  readonly consumesReceive?: true;
}

const connected: readonly Transport[] = ['rc', 'uc', 'xrc', 'dci'];
const reliable: readonly Transport[] = ['rc', 'xrc', 'dci'];
const undocumented: OpcodeInfo = { shape: 'opaque', opmods: 'any', imm: 'unknown' };
const masked: OpcodeInfo = {
  shape: 'maskedAtomic',
  transports: reliable,
  opmods: { bytes4: 8, bytes8: 9, bytes16: 10, bytes32: 11, bytes64: 12, bytes128: 13, bytes256: 14, byReference: 15 },
};

export const opcodes: Readonly<Record<OpcodeName, OpcodeInfo>> = {
  NOP: { shape: 'nop', completesOn: transports },
  SEND_INVAL: { shape: 'send', transports: connected, imm: 'rkey that the peer invalidates', consumesReceive: true },
  RDMA_WRITE: { shape: 'write', transports: connected },
  RDMA_WRITE_IMM: { shape: 'write', transports: connected, imm: 'immediate data', consumesReceive: true },
  SEND: { shape: 'send', transports, consumesReceive: true },
  SEND_IMM: { shape: 'send', transports: [...connected, 'ud'], imm: 'immediate data', consumesReceive: true },
  TSO: {
    shape: 'send',
    transports: ['eth', 'ipoib'],
    opmods: { segmentation: 0, multiPacket: 1 },
    consumesReceive: true,
  },
  WAIT: { shape: 'wait', opmods: { completion: 0, memory: 1, time: 2 } },
  RDMA_READ: { shape: 'read', transports: reliable },
  ATOMIC_CS: { shape: 'atomic', transports: reliable },
  ATOMIC_FA: { shape: 'atomic', transports: reliable },
  ATOMIC_MASKED_CS: masked,
  ATOMIC_MASKED_FA: masked,
  RECV_ENABLE: { shape: 'enable' },
  SEND_ENABLE: { shape: 'enable' },
  BIND_MW: undocumented,
  FMR: undocumented,
  LOCAL_INVAL: undocumented,
  CONFIG_CMD: undocumented,
  SET_PSV: { shape: 'psv', opmods: { signature: 0, tlsSend: 1, tlsReceive: 2 }, imm: 'TLS object' },
  GET_PSV: undocumented,
  CHECK_PSV: undocumented,
  DUMP: { shape: 'dump', completesOn: ['rc', 'dci'], imm: 'TLS object' },
  UMR: {
    shape: 'umr',
    transports: [...connected, 'eth'],
    opmods: { key: 0, tlsSend: 1, tlsReceive: 2 },
    imm: 'key to change',
  },
  RGET_PSV: undocumented,
  RCHECK_PSV: undocumented,
  TAG_MATCHING: { shape: 'tagMatching' },
  ENHANCED_MPSW: { shape: 'send', transports: ['eth'], consumesReceive: true },
  FLOW_TBL_ACCESS: { shape: 'flowTable', opmods: 'any', imm: 'object id' },
  ACCESS_ASO: {
    shape: 'aso',
    opmods: { ipsec: 0, conntrack: 1, policer: 2, raceAvoidance: 3, flowHit: 4, macsec: 5 },
    imm: 'object id',
  },
  MMO: {
    shape: 'memoryToMemory',
    transports: ['rc', 'dci'],
    opmods: { dma: 1, compress: 2, decompress: 3, regex: 4, crypto: 6 },
    imm: 'control bits 63:32',
  },
  LOCAL_MMO: { shape: 'transpose' },
};

const namesByValue = new Map<number, OpcodeName>(
  (Object.keys(Opcode) as OpcodeName[]).map((name) => [Opcode[name], name]),
);

export function opcodeName(opcode: number): OpcodeName | undefined {
  return namesByValue.get(opcode);
}

/** By opcode. The rows of `opcodes` have many hidden classes, and V8 reads these copies faster, which have one. */
export const opcodeInfo = Array.from({ length: 256 }, (_, opcode) => {
  const name = opcodeName(opcode);
  if (!name) return undefined;
  const { shape, transports, opmods, imm, consumesReceive } = opcodes[name];
  const { traits = 0 }: Shape = shapes[shape];
  return { shape, traits, transports, opmods, imm, consumesReceive };
});

/** The `OpcodeTrait` bits of the opcode's shape. */
export const traitsOf = (opcode: number): number => opcodeInfo[opcode]?.traits ?? 0;

/** Whether this is a read or an atomic, whose data comes back from the peer. */
export const fetches = (opcode: number): boolean => (traitsOf(opcode) & scatters) !== 0;

export const isErrorCqe = (opcode: unknown): boolean => opcode === CqeOpcode.REQ_ERR || opcode === CqeOpcode.RESP_ERR;
