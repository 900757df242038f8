import type { Endpoint } from '../verbs/index.js';
import { type TrafficPlan, workloadOf } from './plan.js';
import { type Message, type ResponderPart, Side } from './workloads/workload.js';

/** Rounds that are in flight together. Plain JSON, like everything that passes between the two sides. */
export interface Burst {
  readonly first: number;
  readonly count: number;
}

export function messagesOf({ first, count }: Burst, peerKeys: readonly number[] = []): Message[] {
  return Array.from({ length: count }, (_, slot) => ({ round: first + slot, slot, peerKey: peerKeys[slot] ?? 0 }));
}

/** What the requester asks of the other side, which may be in another process. */
export interface ResponderLink {
  /** Fills the receive queue and readies the buffer. Gives the keys that the requests need, if any. */
  prepare(burst: Burst): Promise<number[]>;
  /** Gives the rounds that went wrong. */
  check(burst: Burst, requesterKeys: readonly number[]): Promise<number[]>;
}

export class Responder implements ResponderLink {
  readonly #part: ResponderPart;

  constructor(endpoint: Endpoint, plan: TrafficPlan) {
    this.#part = workloadOf(plan).responder(new Side(endpoint, plan.size, plan.depth, plan.timeout));
  }

  async prepare(burst: Burst): Promise<number[]> {
    const keys: number[] = [];
    for (const message of messagesOf(burst)) {
      this.#part.prepare?.(message);
      if (this.#part.offerKey) keys.push(await this.#part.offerKey(message));
    }
    return keys;
  }

  async check(burst: Burst, requesterKeys: readonly number[]): Promise<number[]> {
    const wrong: number[] = [];
    for (const message of messagesOf(burst, requesterKeys)) {
      if ((await this.#part.verify?.(message)) === false) wrong.push(message.round);
    }
    return wrong;
  }
}
