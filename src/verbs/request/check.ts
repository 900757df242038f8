// Checks an ordinary request and turns it into the values of its record.

import { integer, MAX_U24, MAX_U32, requireBytes, requireList, unsigned64 } from '../../base/values.js';
import type { RemoteBuffer, Sge } from '../../wqe/index.js';
import { accessFlags } from '../memory/access.js';
import type { RequestRecord } from '../../sandbox/addon/writer.js';
import { handleOf } from '../resource.js';
import type { QueueTransport } from '../queue-pair/options.js';
import type { OrdinaryRequest, RequestRoute } from './types.js';

// enum ibv_send_flags
const FENCE = 1;
const SIGNALED = 2;
const SOLICITED = 4;
const INLINE = 8;
const CHECKSUM = 16;

const ATOMIC_BYTES = 8;
const MAX_MSS = 0x3fff;

type RequestFor<Op extends OrdinaryRequest['op']> = Extract<OrdinaryRequest, { op: Op }>;

function setRemote(record: RequestRecord, remote: RemoteBuffer | undefined): void {
  record.address = unsigned64('remote.address', remote?.address);
  record.rkey = integer('remote.rkey', remote?.rkey, 0, MAX_U32);
}

function setPayload(record: RequestRecord, { data = [], inline, imm, solicited }: RequestFor<'send' | 'write'>): void {
  record.entries = requireList('data', data);
  if (solicited) record.flags |= SOLICITED;
  if (inline !== undefined) {
    record.bytes = requireBytes('inline', inline);
    record.flags |= INLINE;
  }
  if (imm !== undefined) {
    record.kind = record.kind === 'send' ? 'sendImm' : 'writeImm';
    record.immediate = integer('imm', imm, 0, MAX_U32);
  }
}

function setSend(record: RequestRecord, request: RequestFor<'send'>): void {
  setPayload(record, request);
  if (request.checksum) record.flags |= CHECKSUM;
  if (request.invalidateRkey === undefined) return;
  if (request.imm !== undefined) throw new RangeError('a send carries imm or invalidateRkey, not both');
  record.kind = 'sendInvalidate';
  record.immediate = integer('invalidateRkey', request.invalidateRkey, 0, MAX_U32);
}

function setAtomic(record: RequestRecord, remote: RemoteBuffer, result: Sge | undefined): void {
  setRemote(record, remote);
  if (result?.length !== ATOMIC_BYTES) throw new RangeError(`an atomic's result must be a buffer of 8 bytes`);
  record.entries = [result];
}

function setBind(
  record: RequestRecord,
  { window, region, offset = 0, length, access }: RequestFor<'bindWindow'>,
): void {
  record.keyHandle = handleOf('window', window);
  record.regionHandle = handleOf('region', region);
  const range = region.range(offset, length);
  record.address = range.address;
  record.operand = BigInt(range.length);
  record.access = accessFlags(access);
  record.rkey = integer('window.rkey', window.rkey, 0, MAX_U32);
  record.immediate = window.nextRkey;
}

function setKeyLayout(record: RequestRecord, request: RequestFor<'keyList' | 'keyInterleaved'>): void {
  record.keyHandle = handleOf('key', request.key);
  record.access = accessFlags(request.access);
  record.entries = requireList('entries', request.entries);
  if (request.op === 'keyInterleaved') record.repeat = integer('repeat', request.repeat, 1, MAX_U32);
  const header = record.kind === 'keyInterleaved' ? 1 : 0;
  integer("the number of buffers in this key's layout", record.entries.length, 1, request.key.maxEntries - header);
}

function setRoute(record: RequestRecord, route: RequestRoute | undefined, transport: QueueTransport): void {
  if (transport === 'rc' || transport === 'uc' || transport === 'eth') return;
  if (transport === 'xrc') {
    record.remoteNumber = integer('route.srqn', route?.srqn, 0, MAX_U24);
    return;
  }
  record.addressHandle = handleOf('route.ah', route?.ah);
  if (transport === 'dci') {
    record.remoteNumber = integer('route.dctn', route?.dctn, 0, MAX_U24);
    record.dcKey = unsigned64('route.dcKey', route?.dcKey);
  } else {
    record.remoteNumber = integer('route.remoteQpn', route?.remoteQpn, 0, MAX_U24);
    record.qkey = integer('route.qkey', route?.qkey, 0, MAX_U32);
  }
}

/** Fills in a request that stays on this side, and says whether `request` was one. */
function setLocalOperation(record: RequestRecord, request: OrdinaryRequest): boolean {
  switch (request.op) {
    case 'bindWindow':
      setBind(record, request);
      return true;
    case 'localInvalidate':
      record.immediate = integer('key', request.key, 0, MAX_U32);
      return true;
    case 'memcpy': {
      const { source, destination } = request;
      const length = integer('length', request.length, 1, MAX_U32);
      record.entries = [source, destination].map((side) => ({ address: side?.address, lkey: side?.lkey, length }));
      return true;
    }
    case 'keyList':
    case 'keyInterleaved':
      setKeyLayout(record, request);
      return true;
    default:
      return false;
  }
}

function setTransfer(record: RequestRecord, request: OrdinaryRequest): void {
  switch (request.op) {
    case 'send':
      setSend(record, request);
      break;
    case 'write':
      setRemote(record, request.remote);
      setPayload(record, request);
      break;
    case 'read':
      setRemote(record, request.remote);
      record.entries = requireList('data', request.data);
      break;
    case 'compareSwap':
      setAtomic(record, request.remote, request.result);
      record.operand = unsigned64('compare', request.compare);
      record.swap = unsigned64('swap', request.swap);
      break;
    case 'fetchAdd':
      setAtomic(record, request.remote, request.result);
      record.operand = unsigned64('add', request.add);
      break;
    case 'tso':
      record.bytes = requireBytes('header', request.header);
      record.mss = integer('mss', request.mss, 1, MAX_MSS);
      record.entries = requireList('data', request.data);
      if (request.checksum) record.flags |= CHECKSUM;
      break;
    default:
      throw new TypeError(`a request's op cannot be ${JSON.stringify(request.op)}`);
  }
}

export function requestRecord(request: OrdinaryRequest, transport: QueueTransport, signalAll: boolean): RequestRecord {
  const flags = (signalAll || request.signaled ? SIGNALED : 0) | (request.fence ? FENCE : 0);
  const record: RequestRecord = { kind: request.op, id: request.id, flags };
  if (setLocalOperation(record, request)) return record;
  setTransfer(record, request);
  setRoute(record, 'route' in request ? request.route : undefined, transport);
  return record;
}
