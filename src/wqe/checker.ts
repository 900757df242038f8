import type { ValidationContext } from '../format/context.js';
import type { Transport } from '../format/opcodes.js';
import { QueueContext } from '../sandbox/queue-context.js';
import { decodeIn } from './decode.js';
import type { WqeEntry } from './entry.js';
import { isError } from './findings.js';
import { guessTransport } from './guess.js';
import { advancePast } from './validate.js';

/** Decodes a stream of WQEs against one context, which is loaded into the sandbox once. */
export class Checker {
  readonly #queue: QueueContext;
  readonly #transport: Transport | undefined;
  readonly #inSequence: boolean;

  /** In a sequence, which a context with a ring implies, each WQE is checked as posted after those before it. */
  constructor(context: ValidationContext, inSequence = false) {
    this.#queue = new QueueContext(context);
    this.#transport = context.transport;
    // A ring also holds WQEs between which the program waited.
    if (inSequence && context.ring === undefined) this.#queue.followFetches();
    this.#inSequence = inSequence || context.ring !== undefined;
  }

  /** `transport` is the WQE's own, which wins over the context's. */
  decode(bytes: Uint8Array, transport: Transport | undefined = this.#transport): WqeEntry {
    this.#queue.transport = transport ?? guessTransport(bytes);
    const entry = decodeIn(bytes, this.#queue, transport === undefined);
    if (this.#inSequence) advancePast(bytes.length, !entry.findings.some(isError), this.#queue);
    return entry;
  }

  release(): void {
    this.#queue.release();
  }
}
