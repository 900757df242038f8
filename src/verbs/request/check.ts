// The one check of a request, which comes before every way of posting it. It reads each of the caller's values once.
// A getter may post or close anything meanwhile, so nothing that posts share is touched until every request is read.
import { choice, integer, MAX_U24, unsigned64 } from '../../base/values.js';
import { operationsOn } from '../../format/operations.js';
import { namesOf } from '../../wqe/build/limits.js';
import { Wqe } from '../../wqe/index.js';
import { AddressHandle } from '../address-handle.js';
import type { QueuePairBase } from '../queue-pair/base.js';
import { type CheckedOperation, type Common, operationChecks } from './operations.js';
import type { OrdinaryRequest, RawWqe, Request, RequestRoute } from './types.js';
import { idOf, rawOf } from './values.js';

const FENCES = Object.keys(namesOf('ctrl', 'fm'));
const COMPLETION_MODES = Object.keys(namesOf('ctrl', 'ce'));

/** Names that would be ignored, and so would lose a completion, an order or a value without a word. */
const NEAR_MISSES = new Map(
  Object.entries({
    signaled: ['signalled', 'Signaled', 'Signalled'],
    fence: ['fenced'],
    imm: ['immediate', 'immData', 'imm_data'],
    id: ['wrId', 'wr_id'],
    data: ['sgList', 'sg_list'],
  }).flatMap(([right, misses]) => misses.map((miss) => [miss, right])),
);

export interface CheckedRoute {
  readonly ah?: AddressHandle;
  readonly remoteNumber?: number;
  readonly qkey?: number;
  readonly dcKey?: bigint;
  readonly streamId?: number;
}

export interface CheckedRequest {
  readonly id: number;
  readonly operation: CheckedOperation;
  readonly route: CheckedRoute | undefined;
  readonly signaled: boolean;
  readonly completion: Common['completion'];
  readonly fence: Common['fence'];
  /** Set when it is posted. */
  followsKeyChange: boolean;
}

export interface CheckedRaw {
  readonly id: number;
  readonly wqe: RawWqe;
}

function refuseNearMisses(request: object): void {
  for (const name in request) {
    const right = NEAR_MISSES.get(name);
    if (right !== undefined && !(right in request)) throw new TypeError(`the option is spelt ${right}, not ${name}`);
  }
}

function routeOf(route: RequestRoute | undefined, qp: QueuePairBase): CheckedRoute | undefined {
  const { transport } = qp;
  if (transport === 'rc' || transport === 'uc' || transport === 'eth') return undefined;
  if (transport === 'xrc') return { remoteNumber: integer('route.srqn', route?.srqn, 0, MAX_U24) };
  const ah = qp.requireRelative('route.ah', route?.ah, AddressHandle);
  if (transport !== 'dci') {
    const remoteNumber = integer('route.remoteQpn', route?.remoteQpn, 0, MAX_U24);
    return { ah, remoteNumber, qkey: integer('route.qkey', route?.qkey) };
  }
  return {
    ah,
    remoteNumber: integer('route.dctn', route?.dctn, 0, MAX_U24),
    dcKey: unsigned64('route.dcKey', route?.dcKey),
    streamId: integer('route.streamId', route?.streamId ?? 0),
  };
}

/** Gives a name only for the fences that `IBV_SEND_FENCE` cannot ask for. */
function fenceOf(fence: OrdinaryRequest['fence']): Common['fence'] {
  if (!fence || typeof fence !== 'string') return Boolean(fence);
  choice('fence', fence, FENCES);
  return fence === 'none' || fence === 'fenceAndSmall' ? fence !== 'none' : fence;
}

function requireOperation({ kind }: CheckedOperation, { transport, settings }: QueuePairBase): void {
  if (settings.operations.includes(kind)) return;
  if (!operationsOn(transport).includes(kind)) throw new RangeError(`${transport} has no ${kind} operation`);
  throw new RangeError(`this queue pair was created without ${kind} among its operations`);
}

function checkOrdinary(request: OrdinaryRequest, qp: QueuePairBase, op: unknown = request.op): CheckedRequest {
  if (typeof op !== 'string' || !Object.hasOwn(operationChecks, op)) {
    throw new TypeError(`a request's op cannot be ${typeof op === 'string' ? JSON.stringify(op) : typeof op}`);
  }
  refuseNearMisses(request);
  const operation = operationChecks[op as OrdinaryRequest['op']](request as never, qp);
  const { id, signaled, completion, fence } = request;
  if (completion !== undefined) choice('completion', completion, COMPLETION_MODES);
  const isSignaled = qp.settings.signalAll || Boolean(signaled) || completion === 'always';
  return {
    id: idOf(id),
    operation,
    route: operation.isLocal ? undefined : routeOf((request as { route?: RequestRoute }).route, qp),
    signaled: isSignaled,
    completion: isSignaled || completion === 'onError' ? undefined : completion,
    fence: fenceOf(fence),
    followsKeyChange: false,
  };
}

export function checkRequest(request: Request, qp: QueuePairBase): CheckedRequest | CheckedRaw {
  if (request instanceof Wqe || request instanceof Uint8Array) return { id: 0, wqe: rawOf(request) };
  if (typeof request !== 'object' || request === null) throw new TypeError('a request must be an object or a WQE');
  const { op } = request;
  if (op === 'raw') return { id: idOf(request.id), wqe: rawOf(request.wqe) };
  const checked = checkOrdinary(request, qp, op);
  requireOperation(checked.operation, qp);
  return checked;
}

/** Gives a bind its window's present and next keys, and moves the window on. */
export function advanceWindow(operation: CheckedOperation): void {
  const { window } = operation;
  if (!window) return;
  operation.rkey = integer('window.rkey', window.rkey);
  operation.immediate = window.nextRkey;
  window.rkey = operation.immediate;
}

function wqeRoute({ transport }: QueuePairBase, { ah, remoteNumber, ...keys }: CheckedRoute = {}): Common['route'] {
  if (transport === 'rc') return undefined;
  // Each transport's segment takes the number under a name of its own.
  const route = { transport, av: ah?.vector, remoteQpn: remoteNumber, dctn: remoteNumber, srqn: remoteNumber, ...keys };
  return route as Common['route'];
}

/** Builds the request's WQE with our own encoder. */
export function buildWqe(request: CheckedRequest, qp: QueuePairBase): Wqe {
  const { operation, signaled, completion, fence, followsKeyChange } = request;
  return operation.build({
    qpn: qp.number,
    signaled: signaled || undefined,
    completion,
    fence: fence || (followsKeyChange && 'small'),
    solicited: operation.solicited,
    transport: qp.wqeTransport,
    route: wqeRoute(qp, request.route),
  });
}

/** The WQE for a request that is to be posted raw. A `bindWindow` moves its window on, as posting the request does. */
export function encodeRequest(qp: QueuePairBase, request: OrdinaryRequest, followsKeyChange = false): Wqe {
  const checked = checkOrdinary(request, qp);
  advanceWindow(checked.operation);
  return buildWqe({ ...checked, followsKeyChange }, qp);
}
