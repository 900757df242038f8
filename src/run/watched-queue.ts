import type { PeerContext, ValidationContext } from '../format/context.js';
import { ctrl } from '../format/control.js';
import { BLOCK_BYTES } from '../format/field.js';
import { OpcodeTrait, type Transport, traitsOf, transports } from '../format/opcodes.js';
import type { KeyTable } from '../sandbox/key-table.js';
import { QueueContext } from '../sandbox/queue-context.js';
import { decodeIn } from '../wqe/decode.js';
import type { WqeEntry } from '../wqe/entry.js';
import { type Finding, withWrapSlip } from '../wqe/findings.js';
import { checkReading, checkSending, checkTarget } from './connection.js';
import type { EventOf } from './events.js';
import type { Place } from './findings.js';
import type { KeyHistories } from './key-histories.js';
import { isOnRoute, type Route, readRoute } from './route.js';
import { bytesOf, type TappedEntry } from './tap-listener.js';

/** What the software card enforces. */
const DEVICE = { maxMessageBytes: 2 ** 30, maxMemcpyBytes: 2 ** 30, minInlineHeader: 18, atomicSizes: [4, 8] };
const NONE: readonly Finding[] = [];
const TARGETS: Readonly<Record<string, string>> = { ud: 'ud', dci: 'dct' };

/** The other queue pairs of the run. */
export interface Directory {
  /** Goes up whenever one of them changes. */
  readonly version: number;
  find(port: string | undefined, qpn: number | undefined): WatchedQueue | undefined;
}

/** One process's queue pair, and what the validator must know to judge its WQEs. */
export class WatchedQueue {
  /** Counters of slots that the NIC found unwritten or a lap old. Faults in their bytes would only mislead. */
  readonly staleSlots = new Set<number>();
  #info: EventOf<'queue'>;
  #context: QueueContext | undefined;
  #receiveContext: { context: QueueContext; pd: number } | undefined;
  #isContextCurrent = false;
  #version = -1;
  #route: Route | undefined;
  #peer: WatchedQueue | undefined;
  #peerInfo: EventOf<'queue'> | undefined;
  /** The DC target that it was last compared with. */
  #lastTarget: EventOf<'queue'> | undefined;
  /** Opcode traits of what it has posted: those for which it is still to be compared with its peer, and the others. */
  #posted = 0;
  #compared = 0;
  #hasSent = false;
  #hasReceived = false;

  constructor(
    info: EventOf<'queue'>,
    readonly owner: EventOf<'process'>,
    readonly keys: KeyTable,
    readonly histories: KeyHistories,
    private readonly directory: Directory,
  ) {
    this.#info = info;
  }

  get info(): EventOf<'queue'> {
    return this.#info;
  }

  set info(info: EventOf<'queue'>) {
    this.#info = info;
    this.#isContextCurrent = false;
    this.#route = undefined;
    if (info.state !== 'reset') return;
    this.#posted = this.#compared = 0;
    this.#hasSent = this.#hasReceived = false;
    this.staleSlots.clear();
  }

  /** Undefined when the queue holds no mlx5 send WQEs. */
  get transport(): Transport | undefined {
    return this.#info.provider === 'mlx5' ? transports.find((known) => known === this.#info.transport) : undefined;
  }

  get place(): Place {
    const { process, device, qpn } = this.#info;
    return { process, pid: this.owner.pid, program: this.owner.name, device, qpn };
  }

  /** Of the last WQE, if it is known. */
  get peer(): WatchedQueue | undefined {
    return this.#peer;
  }

  /** Finds the peer of the next WQE, and returns what is wrong with the way to it. */
  address(wqe: TappedEntry): readonly Finding[] {
    const { bytes } = wqe.buffer;
    const traits = traitsOf(ctrl.opcode(bytes, wqe.offset));
    const { transport } = this.#info;
    if (transport !== 'ud' && transport !== 'dci') {
      this.#findPeer();
      this.#posted |= traits & (OpcodeTrait.message | OpcodeTrait.scatters) & ~this.#compared;
      return this.compareWithPeer();
    }
    const isMessage = (traits & OpcodeTrait.message) !== 0;
    if (!isMessage || !this.#route || !isOnRoute(bytes, wqe.offset, this.#route)) {
      this.#route = isMessage ? readRoute(bytesOf(wqe), this.#info) : undefined;
      this.#version = -1;
    }
    this.#findPeer();
    if (transport === 'ud' || !this.#peerInfo || this.#peerInfo === this.#lastTarget) return NONE;
    this.#lastTarget = this.#peerInfo;
    return checkTarget(this.#info, this.#peerInfo);
  }

  /** Returns the mismatches that have not been returned before. A peer may come up after the first WQE. */
  compareWithPeer(): readonly Finding[] {
    this.#findPeer();
    const due = this.#posted;
    const peer = this.#peer;
    if (due === 0 || !peer) return NONE;
    this.#compared |= due;
    this.#posted = 0;
    const areBothNew = !this.#hasSent && !peer.#hasReceived;
    this.#hasSent = peer.#hasReceived = true;
    return [
      ...(due & OpcodeTrait.message ? checkSending(this.#info, peer.info, areBothNew) : []),
      ...(due & OpcodeTrait.scatters ? checkReading(this.#info, peer.info) : []),
    ];
  }

  /** The context for the WQE that `address` has just seen. */
  contextAt(counter: number): QueueContext {
    const context = this.#isContextCurrent && this.#context ? this.#context : this.#refresh();
    context.producer = counter;
    return context;
  }

  /** A shared receive queue may be in another protection domain than its queue pairs. */
  receiveContext(pd: number): QueueContext {
    if (this.#receiveContext?.pd !== pd) {
      this.#receiveContext?.context.release();
      this.#receiveContext = { context: new QueueContext({ pd }, { keys: this.keys }), pd };
    }
    return this.#receiveContext.context;
  }

  /** Decodes and checks the WQE that `address` has just seen. */
  decode(bytes: Uint8Array, counter: number): WqeEntry {
    const entry = decodeIn(bytes, this.contextAt(counter));
    const { blocks = 0 } = this.#info;
    entry.findings = withWrapSlip(entry.findings, (blocks - (counter % blocks)) * BLOCK_BYTES);
    return entry;
  }

  release(): void {
    this.#context?.release();
    this.#receiveContext?.context.release();
  }

  #findPeer(): void {
    if (this.#version === this.directory.version) return;
    this.#version = this.directory.version;
    const peer = this.#info.transport in TARGETS ? this.#routedPeer() : this.#connectedPeer();
    if (peer?.info === this.#peerInfo) return;
    this.#peer = peer;
    this.#peerInfo = peer?.info;
    this.#isContextCurrent = false;
    if (!peer) this.#compared = 0;
  }

  #routedPeer(): WatchedQueue | undefined {
    const peer = this.#route && this.directory.find(this.#route.port, this.#route.qpn);
    const isReady = peer?.info.state === 'rtr' || peer?.info.state === 'rts';
    return isReady && peer.info.transport === TARGETS[this.#info.transport] ? peer : undefined;
  }

  /** Only two queue pairs that name each other are known to talk. */
  #connectedPeer(): WatchedQueue | undefined {
    const peer = this.directory.find(this.#info.peerPort, this.#info.peerQpn);
    return peer && this.directory.find(peer.info.peerPort, peer.info.peerQpn) === this ? peer : undefined;
  }

  #refresh(): QueueContext {
    const { qpn, pd, mtu, roce, signatures, blocks } = this.#info;
    const peer = this.#peerInfo;
    const dcKey = peer?.dcKey === undefined ? undefined : BigInt(peer.dcKey);
    const peerContext: PeerContext | undefined = peer && {
      pd: peer.pd,
      qpn: peer.qpn,
      access: peer.access,
      qkey: peer.qkey,
      dcKey,
    };
    const described: ValidationContext = {
      transport: this.transport,
      qpn,
      pd,
      mtu,
      signatures,
      linkLayer: roce ? 'roce' : 'ib',
      staleBytes: true,
      device: DEVICE,
      ring: { blocks },
      peer: peerContext,
    };
    this.#context ??= new QueueContext();
    this.#context.update(described, { keys: this.keys, peerKeys: this.#peer?.keys });
    this.#isContextCurrent = true;
    return this.#context;
  }
}
