// The testbed is the keys, memory and queue numbers that every case is written for. A device hands out other values in
// every process, so a case is moved to them only as it is posted. That is why a seed or a finding means the same anywhere.
import { ALL_RIGHTS } from '../../format/context.js';
import { type Access, type Route, type Sge, type Wqe, wqe } from '../../wqe/index.js';
import type { FuzzTransport, ReceiveKind } from './case.js';
import { Random } from './random.js';

export const CLIENT_QPN = 0x1a4;
export const SERVER_QPN = 0x1a5;
export const SRQN = 0x2b0;
export const LID = 0x11;
export const QKEY = 0x1234_5678;
export const DC_KEY = 0x0dc0_ffee_1234_5678n;

/** The middle of its 4 GiB, so that an address belongs to the testbed exactly when its high word is this one's. */
export const ARENA_START = 0x7f00_8000_0000;
export const ARENA_BYTES = 13_056;

export interface TestbedKey {
  readonly name: string;
  readonly key: number;
  readonly kind: 'region' | 'window' | 'indirect';
  readonly address: number;
  /** 0 for a key that starts out free. */
  readonly length: number;
  readonly access: readonly Access[];
}

export const REMOTE_RIGHTS: readonly Access[] = ALL_RIGHTS.slice(1);
export const INDIRECT_ENTRIES = 8;

const FIRST_KEY_INDEX = 0x5ce0;
const KEY_BYTE = 0x40;
export const testbedKeys: TestbedKey[] = [];

function define(facts: Omit<TestbedKey, 'key'>): TestbedKey {
  const key = { ...facts, key: ((FIRST_KEY_INDEX + testbedKeys.length) << 8) | KEY_BYTE };
  testbedKeys.push(key);
  return key;
}

const region = (name: string, offset: number, length: number, access: readonly Access[]): TestbedKey =>
  define({ name, kind: 'region', address: ARENA_START + offset, length, access });
const free = (name: string, kind: TestbedKey['kind']): TestbedKey =>
  define({ name, kind, address: 0, length: 0, access: [] });

// The 256 bytes on either side of each area are guards that no key covers.
export const Keys = {
  source: region('source', 256, 4352, []),
  sink: region('sink', 4864, 1024, ['localWrite']),
  remote: region('remote', 6144, 2048, ALL_RIGHTS),
  readable: region('readable', 6144, 2048, ['remoteRead']),
  writable: region('writable', 6144, 2048, ['localWrite', 'remoteWrite']),
  atomic: region('atomic', 6144, 2048, ['localWrite', 'remoteAtomic']),
  inbox: region('inbox', 8448, 4352, ['localWrite']),
  /** In another protection domain. */
  foreign: region('foreign', 6144, 2048, ALL_RIGHTS),
  /** Deregistered. */
  stale: region('stale', 6144, 2048, ALL_RIGHTS),
  freeWindow: free('freeWindow', 'window'),
  /** The only one of type 1. */
  sharedWindow: free('sharedWindow', 'window'),
  freeKey: free('freeKey', 'indirect'),
  /** Bound to the server on RC and UC, and to no one queue pair elsewhere. */
  peerWindow: define({
    name: 'peerWindow',
    kind: 'window',
    address: ARENA_START + 6400,
    length: 1024,
    access: REMOTE_RIGHTS,
  }),
  listKey: define({ name: 'listKey', kind: 'indirect', address: 0, length: 512, access: ALL_RIGHTS }),
  stripedKey: define({ name: 'stripedKey', kind: 'indirect', address: 0, length: 384, access: ALL_RIGHTS }),
} as const;

/** The position in `testbedKeys` of the key with this index, whatever its low byte, or -1. */
export function positionOfKey(key: number): number {
  const position = (key >>> 8) - FIRST_KEY_INDEX;
  return position >= 0 && position < testbedKeys.length ? position : -1;
}

export interface TestbedBuffer extends Sge {
  readonly address: number;
  readonly rkey: number;
}

export function within({ key, address }: TestbedKey, offset: number, length: number): TestbedBuffer {
  return { address: address + offset, length, lkey: key, rkey: key };
}

/** The UMR that gives a window or an indirect key its first state, unless it starts out free. */
export function firstConfiguration({ key, length, access, name }: TestbedKey): Wqe | undefined {
  const common = { qpn: CLIENT_QPN, signaled: true, access };
  if (name === Keys.peerWindow.name) {
    const memory = within(Keys.remote, Keys.peerWindow.address - Keys.remote.address, length);
    return wqe.bindWindow({ ...common, type: 2, rkey: key, newRkey: key, memory });
  }
  if (name === Keys.listKey.name) {
    const entries = [within(Keys.remote, 1792, 200), within(Keys.sink, 512, 56), within(Keys.remote, 1536, 256)];
    return wqe.keyList({ ...common, key, entries });
  }
  if (name !== Keys.stripedKey.name) return undefined;
  const entries = [
    { ...within(Keys.remote, 0, 40), skip: 8 },
    { ...within(Keys.sink, 640, 8), skip: 16 },
  ];
  return wqe.keyInterleaved({ ...common, key, entries, repeat: 8 });
}

export const receiveEntries: Readonly<Record<ReceiveKind, readonly TestbedBuffer[]>> = {
  whole: [within(Keys.inbox, 0, Keys.inbox.length)],
  split: [within(Keys.inbox, 3000, 47), within(Keys.inbox, 16, 1), within(Keys.inbox, 64, 2000)],
  short: [within(Keys.inbox, 0, 64)],
  badKey: [{ ...within(Keys.inbox, 0, Keys.inbox.length), lkey: Keys.inbox.key + 1 }],
  readOnly: [within(Keys.source, 0, Keys.source.length)],
  none: [],
};

export function routeOf(transport: FuzzTransport, compact = false): Route {
  const av = { dlid: LID, compact };
  if (transport === 'xrc') return { transport, srqn: SRQN };
  if (transport === 'ud') return { transport, remoteQpn: SERVER_QPN, qkey: QKEY, av };
  return transport === 'dci' ? { transport, dctn: SERVER_QPN, dcKey: DC_KEY, av } : { transport };
}

/** What the arena holds when a case starts: noise, so that bytes from the wrong place do not look right. */
export const pristine: Uint8Array = (() => {
  const random = new Random();
  return Uint8Array.from({ length: ARENA_BYTES }, () => random.below(256));
})();
