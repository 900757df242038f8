import type { ValidationContext } from '../format/context.js';
import { BLOCK_BYTES } from '../format/field.js';
import { type Transport, transports } from '../format/opcodes.js';
import type { KeyTable } from '../sandbox/key-table.js';
import { QueueContext } from '../sandbox/queue-context.js';
import { decodeIn } from '../wqe/decode.js';
import type { WqeEntry } from '../wqe/entry.js';
import { withSlip } from '../wqe/findings.js';
import { advancePast } from '../wqe/validate.js';
import type { EventOf } from './events.js';
import type { Place } from './findings.js';

/** What the software card enforces. */
const DEVICE = { maxMessageBytes: 2 ** 30, maxMemcpyBytes: 2 ** 30, minInlineHeader: 18, atomicSizes: [4, 8] };

/** One process's queue pair, and what the validator must know to judge its WQEs. */
export class WatchedQueue {
  #context: QueueContext | undefined;
  #isContextCurrent = false;

  constructor(
    public info: EventOf<'queue'>,
    readonly owner: EventOf<'process'>,
    readonly keys: KeyTable,
    private readonly findPeer: (queue: WatchedQueue) => WatchedQueue | undefined,
  ) {}

  /** Undefined when the queue holds no mlx5 send WQEs. */
  get transport(): Transport | undefined {
    return this.info.provider === 'mlx5' ? transports.find((known) => known === this.info.transport) : undefined;
  }

  get place(): Place {
    const { process, device, qpn } = this.info;
    return { process, pid: this.owner.pid, program: this.owner.name, device, qpn };
  }

  /** Call when the queue or its peer changes. */
  invalidate(): void {
    this.#isContextCurrent = false;
  }

  /** The context for the WQE that the device fetched at `counter`. */
  contextAt(counter: number): QueueContext {
    const context = this.#isContextCurrent && this.#context ? this.#context : this.#refresh();
    context.producer = counter;
    return context;
  }

  /** Decodes and checks the queue's next WQE. */
  decode(bytes: Uint8Array, counter: number): WqeEntry {
    const context = this.contextAt(counter);
    const entry = decodeIn(bytes, context);
    // The device says what became of a UMR's key, so the validator need not guess.
    advancePast(bytes.length, false, context);
    const { blocks = 0 } = this.info;
    const beforeEnd = (blocks - (counter % blocks)) * BLOCK_BYTES;
    entry.findings = entry.findings.map((finding) =>
      finding.offset >= beforeEnd && !finding.slip ? withSlip(finding, 'not-wrapped') : finding,
    );
    return entry;
  }

  release(): void {
    this.#context?.release();
  }

  #refresh(): QueueContext {
    const { qpn, pd, mtu, roce, signatures, blocks } = this.info;
    const peer = this.findPeer(this);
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
      peer: peer && { pd: peer.info.pd, qpn: peer.info.qpn, access: peer.info.access },
    };
    this.#context ??= new QueueContext();
    this.#context.update(described, { keys: this.keys, peerKeys: peer?.keys });
    this.#isContextCurrent = true;
    return this.#context;
  }
}
