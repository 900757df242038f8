import type { FuzzTransport, Step } from './case.js';
import { isOrdinary } from './ordinary.js';
import { Random } from './random.js';
import {
  invalidation,
  keyChange,
  memcpy,
  type Pair,
  pairs,
  rawStep,
  readThenWrite,
  seedStep,
  useOf,
  useOfCopy,
} from './seeds.js';
import { walked } from './staged-wqe.js';
import { Keys } from './testbed.js';

/** Valid WQEs that a case can start from. */
export interface SeedCase {
  readonly transport: FuzzTransport;
  readonly steps: readonly Step[];
  /** The first WQE, as an ordinary request if libmlx5 has one of its shape. */
  readonly companion: Step;
}

const SLOTS_PER_PAIR = 32;
const FRESH_SHARE = 0.04;

/** A key is changed and used, perhaps after it has been invalidated again. */
function keySequence(transport: FuzzTransport, random: Random): Step[] {
  const { umr, key } = keyChange(transport, random);
  const invalidated = random.chance(0.25) ? [invalidation(transport, key.key, random)] : [];
  return [umr, ...invalidated, useOf(key, transport, random)].map(rawStep);
}

/** What a local operation or an invalidation did shows only when something uses it. */
function stepsFor(pair: Pair, random: Random): Step[] {
  const { opcode, transport } = pair;
  if (opcode === 'UMR' && transport !== 'eth' && random.chance(0.6)) return keySequence(transport, random);
  if (opcode === 'SEND_INVAL' && random.chance(0.2))
    return [seedStep(pair, random), rawStep(useOf(Keys.peerWindow, transport, random))];
  if (opcode === 'RDMA_READ' && random.chance(0.3)) return readThenWrite(transport, random).map(rawStep);
  if (opcode !== 'MMO' || random.chance(0.85)) return [seedStep(pair, random)];
  const copy = memcpy(transport, random);
  return [copy, useOfCopy(copy, transport, random)].map(rawStep);
}

/** Building valid WQEs costs as much as running them, so most cases take theirs from a pool that the seed decides. */
export class SeedPool {
  readonly #slots: (SeedCase | undefined)[] = Array(pairs.length * SLOTS_PER_PAIR).fill(undefined);

  constructor(private readonly seed: number) {}

  /** `pair` is a position in `pairs`. */
  take(pair: number, random: Random): SeedCase {
    if (random.chance(FRESH_SHARE)) return this.#build(pair, random);
    const slot = pair * SLOTS_PER_PAIR + random.below(SLOTS_PER_PAIR);
    // No case has a negative number. The copies keep the pool from holding on to slabs.
    this.#slots[slot] ??= this.#build(pair, new Random(this.seed, -1 - slot), (bytes) => bytes.slice());
    return this.#slots[slot];
  }

  #build(position: number, random: Random, keep = (bytes: Uint8Array): Uint8Array => bytes): SeedCase {
    const pair = pairs[position] as Pair;
    const steps = stepsFor(pair, random).map(({ bytes, via }) => ({ bytes: keep(bytes), via }));
    const { bytes } = steps[0] as Step;
    const via = isOrdinary(walked(bytes, pair.transport)) ? 'ordinary' : 'raw';
    return { transport: pair.transport, steps, companion: { bytes, via } };
  }
}
