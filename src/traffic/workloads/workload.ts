// A workload is what one operation means to each side: what to post, and how to tell that it worked.
import type {
  CompletionOpcode,
  Endpoint,
  MemoryRange,
  Operation,
  OrdinaryRequest,
  QueueTransport,
} from '../../verbs/index.js';
import type { RemoteBuffer, Wqe } from '../../wqe/index.js';
import { Pattern } from '../pattern.js';

/** One iteration. Those that are in flight together have different slots. */
export interface Message {
  readonly round: number;
  readonly slot: number;
  /** The key that the other side offered for this message, or 0. */
  readonly peerKey: number;
}

/** Every slot has this much room before its payload, for a global route header or an Ethernet one. */
export const HEADROOM = 64;

export function slotStride(size: number): number {
  return HEADROOM + Math.ceil(size / HEADROOM) * HEADROOM;
}

/** One side's endpoint, with its buffer cut into slots. */
export class Side {
  readonly pattern: Pattern;
  readonly #stride: number;

  constructor(
    readonly endpoint: Endpoint,
    readonly size: number,
    readonly depth: number,
    readonly timeout: number,
  ) {
    this.pattern = new Pattern(size);
    this.#stride = slotStride(size);
  }

  offset(slot: number): number {
    return slot * this.#stride + HEADROOM;
  }

  bytes(slot: number): Uint8Array {
    return this.endpoint.mr.bytes.subarray(this.offset(slot), this.offset(slot) + this.size);
  }

  /** The slot's payload, and `before` bytes of its headroom. */
  range(slot: number, before = 0): MemoryRange {
    return this.endpoint.mr.range(this.offset(slot) - before, before + this.size);
  }

  remote(slot: number, rkey: number = this.endpoint.remote.rkey): RemoteBuffer {
    return { address: this.endpoint.remote.address + BigInt(this.offset(slot)), rkey };
  }

  fill({ slot, round }: Message): void {
    this.bytes(slot).set(this.pattern.of(round));
  }

  spoil({ slot, round }: Message): void {
    this.pattern.spoil(this.bytes(slot), round);
  }

  holds({ slot, round }: Message): boolean {
    return this.pattern.matches(this.bytes(slot), round);
  }

  /** Posts a request that only sets the stage, and waits for it. */
  async perform(request: OrdinaryRequest): Promise<void> {
    this.endpoint.qp.post([{ ...request, signaled: true }]);
    await this.endpoint.cq.next({ timeout: this.timeout });
  }
}

export interface RequesterPart {
  /** Readies the slot, and gives the request under test. A `Wqe` is for what has no ordinary form. */
  request(message: Message): OrdinaryRequest | Wqe;
  /** Ordinary requests to post around it. They are not counted. */
  before?(message: Message): OrdinaryRequest[];
  after?(message: Message): OrdinaryRequest[];
  /** Once they have completed: whether what this side can see is right. */
  verify?(message: Message): boolean;
  /** A key for the responder's check. */
  offerKey?(message: Message): number;
  close?(): void;
}

export interface ResponderPart {
  prepare?(message: Message): void;
  /** A key for the requester's request. */
  offerKey?(message: Message): Promise<number>;
  verify?(message: Message): boolean | Promise<boolean>;
}

export interface Workload {
  readonly transports: readonly QueueTransport[];
  /** What the two queue pairs must allow. */
  readonly operations: readonly Operation[];
  readonly responderOperations?: readonly Operation[];
  /** The completion of its ordinary form. Without one it is always posted raw. */
  readonly opcode?: CompletionOpcode;
  /** For operations that move a fixed number of bytes. */
  readonly fixedSize?: number;
  /** The size must be a positive multiple of this. */
  readonly sizeUnit?: number;
  /** Only the software NIC can show what these sent. */
  readonly leavesTheHost?: boolean;
  requester(side: Side): RequesterPart;
  responder(side: Side): ResponderPart;
}
