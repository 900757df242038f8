import type { Wqe } from '../../wqe/index.js';
import type { MemoryWindow } from '../memory/movable-keys.js';
import type { QueuePair } from '../queue-pair/queue-pair.js';
import { encodeRequest } from '../request/encode.js';
import type { OrdinaryRequest } from '../request/types.js';

const KEY_CHANGES: readonly OrdinaryRequest['op'][] = ['bindWindow', 'localInvalidate', 'keyList', 'keyInterleaved'];

/** Encodes a direct queue's ordinary requests, and remembers between them what libmlx5 would have. */
export class RequestEncoder {
  readonly #qp: QueuePair;
  /** The request after a UMR must wait for it, even in a later batch. */
  #owesFence = false;
  #formerKeys: [MemoryWindow, number][] = [];

  constructor(qp: QueuePair) {
    this.#qp = qp;
  }

  reset(): void {
    this.#owesFence = false;
  }

  /** If `post` throws, what its calls of `encode` changed is put back. */
  allOrNothing(post: () => void): void {
    const owedFence = this.#owesFence;
    this.#formerKeys = [];
    try {
      post();
    } catch (error) {
      this.#owesFence = owedFence;
      for (const [window, rkey] of this.#formerKeys.reverse()) window.rkey = rkey;
      throw error;
    }
  }

  encode(request: OrdinaryRequest): Wqe {
    this.#qp.checkedRecord(request);
    if (request.op === 'bindWindow') this.#formerKeys.push([request.window, request.window.rkey]);
    const built = encodeRequest(this.#qp, request, this.#owesFence);
    this.#owesFence = KEY_CHANGES.includes(request.op);
    return built;
  }
}
