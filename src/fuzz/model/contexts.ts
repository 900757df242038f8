// The testbed as the validator is told of it.

import type { EntryBuffer } from '../../sandbox/entry-buffer.js';
import { KeyTable } from '../../sandbox/key-table.js';
import { QueueContext } from '../../sandbox/queue-context.js';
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
    this.queue.followFetches();
    this.#restoreKeys = keys.snapshot();
    this.#restoreQueue = this.queue.snapshot();
  }

  restart(): this {
    if (this.#queueChanged) this.#restoreQueue();
    if (this.#keysChanged) this.#restoreKeys();
    this.#queueChanged = this.#keysChanged = false;
    return this;
  }

  /** Has the next WQE's index checked, against a producer counter of 0. */
  checkIndex(): void {
    this.queue.expectIndex(0);
    this.#queueChanged = true;
  }

  /** Moves past a WQE that succeeds. */
  advance(wqe: EntryBuffer, changesKey: boolean): void {
    if (changesKey) wqe.applyKeyChange(0, this.queue);
    wqe.advance(0, this.queue);
    this.queue.producer = undefined;
    this.#keysChanged ||= changesKey;
    this.#queueChanged = true;
  }

  /** What the peer does for a SEND_INVAL. */
  invalidate(key: number): void {
    this.#keys.invalidate(key);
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
