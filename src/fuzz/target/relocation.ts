// Moves a WQE from the scene's numbers to a device's. Right values stay right and wrong ones stay wrong.
import type { Endpoint } from '../../verbs/index.js';
import { OCTOWORD_BYTES } from '../../wqe/format/field.js';
import { Opcode } from '../../wqe/format/opcodes.js';
import { wqe } from '../../wqe/index.js';
import type { FuzzTransport } from '../cases/case.js';
import { Fields, holdsLocalKey, isRoute, Kind, type WordField } from '../cases/fields.js';
import { ARENA_START, CLIENT_QPN, Keys, positionOfKey, routeOf, SERVER_QPN, sceneKeys } from '../cases/scene.js';
import type { Slate } from '../cases/slate.js';
import type { Arena } from './arena.js';

const KEY_BYTE = 0xff;
const SCENE_HIGH_WORD = Math.floor(ARENA_START / 2 ** 32);
const STALE = sceneKeys.indexOf(Keys.stale);
const FOREIGN = sceneKeys.indexOf(Keys.foreign);

/** The bits in which the transport's segment differs between the scene and the device. */
function routeDifference(transport: FuzzTransport, client: Endpoint): Uint8Array {
  const [scene, actual] = [routeOf(transport), client.route].map((route) => wqe.send({ qpn: 0, route }).bytes) as [
    Uint8Array,
    Uint8Array,
  ];
  return scene.map((byte, at) => byte ^ (actual[at] as number)).subarray(OCTOWORD_BYTES);
}

export class Relocation {
  /** The device's value of each key of the scene. */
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

  /** Rewrites a slate that has been walked. */
  apply(slate: Slate): void {
    const opcode = slate.get(Fields.opcode);
    slate.set(Fields.qpn, 0, this.#qpn(slate.get(Fields.qpn)));
    if (opcode === Opcode.UMR || opcode === Opcode.SEND_INVAL) this.#moveChangedKey(slate);
    for (let position = 1; position < slate.count; position++) {
      const kind = slate.kindAt(position);
      const at = slate.offsetAt(position);
      if (holdsLocalKey(kind)) this.#moveBuffer(slate, at, Fields.lkey, Fields.address);
      else if (kind === Kind.raddr) this.#moveBuffer(slate, at, Fields.rkey, Fields.remoteAddress);
      else if (isRoute(kind)) {
        for (let byte = at, end = slate.offsetAt(position + 1); byte < end; byte++) {
          slate.bytes[byte] = (slate.bytes[byte] as number) ^ (this.#route[byte - OCTOWORD_BYTES] as number);
        }
      }
    }
  }

  #qpn(qpn: number): number {
    if (qpn === CLIENT_QPN) return this.#clientQpn;
    // The doorbell carries this number, and must not name another program's queue.
    return qpn === SERVER_QPN || qpn === this.#clientQpn || this.confined ? this.#serverQpn : qpn;
  }

  #moveChangedKey(slate: Slate): void {
    const key = slate.get(Fields.imm);
    slate.set(Fields.imm, 0, this.key(key));
    const context = slate.find(Kind.mkey);
    if (context === 0) return;
    slate.set(Fields.keyByte, context, slate.get(Fields.keyByte, context) ^ key ^ this.key(key));
    const qpn = slate.get(Fields.keyQpn, context);
    const isUnbound = qpn === Fields.keyQpn.mask;
    const isServersByChance = qpn === this.#serverQpn && qpn !== SERVER_QPN && qpn !== CLIENT_QPN;
    const isClientsByChance = qpn === this.#clientQpn && qpn !== SERVER_QPN && qpn !== CLIENT_QPN;
    if (!isUnbound) slate.set(Fields.keyQpn, context, isServersByChance || isClientsByChance ? 0 : this.#qpn(qpn));
    this.#moveAddress(slate, context, Fields.keyStart);
  }

  #moveBuffer(slate: Slate, at: number, key: WordField, address: WordField): void {
    slate.set(key, at, this.key(slate.get(key, at)));
    this.#moveAddress(slate, at, address);
  }

  #moveAddress(slate: Slate, at: number, field: WordField): void {
    if (slate.get(field, at) === SCENE_HIGH_WORD)
      slate.setAddress(field, at, this.address(slate.getAddress(field, at)));
  }
}
