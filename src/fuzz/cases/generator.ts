import { Opcode } from '../../format/opcodes.js';
import { MAX_WQE_BLOCKS } from '../../sandbox/records/queue.js';
import {
  blocksOf,
  type FuzzCase,
  type FuzzTransport,
  fuzzTransports,
  hasConnectedPeer,
  MAX_STEPS,
  opcodeOf,
  receiveKinds,
  type Step,
  takesReceive,
  withStep,
} from './case.js';
import { Fields } from './fields.js';
import { mutate } from './mutations.js';
import { type Random, weighted } from './random.js';
import { SeedPool } from './seed-pool.js';
import { pairs } from './seeds.js';
import { StagedWqe } from './staged-wqe.js';

const KEPT_SHARE = 0.2;
const SEQUENCE_SHARE = 0.1;
const MUTATION_COUNTS = weighted([
  [2, 0],
  [16, 1],
  [3, 2],
  [1, 4],
]);

function pairsOn(transports: readonly FuzzTransport[]): number[] {
  return pairs.flatMap(({ transport }, position) => (transports.includes(transport) ? [position] : []));
}

/** Draws cases: fresh ones from the seeds, and variations of those that reached something new. */
export class CaseGenerator {
  /** Positions in `pairs`. */
  readonly #pairs: readonly number[];
  readonly #pairsOn: readonly number[][];
  readonly #pool: SeedPool;
  readonly #inherited: readonly FuzzCase[];
  readonly #staged = new StagedWqe();
  readonly #reached = new Set<number>();
  #kept: FuzzCase[] = [];

  /** `inherited` are the kept cases of an earlier campaign. */
  constructor(seed: number, transports: readonly FuzzTransport[], inherited: readonly FuzzCase[] = []) {
    this.#pool = new SeedPool(seed);
    this.#pairs = pairsOn(transports);
    this.#pairsOn = fuzzTransports.map((transport) => pairsOn([transport]));
    this.#inherited = inherited.filter(({ transport }) => transports.includes(transport));
  }

  forget(): void {
    this.#reached.clear();
    this.#kept = [];
  }

  /** Keeps a case if it is the first with its combination of rules, layout and outcome. */
  offer(fuzzCase: FuzzCase, combination: number): boolean {
    if (this.#reached.has(combination)) return false;
    this.#reached.add(combination);
    this.#kept.push(fuzzCase);
    return true;
  }

  draw(random: Random): FuzzCase {
    const kept = this.#inherited.length > 0 && random.chance(0.5) ? this.#inherited : this.#kept;
    const isVariation = kept.length > 0 && random.chance(KEPT_SHARE);
    let fuzzCase = isVariation ? random.pick(kept) : this.#fresh(random);
    for (let left = isVariation ? 1 : random.pick(MUTATION_COUNTS); left > 0; left--)
      fuzzCase = this.#mutate(fuzzCase, random);
    return fuzzCase;
  }

  #fresh(random: Random): FuzzCase {
    let { transport, steps } = this.#pool.take(random.pick(this.#pairs), random);
    while (steps.length < MAX_STEPS && random.chance(steps.length > 1 ? 2 * SEQUENCE_SHARE : SEQUENCE_SHARE)) {
      const companion = this.#companion(transport, random);
      steps = random.chance(0.5) ? [companion, ...steps] : [...steps, companion];
    }
    const blocksToRingEnd = random.chance(0.03) ? this.#ringPlace(steps, random) : 0;
    return { transport, steps, receive: random.chance(0.95) ? 'whole' : 'split', peer: 'ready', blocksToRingEnd };
  }

  #companion(transport: FuzzTransport, random: Random): Step {
    return this.#pool.take(random.pick(this.#pairsOn[fuzzTransports.indexOf(transport)] as number[]), random).companion;
  }

  #ringPlace(steps: readonly Step[], random: Random): number {
    const blocks = steps.reduce((sum, step) => sum + blocksOf(step), 0);
    return random.between(1, Math.min(Math.max(blocks - 1, 1), MAX_WQE_BLOCKS));
  }

  #mutate(fuzzCase: FuzzCase, random: Random): FuzzCase {
    const { transport, steps } = fuzzCase;
    const position = random.below(steps.length);
    const step = steps[position] as Step;
    if (random.chance(0.12)) {
      const changed = this.#changeSetting(fuzzCase, position, random);
      if (changed) return changed;
    }
    const bytes = mutate(step.bytes, transport, random, () => this.#companion(transport, random).bytes);
    return withStep(fuzzCase, position, { bytes, via: step.via === 'ring' ? 'ring' : 'raw' });
  }

  /** Changes what surrounds a WQE, where that can matter. */
  #changeSetting(fuzzCase: FuzzCase, position: number, random: Random): FuzzCase | undefined {
    // Spreading would give cases several hidden classes, and slow down all that reads them.
    const { transport, steps, receive, peer, blocksToRingEnd } = fuzzCase;
    const step = steps[position] as Step;
    const choice = random.below(10);
    if (choice === 0) {
      this.#staged.load(step.bytes).set(Fields.index, 0, random.pick([0, 0, 0, 1, -1]));
      return withStep(fuzzCase, position, { bytes: this.#staged.copy(), via: 'ring' });
    }
    if (choice === 1) return { transport, steps, receive, peer, blocksToRingEnd: this.#ringPlace(steps, random) };
    if (transport === 'eth' || opcodeOf(step) === Opcode.NOP || opcodeOf(step) === Opcode.UMR) return undefined;
    if (choice > 3)
      return takesReceive(step)
        ? { transport, steps, receive: random.pick(receiveKinds), peer, blocksToRingEnd }
        : undefined;
    return hasConnectedPeer(transport)
      ? { transport, steps, receive, peer: choice === 2 ? 'down' : 'noRights', blocksToRingEnd }
      : undefined;
  }
}
