import { integer, lookUp, requireList, type U64, unsigned64 } from '../base/values.js';
import {
  type DeviceProfile,
  deviceProfiles,
  type KeyInfo,
  type PeerContext,
  type RingContext,
  type ValidationContext,
} from '../format/context.js';
import { OCTOWORD_BYTES } from '../format/field.js';
import { type Transport, transportNumber } from '../format/opcodes.js';
import { snapshot } from './allocation.js';
import { contextChanges, KeyTable, rightsOf } from './key-table.js';
import { ContextFlag, records, UNKNOWN } from './records/check.js';
import { hasErrors } from './report.js';
import { sandbox } from './sandbox.js';

const { offsets, size: CONTEXT_BYTES } = records.QueueContext;
const MAX_RECEIVE_BYTES = 512;
/** How many ranges of READs and atomics are followed at once. */
const FETCH_ROOM = 256;
const COUNTER_RANGE = 0x1_0000n;
const linkFlags = { ib: 0, roce: ContextFlag.roce };

/** Tables that someone else keeps up to date. They replace the context's own lists of keys. */
export interface SharedKeys {
  readonly keys?: KeyTable;
  readonly peerKeys?: KeyTable;
}

function profileOf(device: ValidationContext['device'] = {}): DeviceProfile {
  return typeof device === 'string' ? lookUp<DeviceProfile>('device', device, deviceProfiles) : device;
}

function flagsFor(context: ValidationContext, tables: SharedKeys): number {
  const { peer } = context;
  let flags = lookUp('linkLayer', context.linkLayer ?? 'ib', linkFlags);
  if (context.staleBytes) flags |= ContextFlag.staleBytes;
  if (context.signatures) flags |= ContextFlag.signatures;
  if (profileOf(context.device).compactAv === false) flags |= ContextFlag.noCompactAv;
  if (context.ring !== undefined) flags |= ContextFlag.ring;
  if (peer !== undefined || tables.peerKeys !== undefined) flags |= ContextFlag.peer;
  if (peer?.reachable === false) flags |= ContextFlag.peerUnreachable;
  if (peer?.oneOfMany) flags |= ContextFlag.peerIsOneOfMany;
  if (peer?.qkey !== undefined) flags |= ContextFlag.peerQkey;
  if (peer?.dcKey !== undefined) flags |= ContextFlag.peerDcKey;
  return flags;
}

/** Producers keep counters of any width. */
export function wrappedCounter(value: U64 | undefined, name: string): number | undefined {
  return value === undefined ? undefined : Number(unsigned64(name, value) % COUNTER_RANGE);
}

/** A validation context in sandbox memory, so that checking a WQE against it takes one call. */
export class QueueContext {
  readonly address = sandbox().allocate(CONTEXT_BYTES + MAX_RECEIVE_BYTES);
  #transport: Transport = 'rc';
  readonly #ownTables: { keys?: KeyTable; peerKeys?: KeyTable } = {};
  #fetches = 0;
  #released = false;

  constructor(context: ValidationContext = {}, tables: SharedKeys = {}) {
    try {
      this.update(context, tables);
    } catch (error) {
      this.release();
      throw error;
    }
  }

  get transport(): Transport {
    return this.#transport;
  }

  set transport(transport: Transport) {
    this.#set('transport', transportNumber(transport));
    this.#transport = transport;
  }

  /** Replaces everything, the state of the sequence included. */
  update(context: ValidationContext, tables: SharedKeys = {}): void {
    if (this.#released) throw new TypeError('the queue context has been released');
    // Stand-alone validation uses the scratch context, and no verdict on that is kept.
    if (!scratches.includes(this)) contextChanges.count++;
    sandbox().bytes.fill(0, this.address, this.address + CONTEXT_BYTES);
    this.transport = context.transport ?? 'rc';
    this.#set('flags', flagsFor(context, tables));
    this.#set('qpn', context.qpn);
    this.#set('pd', context.pd);
    this.#set('maxWqeBytes', context.maxWqeBytes);
    this.#set('maxSge', context.maxSge);
    this.#set('maxInline', context.maxInline);
    this.#set('mtu', context.mtu);
    this.#set('streams', context.streams);
    this.#setDevice(profileOf(context.device));
    this.#setRing(context.ring ?? {});
    this.#setPeer(context.peer ?? {});
    this.#set('keys', tables.keys?.address ?? this.#ownTable('keys', context.keys));
    this.#set('peerKeys', tables.peerKeys?.address ?? this.#ownTable('peerKeys', context.peer?.keys));
  }

  /** The counter of the block where the next WQE lies, for a caller that follows the ring itself. */
  set producer(counter: number | undefined) {
    sandbox().view.setUint32(this.address + offsets.producer, counter ?? UNKNOWN, true);
  }

  /** Has the next WQE's index checked against this producer counter, even if the context names no ring. */
  expectIndex(counter: number): void {
    this.#set('flags', this.#flags | ContextFlag.ring);
    this.producer = counter;
  }

  /** Until the next update, WQEs are taken to be posted together, so that no READ or atomic completes between them. */
  followFetches(): void {
    this.#fetches ||= sandbox().allocate(FETCH_ROOM * records.FetchedRange.size);
    this.#set('fetches', this.#fetches);
    this.#set('fetchRoom', FETCH_ROOM);
  }

  /** Makes this a copy of `other` that shares its keys, and follows no ring. */
  copyFrom(other: QueueContext): void {
    sandbox().bytes.copyWithin(this.address, other.address, other.address + CONTEXT_BYTES);
    this.#transport = other.transport;
    this.#set('flags', this.#flags & ~ContextFlag.ring);
  }

  /** Gives a function that puts the counters and fences back as they are now. */
  snapshot(): () => void {
    return snapshot(this.address, CONTEXT_BYTES);
  }

  /** Whether the WQE at a sandbox address has no error. `lastReport()` has the details. */
  accepts(address: number, length: number): boolean {
    return !hasErrors(sandbox().exports.checkWqe(address, length, this.address));
  }

  /** Checks the two words of a doorbell record, in host order, against the producer counter. */
  checkDoorbell(receiveWord: number, sendWord: number): number {
    return sandbox().exports.checkDoorbell(receiveWord, sendWord, this.address);
  }

  release(): void {
    if (this.#released) return;
    this.#released = true;
    for (const table of Object.values(this.#ownTables)) table.release();
    if (this.#fetches !== 0) sandbox().release(this.#fetches);
    sandbox().release(this.address);
  }

  get #flags(): number {
    return sandbox().view.getUint32(this.address + offsets.flags, true);
  }

  #set(member: keyof typeof offsets, value: number = UNKNOWN): void {
    sandbox().view.setUint32(this.address + offsets[member], integer(member, value), true);
  }

  #setDevice(device: DeviceProfile): void {
    this.#set('deviceMaxWqeBytes', device.maxWqeBytes);
    this.#set('maxMessageBytes', device.maxMessageBytes);
    this.#set('maxMemcpyBytes', device.maxMemcpyBytes);
    this.#set('minInlineHeader', device.minInlineHeader ?? 0);
    this.#set(
      'atomicSizes',
      device.atomicSizes?.reduce((sizes, size) => sizes | size, 0),
    );
  }

  #setRing(ring: RingContext): void {
    this.#set('ringBlocks', ring.blocks);
    this.#set('producer', wrappedCounter(ring.producer, 'producer'));
    this.#set('consumer', wrappedCounter(ring.consumer, 'consumer'));
    this.#set('previousIndex');
  }

  #setPeer(peer: PeerContext): void {
    this.#set('peerPd', peer.pd);
    this.#set('peerQpn', peer.qpn);
    this.#set('peerSrqn', peer.srqn);
    this.#set('peerLid', peer.lid);
    this.#set('peerQkey', peer.qkey);
    this.#set('peerAccess', peer.access && rightsOf(peer.access));
    if (peer.dcKey !== undefined) {
      sandbox().view.setBigUint64(this.address + offsets.peerDcKey, unsigned64('dcKey', peer.dcKey), true);
    }
    // A count with no address stands for an empty receive queue.
    this.#set('receiveCount', peer.receive === null ? 0 : undefined);
    if (peer.receive) {
      const buffers = requireList('receive', peer.receive).filter(({ length }) => length !== 0);
      this.#set('receive', this.address + CONTEXT_BYTES);
      this.#set(
        'receiveCount',
        integer('the number of receive buffers', buffers.length, 0, MAX_RECEIVE_BYTES / OCTOWORD_BYTES),
      );
      for (const [position, { length, lkey, address }] of buffers.entries()) {
        const at = this.address + CONTEXT_BYTES + position * OCTOWORD_BYTES;
        sandbox().exports.putPointer(
          at,
          integer('length', length, 0, 2 ** 31),
          integer('lkey', lkey),
          unsigned64('address', address),
        );
      }
    }
  }

  #ownTable(side: keyof SharedKeys, keys: readonly KeyInfo[] | undefined): number {
    if (keys === undefined) return 0;
    this.#ownTables[side] ??= new KeyTable();
    const table = this.#ownTables[side];
    table.clear();
    for (const key of keys) table.set(key);
    return table.address;
  }
}

/** There is more than one only after a getter of a context has itself validated something. */
const scratches: QueueContext[] = [];
let scratchesInUse = 0;

/** A context for one synchronous use, during which nothing of the caller's may be read. The next call overwrites it. */
export function scratchContext(context: ValidationContext): QueueContext {
  scratches[scratchesInUse] ??= new QueueContext();
  const scratch = scratches[scratchesInUse++] as QueueContext;
  try {
    scratch.update(context);
  } finally {
    scratchesInUse--;
  }
  return scratch;
}
