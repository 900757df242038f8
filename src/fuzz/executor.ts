import { type Completion, softwareNic } from '../verbs/index.js';
import type { FuzzCase } from './cases/case.js';
import { pristine } from './cases/testbed.js';
import { type Disagreement, describeMemory, judgeFrames, judgeReceives, judgeSends } from './judge.js';
import { type Prediction, Predictor } from './model/predictor.js';
import type { Target } from './target/target.js';
import type { Observation, TargetPair } from './target/target-pair.js';

export interface Outcome {
  readonly prediction: Prediction;
  readonly sends: readonly Completion[];
  readonly disagreement: Disagreement | undefined;
}

const NO_FRAMES: readonly Uint8Array[] = [];

/** Predicts a case, runs it, compares the two, and leaves the device ready for the next. */
export class Executor {
  readonly predictor: Predictor;

  constructor(private readonly target: Target) {
    this.predictor = new Predictor(target.profile);
  }

  /** `prediction` must be the predictor's latest. */
  run(fuzzCase: FuzzCase, prediction: Prediction = this.predictor.predict(fuzzCase)): Outcome {
    const targetPair = this.target.pairFor(fuzzCase);
    const observation = targetPair.run(fuzzCase);
    const frames = fuzzCase.transport === 'eth' ? softwareNic.takeFrames() : NO_FRAMES;
    const memory = this.#judgeMemory(prediction);
    const disagreement = prediction.gap
      ? (this.#judgeStall(prediction, observation) ?? memory)
      : (this.#judgeCompletions(fuzzCase, prediction, observation, targetPair) ??
        memory ??
        judgeFrames(prediction.steps.length - 1, prediction.frames, frames));
    if (disagreement || !observation.finished) this.target.discard(targetPair);
    else targetPair.recover(fuzzCase, observation);
    return { prediction, sends: observation.sends, disagreement };
  }

  #judgeCompletions(
    fuzzCase: FuzzCase,
    prediction: Prediction,
    observation: Observation,
    targetPair: TargetPair,
  ): Disagreement | undefined {
    return (
      judgeSends(fuzzCase, prediction, observation) ??
      judgeReceives(prediction, observation, (key) => targetPair.relocation.key(key))
    );
  }

  /** Whatever becomes of a WQE, its queue must come to an end. */
  #judgeStall(prediction: Prediction, { finished, sends }: Observation): Disagreement | undefined {
    if (finished || sends.some(({ status }) => status !== 'success')) return undefined;
    return {
      kind: 'status',
      step: prediction.steps.length - 1,
      expected: 'some completion',
      observed: 'no completion',
    };
  }

  #judgeMemory(prediction: Prediction): Disagreement | undefined {
    const { arena } = this.target;
    const { memory } = this.predictor;
    if (arena.bytes.equals(memory.expected)) {
      if (memory.hasWrites) arena.restore();
      return undefined;
    }
    const offset = memory.firstDifference(arena.bytes);
    const disagreement =
      offset < 0
        ? undefined
        : describeMemory(prediction.steps.length - 1, offset, memory.expected, arena.bytes, pristine);
    arena.restore();
    return disagreement;
  }
}
