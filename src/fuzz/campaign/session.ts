import type { FuzzCase } from '../cases/case.js';
import { CaseGenerator } from '../cases/generator.js';
import { Random } from '../cases/random.js';
import { Executor } from '../executor.js';
import { type CaseJson, caseFromJson, caseToJson } from '../findings/case-json.js';
import { signatureOf } from '../findings/signature.js';
import type { Disagreement } from '../judge.js';
import type { Prediction } from '../model/predictor.js';
import type { Profile } from '../model/profile.js';
import { Confinement } from '../target/confinement.js';
import { Target, type TargetOptions } from '../target/target.js';
import { CoverageCounter } from './coverage.js';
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

export interface FailedCase {
  readonly caseNumber: number;
  readonly signature: string;
  readonly disagreement: Disagreement;
  readonly case: CaseJson | undefined;
}

export interface CorpusEntry extends CaseJson {
  readonly combination: number;
}

export interface Slice {
  /** The first case that was not run. */
  readonly next: number;
  readonly tally: Tally;
  readonly failedCases: FailedCase[];
  readonly kept: CorpusEntry[];
}

const SLICE_MS = 200;
/** A case that is not modelled tests little, so it is drawn again this often. */
const REDRAW_SHARE = 0.6;

/** Runs cases in this process. A crash of the device is a crash of the process, so campaigns use it through a worker. */
export class Session {
  readonly profile: Profile;
  readonly #seed: number;
  readonly #executor: Executor;
  readonly #generator: CaseGenerator;
  readonly #confinement: Confinement | undefined;
  readonly #random = new Random();
  readonly #coverage = new CoverageCounter();
  readonly #reported = new Set<number>();

  constructor(options: SessionOptions) {
    const target = new Target(options);
    this.profile = target.profile;
    this.#seed = options.seed;
    this.#executor = new Executor(target);
    this.#generator = new CaseGenerator(options.seed, this.profile.transports, options.inherited.map(caseFromJson));
    this.#confinement = options.confined ? new Confinement(this.profile) : undefined;
  }

  /** Runs cases in order until they or a short time run out. */
  run({ origin, from, to, wantsKept }: SliceRequest): Slice {
    if (from === origin) this.#generator.forget();
    const failedCases = new Map<string, FailedCase>();
    const kept: CorpusEntry[] = [];
    const deadline = Date.now() + SLICE_MS;
    let next = from;
    for (; next < to && (next === from || Date.now() < deadline); next++) {
      const { fuzzCase, prediction } = this.#draw(next);
      if (this.#confinement?.allows(fuzzCase) === false) {
        this.#coverage.skipped();
        continue;
      }
      const outcome = this.#executor.run(fuzzCase, prediction);
      const combination = this.#coverage.count(fuzzCase, outcome);
      const { disagreement } = outcome;
      if (disagreement) {
        const signature = signatureOf(disagreement, prediction);
        if (!failedCases.has(signature))
          failedCases.set(signature, { caseNumber: next, signature, disagreement, case: caseToJson(fuzzCase) });
      } else if (
        !prediction.gap &&
        this.#generator.offer(fuzzCase, combination) &&
        wantsKept &&
        !this.#reported.has(combination)
      ) {
        this.#reported.add(combination);
        kept.push({ combination, ...caseToJson(fuzzCase) });
      }
    }
    return { next, tally: this.#coverage.take(), failedCases: [...failedCases.values()], kept };
  }

  /** The case that `run` would start with. */
  peek({ origin, from }: SliceRequest): CaseJson {
    if (from === origin) this.#generator.forget();
    return caseToJson(this.#draw(from).fuzzCase);
  }

  /** Runs one given case, which must do what `intended` would. `skipped` means that it may not be posted to a real card. */
  probe(json: CaseJson, intended = json): Disagreement | 'agreed' | 'notModelled' | 'skipped' {
    const fuzzCase = caseFromJson(json);
    if (this.#confinement?.allows(fuzzCase) === false) return 'skipped';
    const { disagreement, prediction } = this.#executor.run(
      fuzzCase,
      this.#executor.predictor.predict(caseFromJson(intended)),
    );
    return disagreement ?? (prediction.gap ? 'notModelled' : 'agreed');
  }

  #draw(caseNumber: number): { fuzzCase: FuzzCase; prediction: Prediction } {
    const random = this.#random;
    random.restart(this.#seed, caseNumber);
    for (;;) {
      const fuzzCase = this.#generator.draw(random);
      const prediction = this.#executor.predictor.predict(fuzzCase);
      if (!prediction.gap || !random.chance(REDRAW_SHARE)) return { fuzzCase, prediction };
    }
  }
}
