import type { FuzzCase } from '../cases/case.js';
import { Explorer } from '../cases/explorer.js';
import { Random } from '../cases/random.js';
import { type CaseJson, caseFromJson, caseToJson } from '../findings/case-json.js';
import { signatureOf } from '../findings/signature.js';
import type { Surprise } from '../judge.js';
import type { Prediction } from '../model/predictor.js';
import type { Profile } from '../model/profile.js';
import { Confinement } from '../target/confinement.js';
import { Target, type TargetOptions } from '../target/target.js';
import { Trial } from '../trial.js';
import { Scorer } from './scorer.js';
import type { Tally } from './tally.js';

export interface SessionOptions extends TargetOptions {
  readonly seed: number;
  readonly inherited: readonly CaseJson[];
}

export interface SliceRequest {
  /** The case at which the kept inputs were last forgotten. The session must have run everything since. */
  readonly origin: number;
  readonly from: number;
  readonly to: number;
  readonly wantsKept: boolean;
}

export interface Sighting {
  readonly caseNumber: number;
  readonly signature: string;
  readonly surprise: Surprise;
  readonly case: CaseJson | undefined;
}

export interface KeptCase extends CaseJson {
  readonly combination: number;
}

export interface Slice {
  /** The first case that was not run. */
  readonly next: number;
  readonly tally: Tally;
  readonly sightings: Sighting[];
  readonly kept: KeptCase[];
}

const SLICE_MS = 200;
/** A case that is not modelled tests little, so it is drawn again this often. */
const REDRAW_SHARE = 0.6;

/** Runs cases in this process. A crash of the device is a crash of the process, so campaigns use it through a worker. */
export class Session {
  readonly profile: Profile;
  readonly #seed: number;
  readonly #trial: Trial;
  readonly #explorer: Explorer;
  readonly #confinement: Confinement | undefined;
  readonly #random = new Random();
  readonly #scorer = new Scorer();
  readonly #reported = new Set<number>();

  constructor(options: SessionOptions) {
    const target = new Target(options);
    this.profile = target.profile;
    this.#seed = options.seed;
    this.#trial = new Trial(target);
    this.#explorer = new Explorer(options.seed, this.profile.transports, options.inherited.map(caseFromJson));
    this.#confinement = options.confined ? new Confinement(this.profile) : undefined;
  }

  /** Runs cases in order until they or a short time run out. */
  run({ origin, from, to, wantsKept }: SliceRequest): Slice {
    if (from === origin) this.#explorer.forget();
    const sightings = new Map<string, Sighting>();
    const kept: KeptCase[] = [];
    const deadline = Date.now() + SLICE_MS;
    let next = from;
    for (; next < to && (next === from || Date.now() < deadline); next++) {
      const { fuzzCase, prediction } = this.#draw(next);
      if (this.#confinement?.allows(fuzzCase) === false) {
        this.#scorer.withheld();
        continue;
      }
      const outcome = this.#trial.run(fuzzCase, prediction);
      const combination = this.#scorer.score(fuzzCase, outcome);
      const { surprise } = outcome;
      if (surprise) {
        const signature = signatureOf(surprise, prediction);
        if (!sightings.has(signature))
          sightings.set(signature, { caseNumber: next, signature, surprise, case: caseToJson(fuzzCase) });
      } else if (
        !prediction.gap &&
        this.#explorer.offer(fuzzCase, combination) &&
        wantsKept &&
        !this.#reported.has(combination)
      ) {
        this.#reported.add(combination);
        kept.push({ combination, ...caseToJson(fuzzCase) });
      }
    }
    return { next, tally: this.#scorer.take(), sightings: [...sightings.values()], kept };
  }

  /** The case that `run` would start with. */
  peek({ origin, from }: SliceRequest): CaseJson {
    if (from === origin) this.#explorer.forget();
    return caseToJson(this.#draw(from).fuzzCase);
  }

  /** Runs one given case. `withheld` means that it may not be posted to a real card. */
  probe(json: CaseJson): Surprise | 'agreed' | 'notModelled' | 'withheld' {
    const fuzzCase = caseFromJson(json);
    if (this.#confinement?.allows(fuzzCase) === false) return 'withheld';
    const { surprise, prediction } = this.#trial.run(fuzzCase);
    return surprise ?? (prediction.gap ? 'notModelled' : 'agreed');
  }

  #draw(caseNumber: number): { fuzzCase: FuzzCase; prediction: Prediction } {
    const random = this.#random;
    random.restart(this.#seed, caseNumber);
    for (;;) {
      const fuzzCase = this.#explorer.draw(random);
      const prediction = this.#trial.predictor.predict(fuzzCase);
      if (!prediction.gap || !random.chance(REDRAW_SHARE)) return { fuzzCase, prediction };
    }
  }
}
