// Moves a WQE from the testbed's numbers to a device's. Right values stay right and wrong ones stay wrong.

import { OCTOWORD_BYTES } from '../../format/field.js';
import { Opcode } from '../../format/opcodes.js';
import type { Endpoint } from '../../verbs/index.js';
import { wqe } from '../../wqe/index.js';
import type { FuzzTransport } from '../cases/case.js';
import { Fields, holdsLocalKey, isRoute, Kind, type WordField } from '../cases/fields.js';
import type { StagedWqe } from '../cases/staged-wqe.js';
import { ARENA_START, CLIENT_QPN, Keys, positionOfKey, routeOf, SERVER_QPN, testbedKeys } from '../cases/testbed.js';
import type { Arena } from './arena.js';

const KEY_BYTE = 0xff;
const TESTBED_HIGH_WORD = Math.floor(ARENA_START / 2 ** 32);
const STALE = testbedKeys.indexOf(Keys.stale);
const FOREIGN = testbedKeys.indexOf(Keys.foreign);

/** The bits in which the transport's segment differs between the testbed and the device. */
function routeDifference(transport: FuzzTransport, client: Endpoint): Uint8Array {
  const [testbed, actual] = [routeOf(transport), client.route].map((route) => wqe.send({ qpn: 0, route }).bytes) as [
    Uint8Array,
    Uint8Array,
  ];
  return testbed.map((byte, at) => byte ^ (actual[at] as number)).subarray(OCTOWORD_BYTES);
}

export class Relocation {
  /** The device's value of each key of the testbed. */
  readonly keys: number[];
  readonly #route: Uint8Array;
  readonly #clientQpn: number;
  readonly #serverQpn: number;

  constructor(
    private readonly arena: Arena,
    transport: FuzzTransport,
    { client, server }: { client: Endpoint; server: Endpoint },
    private readonly confined: boolean,
  ) {
    this.keys = arena.regions.map((region) => (region && !region.closed ? region.lkey : 0));
    this.#route = routeDifference(transport, client);
    this.#clientQpn = client.qp.number;
    this.#serverQpn = server.qp.number;
  }

  key(key: number): number {
    const position = positionOfKey(key);
    const lowByteChange = (key ^ Keys.stale.key) & KEY_BYTE;
    if (position >= 0 && position !== STALE) return ((this.keys[position] as number) ^ lowByteChange) >>> 0;
    // On a card any other number could be somebody's key, so one of ours with a wrong low byte stands in.
    if (this.confined) return ((this.keys[FOREIGN] as number) ^ 1) >>> 0;
    return position === STALE || this.arena.mayBeLive(key) ? (this.arena.staleKey ^ lowByteChange) >>> 0 : key;
  }

  address(address: number): number {
    return address + this.arena.shift;
  }

  /** Rewrites a staged WQE that has been walked. */
  apply(staged: StagedWqe): void {
    const opcode = staged.get(Fields.opcode);
    staged.set(Fields.qpn, 0, this.#qpn(staged.get(Fields.qpn)));
    if (opcode === Opcode.UMR || opcode === Opcode.SEND_INVAL) this.#moveChangedKey(staged);
    for (let position = 1; position < staged.count; position++) {
      const kind = staged.kindAt(position);
      const at = staged.offsetAt(position);
      if (holdsLocalKey(kind)) this.#moveBuffer(staged, at, Fields.lkey, Fields.address);
      else if (kind === Kind.raddr) this.#moveBuffer(staged, at, Fields.rkey, Fields.remoteAddress);
      else if (isRoute(kind)) {
        for (let byte = at, end = staged.offsetAt(position + 1); byte < end; byte++) {
          staged.bytes[byte] = (staged.bytes[byte] as number) ^ (this.#route[byte - OCTOWORD_BYTES] as number);
        }
      }
    }
  }

  #qpn(qpn: number): number {
    if (qpn === CLIENT_QPN) return this.#clientQpn;
    // The doorbell carries this number, and must not name another program's queue.
    return qpn === SERVER_QPN || qpn === this.#clientQpn || this.confined ? this.#serverQpn : qpn;
  }

  #moveChangedKey(staged: StagedWqe): void {
    const key = staged.get(Fields.imm);
    staged.set(Fields.imm, 0, this.key(key));
    const context = staged.find(Kind.mkey);
    if (context === 0) return;
    staged.set(Fields.keyByte, context, staged.get(Fields.keyByte, context) ^ key ^ this.key(key));
    const qpn = staged.get(Fields.keyQpn, context);
    const isUnbound = qpn === Fields.keyQpn.mask;
    const isServersByChance = qpn === this.#serverQpn && qpn !== SERVER_QPN && qpn !== CLIENT_QPN;
    const isClientsByChance = qpn === this.#clientQpn && qpn !== SERVER_QPN && qpn !== CLIENT_QPN;
    if (!isUnbound) staged.set(Fields.keyQpn, context, isServersByChance || isClientsByChance ? 0 : this.#qpn(qpn));
    this.#moveAddress(staged, context, Fields.keyStart);
  }

  #moveBuffer(staged: StagedWqe, at: number, key: WordField, address: WordField): void {
    staged.set(key, at, this.key(staged.get(key, at)));
    this.#moveAddress(staged, at, address);
  }

  #moveAddress(staged: StagedWqe, at: number, field: WordField): void {
    if (staged.get(field, at) === TESTBED_HIGH_WORD)
      staged.setAddress(field, at, this.address(staged.getAddress(field, at)));
  }
}
