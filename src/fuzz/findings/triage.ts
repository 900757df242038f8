import type { FailedCase } from '../campaign/session.js';
import type { Worker } from '../campaign/worker.js';
import type { FuzzCase } from '../cases/case.js';
import type { Disagreement } from '../judge.js';
import { Predictor } from '../model/predictor.js';
import type { Profile } from '../model/profile.js';
import { type CaseJson, caseFromJson, caseToJson } from './case-json.js';
import { FINDING_HEADER, type FuzzFinding, idOf } from './finding.js';
import { printable } from './schemas.js';
import { shrink } from './shrink.js';
import { rulesAt, signatureOf } from './signature.js';

/** Each step that keeps a hang costs a whole timeout, and each that keeps a crash a new process. */
const SHRINK_LIMITS: Partial<Record<Disagreement['kind'], number>> = { hang: 6, crash: 24 };
const SHRINK_LIMIT = 200;
const MAX_DETAIL = 2000;

export function isSameDisagreement(first: Disagreement, second: Disagreement | string): second is Disagreement {
  return (
    typeof second !== 'string' &&
    first.kind === second.kind &&
    first.expected === second.expected &&
    first.observed === second.observed
  );
}

/** Turns what a campaign sees into findings. */
export class Triage {
  readonly #predictor: Predictor;

  constructor(
    private readonly profile: Profile,
    private readonly seed: number,
  ) {
    this.#predictor = new Predictor(profile);
  }

  /** A crash says nothing of its WQE, so the case is predicted here. */
  signatureOf(disagreement: Disagreement, json: CaseJson | undefined): string {
    return json
      ? signatureOf(disagreement, this.#predictor.predict(caseFromJson(json)))
      : `${disagreement.kind}/${disagreement.observed}`;
  }

  async toFinding(failedCase: FailedCase, worker: Worker): Promise<FuzzFinding> {
    let { disagreement } = failedCase;
    let allowed: number[] | undefined;
    const stillFails = async (candidate: FuzzCase): Promise<boolean> => {
      // A shorter WQE that breaks further rules is no easier to understand.
      const rules = this.#predictor.predict(candidate).steps.flatMap((step) => step.rules);
      if (rules.some((rule) => allowed?.includes(rule) === false)) return false;
      const result = await worker.probe(caseToJson(candidate));
      if (!isSameDisagreement(disagreement, result)) return false;
      [disagreement, allowed] = [result, rules];
      return true;
    };
    let fuzzCase = failedCase.case && caseFromJson(failedCase.case);
    const reproduced = fuzzCase !== undefined && (await stillFails(fuzzCase));
    if (fuzzCase && reproduced)
      fuzzCase = await shrink(fuzzCase, stillFails, SHRINK_LIMITS[disagreement.kind] ?? SHRINK_LIMIT);

    const json = fuzzCase && caseToJson(fuzzCase);
    return {
      ...FINDING_HEADER,
      id: idOf(disagreement.kind, this.signatureOf(disagreement, json)),
      ...disagreement,
      ...(disagreement.detail && { detail: printable(disagreement.detail).slice(-MAX_DETAIL) }),
      rules: fuzzCase ? rulesAt(disagreement, this.#predictor.predict(fuzzCase)) : [],
      seed: this.seed,
      caseNumber: failedCase.caseNumber,
      reproduced,
      profile: this.profile,
      ...(json && { case: json }),
    };
  }
}
