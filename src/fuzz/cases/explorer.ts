import { Opcode } from '../../wqe/format/opcodes.js';
import {
  blocksOf,
  type FuzzCase,
  type FuzzTransport,
  hasConnectedPeer,
  MAX_STEPS,
  MAX_WQE_BLOCKS,
  opcodeOf,
  receiveKinds,
  type Step,
  takesReceive,
  withStep,
} from './case.js';
import { Fields } from './fields.js';
import { mutate } from './mutations.js';
import { isOrdinary } from './ordinary.js';
import { type Random, weighted } from './random.js';
import { Keys } from './scene.js';
import { invalidation, keyChange, memcpy, type Pair, pairs, rawStep, seedStep, useOf, useOfCopy } from './seeds.js';
import { Slate } from './slate.js';

const KEPT_SHARE = 0.3;
const SEQUENCE_SHARE = 0.15;
const MUTATION_COUNTS = weighted([
  [1, 0],
  [14, 1],
  [4, 2],
  [1, 4],
]);

/** Draws cases: fresh ones from the seeds, and variations of those that reached something new. */
export class Explorer {
  readonly #pairs: readonly Pair[];
  readonly #pairsOn = new Map<FuzzTransport, Pair[]>();
  readonly #inherited: readonly FuzzCase[];
  readonly #slate = new Slate();
  readonly #reached = new Set<number>();
  #kept: FuzzCase[] = [];

  /** `inherited` are the kept cases of an earlier campaign. */
  constructor(transports: readonly FuzzTransport[], inherited: readonly FuzzCase[] = []) {
    this.#pairs = pairs.filter(({ transport }) => transports.includes(transport));
    for (const transport of transports)
      this.#pairsOn.set(
        transport,
        pairs.filter((pair) => pair.transport === transport),
      );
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
    const pair = random.pick(this.#pairs);
    const { transport } = pair;
    const steps = this.#opening(pair, random);
    while (steps.length < MAX_STEPS && random.chance(steps.length > 1 ? 2 * SEQUENCE_SHARE : SEQUENCE_SHARE)) {
      steps.splice(random.below(2) * steps.length, 0, this.#companion(transport, random));
    }
    const blocksToRingEnd = random.chance(0.03) ? this.#ringPlace(steps, random) : 0;
    return { transport, steps, receive: random.chance(0.9) ? 'whole' : 'split', peer: 'ready', blocksToRingEnd };
  }

  /** What a local operation did shows only when something uses it. */
  #opening(pair: Pair, random: Random): Step[] {
    const { opcode, transport } = pair;
    if (opcode === 'UMR' && transport !== 'eth' && random.chance(0.6)) return this.#keySequence(transport, random);
    if (opcode === 'SEND_INVAL' && random.chance(0.2))
      return [seedStep(pair, random), rawStep(useOf(Keys.peerWindow, transport, random))];
    if (opcode !== 'MMO' || random.chance(0.85)) return [seedStep(pair, random)];
    const copy = memcpy(transport, random);
    return [copy, useOfCopy(copy, transport, random)].map(rawStep);
  }

  /** A key is changed and used, and perhaps invalidated and used again. */
  #keySequence(transport: FuzzTransport, random: Random): Step[] {
    const { umr, key } = keyChange(transport, random);
    const invalidated = random.chance(0.25) ? [invalidation(transport, key.key, random)] : [];
    return [umr, ...invalidated, useOf(key, transport, random)].map(rawStep);
  }

  #anyStep(transport: FuzzTransport, random: Random): Step {
    return seedStep(random.pick(this.#pairsOn.get(transport) as Pair[]), random);
  }

  #companion(transport: FuzzTransport, random: Random): Step {
    const step = this.#anyStep(transport, random);
    return isOrdinary(this.#slate.load(step.bytes).walk(transport)) ? { bytes: step.bytes, via: 'ordinary' } : step;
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
    const bytes = mutate(step.bytes, transport, random, () => this.#anyStep(transport, random).bytes);
    return withStep(fuzzCase, position, { bytes, via: step.via === 'ring' ? 'ring' : 'raw' });
  }

  /** Changes what surrounds a WQE, where that can matter. */
  #changeSetting(fuzzCase: FuzzCase, position: number, random: Random): FuzzCase | undefined {
    const { transport, steps } = fuzzCase;
    const step = steps[position] as Step;
    const choice = random.below(10);
    if (choice === 0) {
      this.#slate.load(step.bytes).set(Fields.index, 0, random.pick([0, 0, 0, 1, -1]));
      return withStep(fuzzCase, position, { bytes: this.#slate.copy(), via: 'ring' });
    }
    if (choice === 1) return { ...fuzzCase, blocksToRingEnd: this.#ringPlace(steps, random) };
    if (transport === 'eth' || opcodeOf(step) === Opcode.NOP || opcodeOf(step) === Opcode.UMR) return undefined;
    if (choice > 3) return takesReceive(step) ? { ...fuzzCase, receive: random.pick(receiveKinds) } : undefined;
    return hasConnectedPeer(transport) ? { ...fuzzCase, peer: choice === 2 ? 'down' : 'noRights' } : undefined;
  }
}
