import { Opcode } from '../../format/opcodes.js';
import type { Completion, Device, Loopback, LoopbackOptions, Request } from '../../verbs/index.js';
import { type Sge, wqe } from '../../wqe/index.js';
import {
  blocksOf,
  type FuzzCase,
  type FuzzTransport,
  hasConnectedPeer,
  isSignaled,
  opcodeOf,
  type PeerState,
  type ReceiveKind,
  receiveKinds,
  type Step,
  takesReceive,
} from '../cases/case.js';
import { Fields, fieldIn } from '../cases/fields.js';
import { MAX_INLINE, MAX_SGE } from '../cases/ordinary.js';
import type { StagedWqe } from '../cases/staged-wqe.js';
import { positionOfKey, receiveEntries } from '../cases/testbed.js';
import { hasUsualMask } from '../model/gaps.js';
import { MovableKeys } from './movable-keys.js';
import { ordinaryRequest } from './ordinary-request.js';
import { Relocation } from './relocation.js';
import { SendQueue } from './send-queue.js';
import type { SharedResources } from './shared.js';

export interface Observation {
  /** A WQE's id is its position plus 1. */
  readonly sends: readonly Completion[];
  readonly receives: readonly Completion[];
  /** Whether a signalled NOP followed the case's WQEs. */
  readonly hasMarker: boolean;
  /** False if the last of them never completed. */
  readonly finished: boolean;
}

const UNCHECKED = { validate: false } as const;
/** These leave the peer's queue pair as it was. */
const LOCAL_ERRORS: readonly string[] = [
  'success',
  'wr_flush_err',
  'loc_qp_op_err',
  'loc_prot_err',
  'loc_len_err',
  'mw_bind_err',
  'retry_exc_err',
  'rnr_retry_exc_err',
];

const isViaLibrary = ({ via }: Step): boolean => via === 'ordinary';

const SETTLING_MS = 0.2;

function settle(): void {
  const end = performance.now() + SETTLING_MS;
  while (performance.now() < end);
}

export function pairOptions(transport: FuzzTransport, direct: boolean, device: Device): LoopbackOptions {
  const copies = (transport === 'rc' || transport === 'dci') && device.attributes.maxMemcpyLength > 0;
  return {
    transport,
    direct,
    maxSendWr: direct ? 16 : 8,
    maxRecvWr: 8,
    maxSge: MAX_SGE,
    maxInline: MAX_INLINE,
    ackTimeout: 12,
    retryCount: 1,
    rnrRetry: 0,
    // A stray datagram must not be accepted by the other pair of this transport.
    qkey: direct ? 0x1357_2468 : 0x2468_1357,
    ...(copies && {
      operations: ['send', 'sendImm', 'write', 'writeImm', 'read', 'compareSwap', 'fetchAdd', 'memcpy'],
    }),
    server: { direct: false, operations: undefined },
  };
}

/** A connected pair of one transport, with its own windows and indirect keys. Between cases it is as the testbed says. */
export class TargetPair {
  readonly relocation: Relocation;
  readonly #loopback: Loopback;
  readonly #client: SendQueue;
  readonly #server: SendQueue;
  readonly #keys: MovableKeys;
  readonly #entries: Partial<Record<ReceiveKind, readonly Sge[]>> = {};
  #receiveKind: ReceiveKind = 'whole';
  #receivesPosted = 0;
  #hasUnusualUmr = false;

  constructor(
    private readonly shared: SharedResources,
    private readonly transport: FuzzTransport,
    private readonly options: LoopbackOptions,
  ) {
    this.#loopback = shared.device.loopback({ ...options, pd: shared.arena.pd });
    this.#client = new SendQueue(this.#loopback.client, !shared.confined);
    this.#server = new SendQueue(this.#loopback.server, !shared.confined);
    this.relocation = new Relocation(shared.arena, transport, this.#loopback, shared.confined);
    this.#keys = new MovableKeys(shared, this.relocation, hasConnectedPeer(transport) ? this.#server : undefined);
    for (const kind of receiveKinds) {
      this.#entries[kind] = receiveEntries[kind].map(({ address, length, lkey }) => ({
        address: BigInt(this.relocation.address(address)),
        length,
        lkey: this.relocation.key(lkey),
      }));
    }
  }

  run(fuzzCase: FuzzCase): Observation {
    const { steps } = fuzzCase;
    // On a card the doorbell names its queue by the last WQE, so that must be a sound one.
    const hasMarker = this.shared.confined || !isSignaled(steps[steps.length - 1] as Step);
    this.#supplyReceives(fuzzCase);
    this.#client.makePlace(
      steps.reduce((sum, step) => sum + blocksOf(step), Number(hasMarker)),
      fuzzCase.blocksToRingEnd,
    );
    this.#setPeer(fuzzCase.peer);
    this.#post(steps, hasMarker);
    const sends: Completion[] = [];
    const finished = this.#client.finish(steps.length + Number(hasMarker), sends);
    return { sends, receives: this.#takeReceives(), hasMarker, finished };
  }

  /** Undoes a case that has ended. */
  recover({ steps, peer }: FuzzCase, { sends, receives }: Observation): void {
    const failed = sends.find(({ status }) => status !== 'success');
    // A card's two sides must start their sequence numbers afresh together. The software NIC does not check them.
    const peerSuffered = failed !== undefined && (this.shared.confined || !LOCAL_ERRORS.includes(failed.status));
    const resetsPeer = peer !== 'ready' || peerSuffered || receives.some(({ status }) => status !== 'success');
    if (resetsPeer && this.transport !== 'dci') {
      this.#server.reset();
      if (!this.#loopback.server.srq) this.#receivesPosted = 0;
    }
    if (failed || (resetsPeer && this.shared.confined)) this.#client.reset();
    for (let position = 0; position < (failed ? failed.id - 1 : steps.length); position++) {
      const step = steps[position] as Step;
      if (opcodeOf(step) !== Opcode.UMR && opcodeOf(step) !== Opcode.SEND_INVAL) continue;
      this.#keys.restore(positionOfKey(fieldIn(step.bytes, Fields.imm)), !this.#hasUnusualUmr);
    }
  }

  close(): void {
    this.#keys.close();
    for (const { batch } of [this.#client, this.#server]) batch.close();
    this.#loopback.close();
  }

  #post(steps: readonly Step[], hasMarker: boolean): void {
    const { qp, route } = this.#loopback.client;
    const batch = this.#client.batch.clear();
    // Only a list can hold a request for libmlx5 to build.
    const requests: Request[] | undefined = !this.options.direct && steps.some(isViaLibrary) ? [] : undefined;
    let id = 0;
    this.#hasUnusualUmr = false;
    for (const step of steps) {
      const staged = this.shared.stagedWqes[id] as StagedWqe;
      this.relocation.apply(staged.load(step.bytes).walk(this.transport));
      this.#hasUnusualUmr ||= opcodeOf(step) === Opcode.UMR && !hasUsualMask(staged);
      id++;
      if (this.options.direct) {
        const keepIndex = step.via === 'ring';
        if (keepIndex) staged.set(Fields.index, 0, staged.get(Fields.index) + this.#client.producer);
        qp.postRaw(staged.asClaimed(), { id, keepIndex, validate: false });
      } else if (!requests) batch.add(staged.asClaimed(), id);
      else
        requests.push(
          step.via === 'ordinary' ? ordinaryRequest(staged, id, route) : { op: 'raw', id, wqe: staged.asClaimed() },
        );
      this.#client.producer += blocksOf(step);
    }
    const { marker } = this.#client;
    if (hasMarker && requests) requests.push({ op: 'raw', id: id + 1, wqe: marker });
    else if (hasMarker) batch.add(marker, id + 1);
    this.#client.producer += Number(hasMarker);
    qp.post(requests ?? batch, UNCHECKED);
  }

  #setPeer(peer: PeerState): void {
    if (peer === 'down') this.#loopback.server.qp.reset();
    if (peer === 'noRights') this.#loopback.server.qp.modify({ state: 'rts', access: [] });
  }

  /** Receives that a case left unused serve the next one that wants their kind. */
  #supplyReceives({ steps, receive }: FuzzCase): void {
    const wanted = this.transport === 'eth' ? 0 : steps.reduce((count, step) => count + Number(takesReceive(step)), 0);
    if (wanted === 0) return;
    if (receive !== this.#receiveKind) this.#useUpReceives();
    this.#receiveKind = receive;
    if (receive === 'none') return;
    for (; this.#receivesPosted < wanted; this.#receivesPosted++)
      this.#loopback.server.postRecv(this.#entries[receive]);
  }

  /** Nothing else takes a receive out of a shared queue. */
  #useUpReceives(): void {
    const { client, server } = this.#loopback;
    for (let tries = this.#receivesPosted; tries > 0 && server.srq; tries--) {
      this.#client.runOwnWqe(
        'send an empty message',
        wqe.send({ qpn: client.qp.number, signaled: true, route: client.route }),
      );
    }
    this.#takeReceives();
    if (!server.srq && this.#receivesPosted > 0) {
      this.#server.reset();
      if (this.shared.confined) this.#client.reset();
    }
    this.#receivesPosted = 0;
  }

  #takeReceives(): Completion[] {
    const { cq } = this.#loopback.server;
    // A card writes the two sides' completions in no set order, and UC and UD are not even acknowledged.
    if (this.shared.confined) settle();
    const receives: Completion[] = [];
    for (let completion = cq.poll(); completion; completion = cq.poll()) receives.push(completion);
    this.#receivesPosted = Math.max(this.#receivesPosted - receives.length, 0);
    return receives;
  }
}
