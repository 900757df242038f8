// A queue pair's attributes, and which of them each change of state takes.

import { choice, integer, MAX_U8, MAX_U16, MAX_U24, MAX_U32 } from '../../base/values.js';
import type { QueueTransport } from '../../format/operations.js';
import type { Access } from '../../wqe/index.js';
import { type DeviceBase, MTUS, type Mtu, mtuOfCode, pathProblems } from '../device-info.js';
import { accessFlags, accessOfFlags } from '../memory/access.js';
import type { NativePath, NativeQpAttributes } from '../native/calls.js';
import { fromNativePath, type Path, toNativePath } from '../path.js';

// In the order of enum ibv_qp_state.
const STATES = ['reset', 'init', 'rtr', 'rts', 'sqd', 'sqe', 'error'] as const;

export type QueuePairState = (typeof STATES)[number];

/** The fields of `ibv_qp_attr`. Their mask follows from which are present. */
export interface QueuePairAttributes {
  readonly state?: QueuePairState;
  /** What the peer may do. */
  readonly access?: readonly Access[];
  readonly pkeyIndex?: number;
  readonly port?: number;
  readonly qkey?: number;
  readonly path?: Path;
  readonly mtu?: Mtu;
  /** 4.096 microseconds times 2 to this power. 0 waits for ever. */
  readonly ackTimeout?: number;
  readonly retryCount?: number;
  /** 7 retries for ever. */
  readonly rnrRetry?: number;
  readonly minRnrTimer?: number;
  readonly receivePsn?: number;
  readonly sendPsn?: number;
  readonly maxRdAtomic?: number;
  readonly maxDestRdAtomic?: number;
  readonly remoteQpn?: number;
}

type Name = keyof QueuePairAttributes;

/** Each attribute's bit in enum ibv_qp_attr_mask and, for a plain number, its largest value. */
const ATTRIBUTES: Record<Name, { readonly bit: number; readonly max?: number }> = {
  state: { bit: 0 },
  access: { bit: 3 },
  pkeyIndex: { bit: 4, max: MAX_U16 },
  port: { bit: 5, max: MAX_U8 },
  qkey: { bit: 6, max: MAX_U32 },
  path: { bit: 7 },
  mtu: { bit: 8 },
  ackTimeout: { bit: 9, max: 31 },
  retryCount: { bit: 10, max: 7 },
  rnrRetry: { bit: 11, max: 7 },
  receivePsn: { bit: 12, max: MAX_U24 },
  maxRdAtomic: { bit: 13, max: MAX_U8 },
  minRnrTimer: { bit: 15, max: 31 },
  sendPsn: { bit: 16, max: MAX_U24 },
  maxDestRdAtomic: { bit: 17, max: MAX_U8 },
  remoteQpn: { bit: 20, max: MAX_U24 },
};
const NAMES = Object.keys(ATTRIBUTES) as Name[];

interface Step {
  readonly required: readonly Name[];
  readonly optional: readonly Name[];
}

export const CONNECTION_STATES = ['init', 'rtr', 'rts'] as const;
type Steps = Partial<Record<(typeof CONNECTION_STATES)[number], Step>>;

const step = (required: readonly Name[], optional: readonly Name[] = []): Step => ({ required, optional });
const CONNECTED_INIT = step(['pkeyIndex', 'port', 'access']);
const PEER: readonly Name[] = ['path', 'mtu', 'remoteQpn', 'receivePsn'];
const UNRELIABLE_RTR = step(PEER, ['access', 'pkeyIndex']);
const RESPONDER_RTR = step([...PEER, 'maxDestRdAtomic', 'minRnrTimer'], ['access', 'pkeyIndex']);
const RETRIES: readonly Name[] = ['sendPsn', 'ackTimeout', 'retryCount', 'rnrRetry', 'maxRdAtomic'];
const REQUESTER_RTS = step(RETRIES, ['access', 'minRnrTimer']);
const DATAGRAM: Steps = {
  init: step(['pkeyIndex', 'port', 'qkey']),
  rtr: step([], ['pkeyIndex', 'qkey']),
  rts: step(['sendPsn'], ['qkey']),
};

/** From the man page of ibv_modify_qp, and for XRC and DC from the kernel's checks. */
export const STEPS: Record<QueueTransport, Steps> = {
  rc: { init: CONNECTED_INIT, rtr: RESPONDER_RTR, rts: REQUESTER_RTS },
  uc: { init: CONNECTED_INIT, rtr: UNRELIABLE_RTR, rts: step(['sendPsn'], ['access']) },
  ud: DATAGRAM,
  srd: { ...DATAGRAM, rts: step(['sendPsn'], ['qkey', 'rnrRetry']) },
  xrc: { init: CONNECTED_INIT, rtr: UNRELIABLE_RTR, rts: REQUESTER_RTS },
  'xrc-target': {
    init: CONNECTED_INIT,
    rtr: RESPONDER_RTR,
    rts: step(['sendPsn', 'ackTimeout'], REQUESTER_RTS.optional),
  },
  dci: {
    init: step(['pkeyIndex', 'port']),
    rtr: step(['mtu'], ['path', 'pkeyIndex']),
    rts: step(RETRIES, ['minRnrTimer']),
  },
  dct: { init: CONNECTED_INIT, rtr: step(['path', 'mtu', 'minRnrTimer']) },
  eth: { init: step(['port']), rtr: step([]), rts: step([]) },
};

export interface EncodedAttributes {
  readonly values: NativeQpAttributes;
  readonly mask: number;
}

function maskOf(names: readonly Name[]): number {
  return names.reduce((mask, name) => mask | (1 << ATTRIBUTES[name].bit), 0);
}

function givenNames(attributes: QueuePairAttributes): Name[] {
  const names = Object.keys(attributes) as Name[];
  for (const name of names) choice("a queue pair's attribute", name, NAMES);
  return names.filter((name) => attributes[name] !== undefined);
}

function encodeValue(name: Name, attributes: QueuePairAttributes): number | NativePath {
  if (name === 'state') return choice(name, attributes.state, STATES);
  if (name === 'access') return accessFlags(attributes.access ?? []);
  if (name === 'path') return toNativePath(attributes.path ?? {});
  if (name === 'mtu') return choice(name, attributes.mtu, MTUS) + 1;
  return integer(name, attributes[name], name === 'port' ? 1 : 0, ATTRIBUTES[name].max ?? 0);
}

export function encodeAttributes(attributes: QueuePairAttributes): EncodedAttributes {
  const names = givenNames(attributes);
  return {
    values: Object.fromEntries(names.map((name) => [name, encodeValue(name, attributes)])),
    mask: maskOf(names),
  };
}

/** The attributes that `transport` has. A device may refuse a query for any other. */
function namesOn(transport: QueueTransport): Name[] {
  return ['state', ...Object.values(STEPS[transport]).flatMap(({ required }) => required)];
}

export function queryMask(transport: QueueTransport): number {
  return maskOf(namesOn(transport));
}

export function decodeAttributes(
  transport: QueueTransport,
  values: NativeQpAttributes,
): QueuePairAttributes & { readonly state: QueuePairState } {
  const decoded: Record<string, unknown> = {
    ...values,
    access: accessOfFlags(values.access as number),
    path: fromNativePath(values.path as NativePath),
    mtu: mtuOfCode(values.mtu as number),
  };
  const known = Object.fromEntries(namesOn(transport).map((name) => [name, decoded[name]]));
  return { ...known, state: STATES[values.state as number] ?? 'error' };
}

function stepBetween(transport: QueueTransport, from: QueuePairState, to: QueuePairState): Step | undefined {
  const { init, rtr, rts } = STEPS[transport];
  if (to === 'reset' || to === 'error') return step([]);
  if (to === 'init' && from === 'reset') return init;
  if (to === 'init' && from === 'init') return step([], init?.required);
  if (to === 'rtr' && from === 'init') return rtr;
  if (to === 'rts' && from === 'rtr') return rts;
  if (to === 'rts' && ['rts', 'sqd', 'sqe'].includes(from)) return step([], rts?.optional);
  if (to === 'sqd' && from === 'rts') return step([]);
  if (to === 'sqd' && from === 'sqd') return step([], namesOn(transport));
  return undefined;
}

function valueProblems(device: DeviceBase, attributes: QueuePairAttributes): string[] {
  const { portCount, maxRdAtomic, maxDestRdAtomic } = device.attributes;
  const problems = attributes.path ? pathProblems(device, attributes.path) : [];
  const pathPort = attributes.path?.port ?? 1;
  const mtu = pathPort <= portCount ? device.queryPort(pathPort).maxMtu : Number.POSITIVE_INFINITY;
  for (const [name, limit] of Object.entries({ port: portCount, maxRdAtomic, maxDestRdAtomic, mtu })) {
    const value = attributes[name as Name];
    if (typeof value === 'number' && value > limit) problems.push(`${name} is ${value}, above the device's ${limit}`);
  }
  return problems;
}

/** Why the device may have refused to change a queue pair in the state `from`. */
export function explainRefusedChange(
  device: DeviceBase,
  transport: QueueTransport,
  from: QueuePairState,
  attributes: QueuePairAttributes,
): string {
  const to = attributes.state ?? from;
  const change = `the ${transport} queue pair cannot go from ${from} to ${to}`;
  const expected = stepBetween(transport, from, to);
  if (!expected) return `${change}: the order is reset, init, rtr, rts, and only reset leads out of error`;

  const given = givenNames(attributes).filter((name) => name !== 'state');
  const missing = expected.required.filter((name) => !given.some((other) => other === name));
  const unexpected = given.filter((name) => !expected.required.includes(name) && !expected.optional.includes(name));
  const problems = [
    ...(missing.length > 0 ? [`missing: ${missing.join(', ')}`] : []),
    ...(unexpected.length > 0 ? [`not allowed here: ${unexpected.join(', ')}`] : []),
    ...valueProblems(device, attributes),
  ];
  const fallback = 'the right attributes were given, so the device refused a value, or could not reach the peer';
  return `${change}: ${problems.join('; ') || fallback}`;
}
