import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Completion, CompletionOpcode, Endpoint, OrdinaryRequest, Request } from '../verbs/index.js';
import { encodeRequest } from '../verbs/request/check.js';
import { Wqe } from '../wqe/index.js';
import { type TrafficPlan, workloadOf } from './plan.js';
import { type Burst, messagesOf, type ResponderLink } from './responder.js';
import { type Message, type RequesterPart, Side, type Workload } from './workloads/workload.js';

export interface TrafficReport extends Omit<TrafficPlan, 'timeout'> {
  readonly device: string;
  readonly simulated: boolean;
  /** How many requests of the operation were posted each way. */
  readonly raw: number;
  readonly regular: number;
  /** Messages whose completion or payload was wrong, and the first of them. */
  readonly mismatches: number;
  readonly firstMismatch?: number;
  /** False where only completions could be checked: for a NOP, and for Ethernet on a real card. */
  readonly payloadsChecked: boolean;
  readonly seconds: number;
}

export interface RunHooks {
  readonly onProgress?: (done: number, total: number) => void;
  readonly signal?: AbortSignal;
}

/** Told when a burst is posted, and of each of its completions. */
export interface BurstTimer {
  posting(): void;
  completed(): void;
}

/** A request as posted, and what its completion must say. */
interface Posted {
  readonly request: Request;
  readonly round: number;
  readonly opcode?: CompletionOpcode | undefined;
}

// Completions that are already there need no waiting, which would starve timers and signals.
const YIELD_EVERY_MS = 20;

export class Requester {
  readonly #endpoint: Endpoint;
  readonly #plan: TrafficPlan;
  readonly #workload: Workload;
  readonly #part: RequesterPart;
  readonly #timer: BurstTimer | undefined;
  readonly #counts = { raw: 0, regular: 0 };

  constructor(endpoint: Endpoint, plan: TrafficPlan, timer?: BurstTimer) {
    this.#timer = timer;
    this.#endpoint = endpoint;
    this.#plan = plan;
    this.#workload = workloadOf(plan);
    this.#part = this.#workload.requester(new Side(endpoint, plan.size, plan.depth, plan.timeout));
  }

  async run(responder: ResponderLink, { onProgress, signal }: RunHooks = {}): Promise<TrafficReport> {
    const { timeout, ...plan } = this.#plan;
    const start = performance.now();
    let lastYield = start;
    let mismatches = 0;
    let firstMismatch: number | undefined;
    try {
      for (let first = 0; first < plan.iterations; first += plan.depth) {
        signal?.throwIfAborted();
        const count = Math.min(plan.depth, plan.iterations - first);
        const wrong = await this.#exchange({ first, count }, responder, signal);
        mismatches += wrong.size;
        if (wrong.size > 0) firstMismatch ??= Math.min(...wrong);
        onProgress?.(first + count, plan.iterations);
        if (performance.now() - lastYield > YIELD_EVERY_MS) {
          await yieldToEventLoop();
          lastYield = performance.now();
        }
      }
    } finally {
      this.#part.close?.();
    }
    const { name: device, simulated } = this.#endpoint.qp.device;
    const payloadsChecked = plan.op !== 'nop' && (simulated || !this.#workload.leavesTheHost);
    const seconds = (performance.now() - start) / 1000;
    const outcome = { mismatches, ...(mismatches > 0 && { firstMismatch }), payloadsChecked, seconds };
    return { device, simulated, ...plan, ...this.#counts, ...outcome };
  }

  /** Runs one burst, and gives the rounds that went wrong. */
  async #exchange(burst: Burst, responder: ResponderLink, signal: AbortSignal | undefined): Promise<Set<number>> {
    const { qp, cq } = this.#endpoint;
    const messages = messagesOf(burst, await responder.prepare(burst));
    const posted = messages.flatMap((message) => this.#requestsFor(message));
    this.#timer?.posting();
    qp.post(posted.map(({ request }) => request));

    const completions: Completion[] = [];
    while (completions.length < posted.length) {
      completions.push(await cq.next({ timeout: this.#plan.timeout, signal }));
      this.#timer?.completed();
    }
    // SRD completes requests in any order.
    if (qp.transport === 'srd') completions.sort((a, b) => a.id - b.id);

    const wrong = new Set<number>();
    for (const [index, { round, opcode }] of posted.entries()) {
      const completion = completions[index];
      if (completion?.id !== round || (opcode && completion.opcode !== opcode)) wrong.add(round);
    }
    for (const message of messages) if (this.#part.verify?.(message) === false) wrong.add(message.round);
    const keys = messages.flatMap((message) => this.#part.offerKey?.(message) ?? []);
    for (const round of await responder.check(burst, keys)) wrong.add(round);
    return wrong;
  }

  #requestsFor(message: Message): Posted[] {
    const { round } = message;
    const dress = (request: OrdinaryRequest): OrdinaryRequest =>
      ({ route: this.#endpoint.route, ...request, id: round, signaled: true }) as OrdinaryRequest;
    const helpers = (requests: OrdinaryRequest[] = []): Posted[] =>
      requests.map((request) => ({ request: dress(request), round }));

    const before = helpers(this.#part.before?.(message));
    const described = this.#part.request(message);
    const tested = this.#onPath(described instanceof Wqe ? described : dress(described), round);
    return [...before, tested, ...helpers(this.#part.after?.(message))];
  }

  #onPath(request: OrdinaryRequest | Wqe, round: number): Posted {
    const { path } = this.#plan;
    if (!(request instanceof Wqe) && (path === 'regular' || (path === 'mixed' && round % 2 === 1))) {
      this.#counts.regular++;
      return { request, round, opcode: this.#workload.opcode };
    }
    this.#counts.raw++;
    const wqe = request instanceof Wqe ? request : encodeRequest(this.#endpoint.qp, request);
    return { request: { op: 'raw', wqe, id: round }, round, opcode: this.#rawOpcode() };
  }

  /** A direct queue reads the opcode from the CQE, where every change of a key is a UMR. */
  #rawOpcode(): CompletionOpcode | undefined {
    if (this.#plan.path !== 'direct') return 'driver2';
    const { opcode } = this.#workload;
    return opcode === 'bind_mw' || opcode === 'local_inv' ? 'driver1' : opcode;
  }
}
