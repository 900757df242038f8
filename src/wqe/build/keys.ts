/** UMRs: WQEs that change a memory key. The WQE that next uses the key needs `fence: 'small'`. */

import {
  flagsOf,
  integer,
  lkeyOf,
  notOneOf,
  type RemoteKey,
  required,
  requireList,
  rkeyOf,
  unsigned64,
} from '../../base/values.js';
import type { Access, LocalBuffer } from '../../format/context.js';
import { BLOCK_BYTES } from '../../format/field.js';
import { Opcode } from '../../format/opcodes.js';
import type { Draft } from '../../sandbox/draft.js';
import type { Wqe } from '../wqe.js';
import { beginWqe, finishWqe } from './control.js';
import { MAX_POINTER_BYTES } from './data.js';
import { limitOf, namesOf, within } from './limits.js';
import { type LocalOptions, localTransport } from './local.js';

export interface LocalInvalidateOptions extends LocalOptions {
  readonly key: RemoteKey;
}

export interface BindWindowOptions extends LocalOptions {
  /** A type 2 window is tied to this queue pair. */
  readonly type: 1 | 2;
  /** The window's key now. */
  readonly rkey: RemoteKey;
  /** Its key afterwards, which may differ only in the low byte. */
  readonly newRkey: number;
  /** The memory to expose, under its region's lkey. A length of 0 unbinds the window. */
  readonly memory: LocalBuffer;
  readonly access: readonly Access[];
  /** The peer addresses the window from 0. */
  readonly zeroBased?: boolean;
}

interface IndirectKeyOptions extends LocalOptions {
  readonly key: RemoteKey;
  readonly access: readonly Access[];
}

export interface KeyListOptions extends IndirectKeyOptions {
  readonly entries: readonly LocalBuffer[];
}

export interface KeyInterleavedOptions extends IndirectKeyOptions {
  /** Each cycle takes `length` bytes from every entry, which then skips `skip` bytes. */
  readonly entries: readonly (LocalBuffer & { readonly skip?: number })[];
  readonly repeat: number;
}

const KEY_BYTE_BITS = 8;

function accessBits(access: readonly Access[]): number {
  return flagsOf('access', access, namesOf('mkey', 'access'));
}

function appendKlm(draft: Draft, { length, lkey, address }: LocalBuffer): void {
  draft.appendKlm(
    integer('length', length, 0, MAX_POINTER_BYTES),
    lkeyOf('lkey', lkey),
    unsigned64('address', address),
  );
}

function finishUmr(draft: Draft, options: LocalOptions, key: number): Wqe {
  draft.appendZeros(-draft.draftSize() & (BLOCK_BYTES - 1));
  return finishWqe(draft, options, localTransport('UMR', options), Opcode.UMR, 0, key);
}

function totalLength(entries: readonly LocalBuffer[]): bigint {
  if (requireList('entries', entries).length === 0) throw new RangeError('entries must not be empty');
  return entries.reduce((sum, entry) => sum + BigInt(integer('length', entry.length)), 0n);
}

function localInvalidate(options: LocalInvalidateOptions): Wqe {
  const draft = beginWqe();
  draft.appendUnbind(true, 0);
  return finishUmr(draft, options, rkeyOf('key', options.key));
}

function bindWindow(options: BindWindowOptions): Wqe {
  const { type, memory } = options;
  if (type !== 1 && type !== 2) notOneOf('type', type, ['1', '2']);
  const rkey = rkeyOf('rkey', options.rkey);
  const newRkey = integer('newRkey', options.newRkey);
  if (rkey >>> KEY_BYTE_BITS !== newRkey >>> KEY_BYTE_BITS) {
    throw new RangeError('newRkey may differ from rkey only in its low byte');
  }
  const length = BigInt(integer('memory.length', required('memory', memory).length, 0, MAX_POINTER_BYTES));
  const draft = beginWqe();
  if (length === 0n) draft.appendUnbind(type === 2, newRkey);
  else {
    const start = options.zeroBased ? 0n : unsigned64('memory.address', memory.address);
    const qpn = within('mkey', 'qpn', options.qpn);
    draft.appendBind(type === 2, qpn, newRkey, accessBits(options.access), start, length);
    appendKlm(draft, memory);
  }
  return finishUmr(draft, options, rkey);
}

function keyList(options: KeyListOptions): Wqe {
  const { entries } = options;
  const key = rkeyOf('key', options.key);
  const draft = beginWqe();
  draft.appendIndirectKey(key, accessBits(options.access), totalLength(entries), entries.length);
  for (const entry of entries) appendKlm(draft, entry);
  return finishUmr(draft, options, key);
}

function keyInterleaved(options: KeyInterleavedOptions): Wqe {
  const { entries } = options;
  const key = rkeyOf('key', options.key);
  const repeat = integer('repeat', options.repeat);
  const cycleBytes = totalLength(entries);
  const draft = beginWqe();
  draft.appendIndirectKey(key, accessBits(options.access), cycleBytes * BigInt(repeat), entries.length + 1);
  draft.appendRepeat(Number(cycleBytes), repeat, entries.length);
  for (const { length, skip = 0, lkey, address } of entries) {
    const stride = integer('length plus skip', length + integer('skip', skip), 0, limitOf('repeatEntry', 'stride'));
    draft.appendRepeatEntry(stride, length, lkeyOf('lkey', lkey), unsigned64('address', address));
  }
  return finishUmr(draft, options, key);
}

export default { localInvalidate, bindWindow, keyList, keyInterleaved };
