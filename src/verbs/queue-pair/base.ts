import type { QueueTransport } from '../../format/operations.js';
import { QueueContext } from '../../sandbox/queue-context.js';
import { findOtherTransport } from '../../wqe/built-for.js';
import type { Transport, Validation, ValidationContext } from '../../wqe/index.js';
import { validateIn } from '../../wqe/validate.js';
import type { CompletionQueue } from '../completion/queue.js';
import type { Device } from '../device.js';
import { localAddress } from '../device-info.js';
import { ValidationError } from '../errors.js';
import type { ProtectionDomain } from '../memory/protection-domain.js';
import { addon } from '../native/addon.js';
import type { QueuePairCaps } from '../native/attributes.js';
import type { CreatedQp } from '../native/calls.js';
import { explaining } from '../native/errors.js';
import type { PathOptions } from '../path.js';
import { readOnce } from '../read-once.js';
import type { RawWqe } from '../request/types.js';
import { Resource } from '../resource.js';
import { type ConnectOptions, planConnection, type QueuePairAddress } from './connection.js';
import { type QueuePairSettings, rawNotSupported } from './options.js';
import {
  decodeAttributes,
  type EncodedAttributes,
  encodeAttributes,
  explainRefusedChange,
  type QueuePairAttributes,
  type QueuePairState,
  queryMask,
} from './state.js';

const WQE_TRANSPORTS: readonly Transport[] = ['rc', 'uc', 'ud', 'xrc', 'dci', 'eth'];

interface Change {
  readonly attributes: QueuePairAttributes;
  readonly encoded: EncodedAttributes;
  /** Made when it is first applied. */
  packed?: Uint8Array;
}

const toChange = (attributes: QueuePairAttributes): Change => ({ attributes, encoded: encodeAttributes(attributes) });
const RESET = toChange({ state: 'reset' });

/** What every queue pair has, however it posts: its state, its connection and the validator's view of it. */
export abstract class QueuePairBase extends Resource {
  readonly device: Device;
  readonly pd: ProtectionDomain;
  readonly transport: QueueTransport;
  readonly caps: QueuePairCaps;
  /** The first packet sequence number that `connect()` sends with. */
  readonly psn: number;
  /** @internal */
  readonly settings: QueuePairSettings;
  /** @internal How its WQEs are laid out, if it is an mlx5 queue that sends. */
  readonly wqeTransport: Transport | undefined;
  /** @internal */
  readonly context: QueueContext;
  readonly #sendCq: CompletionQueue | undefined;
  #number: number;
  #facts: ValidationContext;
  #lastState: QueuePairState = 'reset';
  #hasLocalPeer = false;
  #connection: readonly Change[] | undefined;

  /** @internal */
  constructor(pd: ProtectionDomain, { handle, number, caps }: CreatedQp, settings: QueuePairSettings) {
    // First, so that a full sandbox leaves no half-made object behind.
    const context = new QueueContext();
    super('queue pair', handle, pd);
    this.device = pd.device;
    this.pd = pd;
    this.transport = settings.transport;
    this.caps = caps;
    this.psn = settings.psn;
    this.settings = settings;
    this.#number = number;
    this.#sendCq = settings.sendCq;
    this.#sendCq?.senders.add(this);
    if (pd.device.driver.hasWqes) this.wqeTransport = WQE_TRANSPORTS.find((name) => name === this.transport);
    const { maxMemcpyLength, memcpyPerQueuePair } = pd.device.attributes;
    const canCopy = !memcpyPerQueuePair || settings.operations.includes('memcpy');
    this.#facts = {
      transport: this.wqeTransport,
      qpn: number,
      pd: pd.kernelHandle,
      maxWqeBytes: caps.maxWqeBytes || undefined,
      device: { maxMemcpyBytes: canCopy ? maxMemcpyLength : 0 },
    };
    this.context = this.hold(context);
    this.describeToValidator({});
  }

  /** A `dct` has its number only once it is connected. */
  get number(): number {
    return this.#number;
  }

  /** Asks the device, which moves a queue pair to `error` by itself when a request fails. */
  get state(): QueuePairState {
    return this.query().state;
  }

  /** The attributes that this transport has. */
  query(): QueuePairAttributes & { readonly state: QueuePairState } {
    // Linux answers for a DC target only once it is ready.
    if (this.transport === 'dct' && this.#lastState !== 'rtr' && !this.closed) return { state: this.#lastState };
    return decodeAttributes(this.transport, addon().queryQp(this.handle, queryMask(this.transport)));
  }

  /** `ibv_modify_qp`. If the device refuses, the error says which attributes were missing or wrong. */
  modify(attributes: QueuePairAttributes): void {
    const { path, ...others } = attributes;
    this.#apply(toChange({ ...others, path: path && readOnce(path) }));
  }

  /** What to give the peer's `connect()`. Pass the port and GID index that this side will connect with. */
  address(options: PathOptions = {}): QueuePairAddress {
    const { attributes, source } = localAddress(this.device, this.transport, options);
    const { lid, activeMtu: mtu } = attributes;
    return { qpn: this.number, psn: this.psn, lid, mtu, ...(source && { gid: source.gid }) };
  }

  /** Takes it from `reset` to ready. UD, DC and Ethernet need no peer. */
  connect(peer?: QueuePairAddress, options: ConnectOptions = {}): void {
    const given = readOnce(options);
    const access = given.access ?? this.device.driver.remoteAccess(this.device);
    const { local, mtu, steps } = planConnection(this, peer && readOnce(peer), { ...given, access });
    const changes = steps.map(toChange);
    for (const change of changes) this.#apply(change);
    this.#connection = changes;
    const linkLayer = local.attributes.linkLayer === 'ethernet' ? 'roce' : 'ib';
    this.describeToValidator({ linkLayer, mtu: this.transport === 'ud' ? local.attributes.activeMtu : mtu });
  }

  /** Goes back to `reset`, which discards every posted request. */
  reset(): void {
    this.#apply(RESET);
  }

  /** Repeats the last `connect()`, after a `reset()`. */
  reconnect(): void {
    if (!this.#connection) throw new TypeError('this queue pair has never been connected');
    for (const change of this.#connection) this.#apply(change);
  }

  /** Checks a raw WQE against this queue pair and the keys of its device, without posting it. */
  validate(wqe: RawWqe): Validation {
    this.requireWqes();
    return this.withOwnTransport(wqe, validateIn(wqe, this.context));
  }

  /** @internal Adds the finding for a WQE that was built for another transport. */
  protected withOwnTransport(wqe: RawWqe, validation: Validation): Validation {
    const misbuilt = findOtherTransport(wqe, this.wqeTransport);
    if (!misbuilt) return validation;
    const expected = { ...validation.expected, status: 'unknown' } as const;
    return { ok: false, findings: [misbuilt, ...validation.findings], expected };
  }

  /** @internal The validator sees only bytes, and a `Wqe` also knows what it was built for. */
  protected requireOwnTransport(wqe: RawWqe, position: number): void {
    if (findOtherTransport(wqe, this.wqeTransport)) throw new ValidationError(this.validate(wqe).findings, position);
  }

  /** @internal */
  protected requireWqes(): void {
    if (this.closed) throw this.closedError();
    if (!this.device.driver.hasWqes) throw rawNotSupported(this.device);
  }

  /** @internal Adds to what the validator knows. A `peer` is on this same device, so its keys are known too. */
  describeToValidator(facts: ValidationContext): void {
    this.#facts = { ...this.#facts, ...facts };
    this.#hasLocalPeer ||= facts.peer !== undefined;
    const keys = this.device.keys.table;
    this.context.update(this.#facts, { keys, peerKeys: this.#hasLocalPeer ? keys : undefined });
  }

  /** @internal After `reset` the rings are empty again, and their indices zero. */
  protected onStateChange(_state: QueuePairState): void {}

  /** @internal */
  protected override onClosed(): void {
    this.#sendCq?.senders.delete(this);
  }

  #apply(change: Change): void {
    const { attributes, encoded } = change;
    const packed = change.packed ?? addon().packQpAttributes(encoded.values, encoded.mask);
    change.packed = packed;
    this.#number = explaining(
      () => addon().modifyQp(this.handle, packed, encoded.mask),
      () => explainRefusedChange(this.device, this.transport, this.state, attributes),
    );
    if (!attributes.state) return;
    this.#lastState = attributes.state;
    this.onStateChange(attributes.state);
  }
}
