// The testbed as the validator is told of it.

import { KeyTable } from '../../sandbox/key-table.js';
import { QueueContext } from '../../sandbox/queue-context.js';
import { ContextFlag, KeyFlag, records, UNKNOWN } from '../../sandbox/records/check.js';
import { sandbox } from '../../sandbox/sandbox.js';
import type { KeyInfo, ValidationContext } from '../../wqe/index.js';
import {
  type FuzzCase,
  type FuzzTransport,
  fuzzTransports,
  hasConnectedPeer,
  peerStates,
  receiveKinds,
} from '../cases/case.js';
import { MAX_INLINE, MAX_SGE, SLOT_BYTES } from '../cases/ordinary.js';
import {
  CLIENT_QPN,
  DC_KEY,
  INDIRECT_ENTRIES,
  Keys,
  LID,
  QKEY,
  REMOTE_RIGHTS,
  receiveEntries,
  SERVER_QPN,
  SRQN,
  testbedKeys,
} from '../cases/testbed.js';
import type { Profile } from './profile.js';

const OWN_PD = 1;
const FOREIGN_PD = 2;
const WINDOW_ENTRIES = 1;
const CONTEXT = records.QueueContext.offsets;
const ENTRY = records.KeyEntry.offsets;

/** As docs/reference/software-nic.md gives them. Of a real card only the limit that its drivers set is assumed. */
const SOFTWARE_LIMITS = { minInlineHeader: 18, atomicSizes: [4, 8] };
const MAX_MESSAGE_BYTES = 2 ** 30;

function keysOn(transport: FuzzTransport): KeyInfo[] {
  return testbedKeys
    .filter((key) => key !== Keys.stale)
    .map((key) => ({
      ...key,
      pd: key === Keys.foreign ? FOREIGN_PD : OWN_PD,
      free: key.length === 0,
      maxEntries: { region: 0, window: WINDOW_ENTRIES, indirect: INDIRECT_ENTRIES }[key.kind],
      remoteInvalidate: key.kind === 'window' && key !== Keys.sharedWindow,
      ...(key === Keys.peerWindow && hasConnectedPeer(transport) && { qpn: SERVER_QPN }),
    }));
}

function describe({ transport, receive, peer }: FuzzCase, profile: Profile): ValidationContext {
  const { linkLayer, mtu, maxMemcpyBytes, simulated } = profile;
  return {
    transport,
    qpn: CLIENT_QPN,
    pd: OWN_PD,
    maxWqeBytes: SLOT_BYTES,
    maxSge: MAX_SGE,
    maxInline: MAX_INLINE,
    streams: 1,
    mtu,
    linkLayer,
    device: { maxMessageBytes: MAX_MESSAGE_BYTES, maxMemcpyBytes, ...(simulated && SOFTWARE_LIMITS) },
    peer: {
      pd: OWN_PD,
      qpn: SERVER_QPN,
      srqn: SRQN,
      lid: LID,
      qkey: QKEY,
      dcKey: DC_KEY,
      access: peer === 'noRights' ? [] : REMOTE_RIGHTS,
      reachable: peer !== 'down',
      receive: receive === 'none' ? null : receiveEntries[receive],
    },
  };
}

/** Gives a function that puts a stretch of the sandbox's memory back as it is now. */
function snapshot(address: number, size: number): () => void {
  const box = sandbox();
  const copy = box.allocate(size);
  box.bytes.copyWithin(copy, address, address + size);
  return () => box.bytes.copyWithin(address, copy, copy + size);
}

/** The validator's state during one case. */
export class CaseContext {
  readonly queue: QueueContext;
  readonly #keys: KeyTable;
  readonly #restoreQueue: () => void;
  readonly #restoreKeys: () => void;
  #queueChanged = false;
  #keysChanged = false;

  constructor(fuzzCase: FuzzCase, profile: Profile) {
    const keys = new KeyTable(keysOn(fuzzCase.transport));
    this.#keys = keys;
    this.queue = new QueueContext(describe(fuzzCase, profile), { keys, peerKeys: keys });
    const table = (member: 'entries' | 'mask'): number =>
      sandbox().view.getUint32(keys.address + records.KeyTable.offsets[member], true);
    this.#restoreKeys = snapshot(table('entries'), (table('mask') + 1) * records.KeyEntry.size);
    this.#restoreQueue = snapshot(this.queue.address, records.QueueContext.size);
  }

  restart(): this {
    if (this.#queueChanged) this.#restoreQueue();
    if (this.#keysChanged) this.#restoreKeys();
    this.#queueChanged = this.#keysChanged = false;
    return this;
  }

  /** Has the next WQE's index checked, against a producer counter of 0. */
  checkIndex(): void {
    const { view } = sandbox();
    const flags = this.queue.address + CONTEXT.flags;
    view.setUint32(flags, view.getUint32(flags, true) | ContextFlag.ring, true);
    view.setUint32(this.queue.address + CONTEXT.producer, 0, true);
    this.#queueChanged = true;
  }

  /** Moves past a WQE that succeeds. */
  advance(address: number, changesKey: boolean): void {
    const { exports, view } = sandbox();
    if (changesKey) exports.applyKeyChange(address, this.queue.address);
    exports.advanceQueue(address, this.queue.address);
    view.setUint32(this.queue.address + CONTEXT.producer, UNKNOWN, true);
    this.#keysChanged ||= changesKey;
    this.#queueChanged = true;
  }

  /** What the peer does for a SEND_INVAL. */
  invalidate(key: number): void {
    const { exports, view } = sandbox();
    const entry = exports.findKeySlot(this.#keys.address, key);
    view.setUint16(entry + ENTRY.flags, view.getUint16(entry + ENTRY.flags, true) | KeyFlag.free, true);
    view.setUint32(entry + ENTRY.qpn, UNKNOWN, true);
    this.#keysChanged = true;
  }
}

/** One context for each setting that a case can have, made when it is first needed. */
export class Contexts {
  readonly #made: CaseContext[] = [];

  constructor(private readonly profile: Profile) {}

  for(fuzzCase: FuzzCase): CaseContext {
    const { transport, receive, peer } = fuzzCase;
    const setting = fuzzTransports.indexOf(transport) * receiveKinds.length + receiveKinds.indexOf(receive);
    const position = setting * peerStates.length + peerStates.indexOf(peer);
    this.#made[position] ??= new CaseContext(fuzzCase, this.profile);
    return this.#made[position].restart();
  }
}
