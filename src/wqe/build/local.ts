/** WQEs that send nothing, and so have no route. */

import {
  flagsOf,
  integer,
  lkeyOf,
  lookUp,
  MAX_U64,
  notOneOf,
  requireBytes,
  required,
  type U64,
  unsigned64,
} from '../../base/values.js';
import type { LocalAddress, LocalBuffer } from '../../format/context.js';
import { MAX_WQE_BYTES, OCTOWORD_BYTES } from '../../format/field.js';
import { Opcode, type OpcodeName, opcodeName, type Transport } from '../../format/opcodes.js';
import { appendBytes, type Draft } from '../../sandbox/draft.js';
import type { Wqe } from '../wqe.js';
import { beginWqe, type ControlOptions, finishWqe } from './control.js';
import { appendRequiredPointer } from './data.js';
import { allowedTransport, limitOf, namesOf, opmodOf, within } from './limits.js';
import type { EndpointRoute, Route } from './route.js';

export interface LocalOptions extends ControlOptions {
  /** The queue's transport, which changes no byte. Default: RC. */
  readonly transport?: Transport;
  /** Names the transport in its place, so that the same options serve every builder. */
  readonly route?: Route | EndpointRoute;
}

export interface NopOptions extends LocalOptions {
  /** The WQE's size in 16-byte units, to fill a ring up to its end. Default 1. */
  readonly ds?: number;
}

export interface MemcpyOptions extends LocalOptions {
  readonly source: LocalAddress;
  readonly destination: LocalAddress;
  readonly length: number;
  /** 64 writable bytes, aligned to 64, for the card's own use. */
  readonly status: LocalAddress;
}

export interface DumpWqeOptions extends LocalOptions {
  /** The card reads it and sends nothing. */
  readonly buffer: LocalBuffer;
}

export interface WaitCqOptions extends LocalOptions {
  readonly cqn: number;
  /** The index of the completion to wait for. */
  readonly count: number;
}

export interface WaitValueOptions extends LocalOptions {
  /** The 8-byte word to watch. Without it, the card's clock is watched. */
  readonly memory?: LocalAddress;
  readonly condition: 'always' | 'equal' | 'bigger' | 'smaller' | 'cyclicBigger' | 'cyclicSmaller';
  readonly invert?: boolean;
  readonly value: U64;
  /** Default: every bit. */
  readonly mask?: U64;
  /** Complete with an error, instead of trying again, when the word does not match. */
  readonly failIfUnmet?: boolean;
}

export interface EnableOptions extends LocalOptions {
  readonly queue: 'send' | 'receive';
  readonly targetQpn: number;
  /** The counter up to which that queue may run. */
  readonly count: number;
}

export interface SetPsvOptions extends LocalOptions {
  readonly psv: number;
  readonly transientSignature?: U64;
}

export interface TagMatchingOptions extends LocalOptions {
  readonly operation: 'nop' | 'append' | 'remove';
  readonly entry?: number;
  readonly softwareCount?: number;
  /** Ask for a completion on the tag-matching SRQ's queue. */
  readonly listCompletion?: boolean;
  /** For `append`. */
  readonly tag?: U64;
  readonly mask?: U64;
  readonly buffer?: LocalBuffer;
}

export interface OpaqueOptions extends LocalOptions {
  readonly opcode: number;
  readonly opmod?: number;
  readonly imm?: number;
  /** Everything after the control segment. It is padded to 16 bytes. */
  readonly body?: Uint8Array;
}

const WATCHED_WORD_BYTES = 8n;

/** @internal */
export function localTransport(opcode: OpcodeName, { transport, route }: LocalOptions): Transport {
  return allowedTransport(opcode, transport ?? route?.transport);
}

function finishLocal(draft: Draft, options: LocalOptions, opcode: OpcodeName, opmod = 0): Wqe {
  return finishWqe(draft, options, localTransport(opcode, options), Opcode[opcode], opmod);
}

function nop(options: NopOptions): Wqe {
  const ds = integer('ds', options.ds ?? 1, 0, limitOf('ctrl', 'ds'));
  if (ds === 0) throw new RangeError('ds must be at least 1');
  const draft = beginWqe();
  draft.appendZeros((ds - 1) * OCTOWORD_BYTES);
  return finishLocal(draft, options, 'NOP');
}

function memcpy(options: MemcpyOptions): Wqe {
  const { status, length } = options;
  const draft = beginWqe();
  draft.appendMmo(
    0,
    lkeyOf('status.lkey', required('status', status).lkey),
    unsigned64('status.address', status.address),
  );
  for (const side of ['source', 'destination'] as const) {
    const { address, lkey } = required(side, options[side]);
    appendRequiredPointer(draft, { address, lkey, length }, 'the copy');
  }
  return finishLocal(draft, options, 'MMO', opmodOf('MMO', 'dma'));
}

function dump(options: DumpWqeOptions): Wqe {
  const draft = beginWqe();
  appendRequiredPointer(draft, options.buffer, 'buffer');
  return finishLocal(draft, options, 'DUMP');
}

function waitCq(options: WaitCqOptions): Wqe {
  const draft = beginWqe();
  draft.appendWait(integer('count', options.count), integer('cqn', options.cqn));
  return finishLocal(draft, options, 'WAIT', opmodOf('WAIT', 'completion'));
}

function waitValue(options: WaitValueOptions): Wqe {
  const { memory } = options;
  const address = memory === undefined ? 0n : unsigned64('memory.address', memory.address);
  if (address % WATCHED_WORD_BYTES !== 0n) throw new RangeError('memory.address must be a multiple of 8');
  const draft = beginWqe();
  draft.appendWaitValue(
    options.invert ? 1 : 0,
    lookUp('condition', options.condition, namesOf('waitValue', 'condition')),
    memory === undefined ? 0 : lkeyOf('memory.lkey', memory.lkey),
    options.failIfUnmet ? address | 1n : address,
    unsigned64('value', options.value),
    unsigned64('mask', options.mask ?? MAX_U64),
  );
  return finishLocal(draft, options, 'WAIT', opmodOf('WAIT', memory === undefined ? 'time' : 'memory'));
}

function enable(options: EnableOptions): Wqe {
  const { queue } = options;
  if (queue !== 'send' && queue !== 'receive') notOneOf('queue', queue, ['send', 'receive']);
  const draft = beginWqe();
  draft.appendEnable(integer('count', options.count), within('ctrl', 'qpn', options.targetQpn, 'targetQpn'));
  return finishLocal(draft, options, queue === 'send' ? 'SEND_ENABLE' : 'RECV_ENABLE');
}

function setPsv(options: SetPsvOptions): Wqe {
  const draft = beginWqe();
  draft.appendPsv(integer('psv', options.psv), 0, 0, unsigned64('transientSignature', options.transientSignature ?? 0));
  return finishLocal(draft, options, 'SET_PSV');
}

function tagMatching(options: TagMatchingOptions): Wqe {
  const flags = options.listCompletion ? ['signaled'] : [];
  if (options.softwareCount !== undefined) flags.push('countValid');
  const draft = beginWqe();
  draft.appendTm(
    lookUp('operation', options.operation, namesOf('tm', 'operation')),
    flagsOf('flags', flags, namesOf('tm', 'flags')),
    within('tm', 'index', options.entry ?? 0, 'entry'),
    within('tm', 'softwareCount', options.softwareCount ?? 0),
    unsigned64('tag', options.tag ?? 0),
    unsigned64('mask', options.mask ?? 0),
  );
  if (options.operation === 'append') appendRequiredPointer(draft, options.buffer as LocalBuffer, 'buffer');
  return finishLocal(draft, options, 'TAG_MATCHING');
}

/** For opcodes whose body is not public, such as FLOW_TBL_ACCESS and ACCESS_ASO. */
function opaque(options: OpaqueOptions): Wqe {
  const opcode = within('ctrl', 'opcode', options.opcode);
  const body = requireBytes('body', options.body ?? new Uint8Array(0));
  const draft = beginWqe();
  appendBytes(body, integer("the body's length", body.length, 0, MAX_WQE_BYTES));
  const transport = localTransport(opcodeName(opcode) ?? 'NOP', options);
  return finishWqe(
    draft,
    options,
    transport,
    opcode,
    within('ctrl', 'opmod', options.opmod ?? 0),
    integer('imm', options.imm ?? 0),
  );
}

export default { nop, memcpy, dump, waitCq, waitValue, enable, setPsv, tagMatching, opaque };
