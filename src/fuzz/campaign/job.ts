// Drives one worker through a round, and finds the case to blame when the worker dies.
import type { CaseJson } from '../findings/case-json.js';
import type { Assignment } from './rounds.js';
import type { FailedCase, Slice } from './session.js';
import { emptyTally } from './tally.js';
import { type Worker, WorkerFailure, wasKilledFromOutside } from './worker.js';

export interface JobHost {
  readonly wantsKept: boolean;
  /** Takes the results of the cases from `from` up to `slice.next`. It may use the worker to shrink. */
  accept(from: number, slice: Slice, worker: Worker): Promise<void>;
  signatureOf(failure: WorkerFailure, json: CaseJson | undefined): string;
}

const SLICE_CASES = 4096;

function sliceOfFailure(caseNumber: number, failedCase: FailedCase): Slice {
  const tally = { ...emptyTally(), cases: 1, executed: 1, disagreements: 1, crashes: 1 };
  return { next: caseNumber + 1, tally, failedCases: [failedCase], kept: [] };
}

/** A busy or suspended machine looks like a hang, and the out-of-memory killer like a crash. */
function mayBeFromOutside({ disagreement: { kind, observed } }: WorkerFailure): boolean {
  return kind === 'hang' || wasKilledFromOutside(observed);
}

/**
 * Runs a round. Cases before `from` are run again only for the inputs that they keep.
 *
 * A worker that dies cannot say where. The round is then run again, the suspect slice one case at a time. After the
 * case that kills it, the round goes on with no kept inputs.
 */
export async function runAssignment(
  { origin: start, from, to }: Assignment,
  worker: Worker,
  host: JobHost,
): Promise<void> {
  let origin = start;
  let next = start;
  let counted = from;
  let failedOnceAt: number | undefined;
  let suspect: { readonly from: number; readonly to: number; failure: WorkerFailure | undefined } | undefined;

  const report = async (slice: Slice): Promise<void> => {
    if (next >= counted) await host.accept(next, slice, worker);
    next = slice.next;
    counted = Math.max(counted, next);
  };
  const failedCaseOf = (failure: WorkerFailure, json: CaseJson | undefined): FailedCase => ({
    caseNumber: next,
    signature: host.signatureOf(failure, json),
    disagreement: failure.disagreement,
    case: json,
  });

  while (next < to) {
    const isCareful = suspect !== undefined && next >= suspect.from && next < suspect.to;
    const stops = [to, next + (isCareful ? 1 : SLICE_CASES), counted, suspect?.from ?? 0].filter((stop) => stop > next);
    const request = { origin, from: next, to: Math.min(...stops), wantsKept: host.wantsKept && next >= counted };
    const json = isCareful ? await worker.peek(request) : undefined;
    const result = json instanceof WorkerFailure ? json : await worker.run(request);
    const generation = worker.generation;

    if (!(result instanceof WorkerFailure)) {
      // A crash that does not come back was a crash all the same, though no one case can be blamed for it.
      const unexplained = isCareful && result.next === suspect?.to ? suspect.failure : undefined;
      if (unexplained && !mayBeFromOutside(unexplained)) {
        Object.assign(result.tally, { agreed: 0, notModelled: 0, gaps: {}, executed: 1, disagreements: 1, crashes: 1 });
        result.failedCases.push(failedCaseOf(unexplained, undefined));
      }
      await report(result);
      // Shrinking may have killed the worker, and its kept inputs with it.
      if (worker.generation !== generation && next < to) next = origin;
    } else if (isCareful && mayBeFromOutside(result) && failedOnceAt !== next) {
      failedOnceAt = next;
      next = origin;
    } else if (isCareful && suspect) {
      suspect.failure = undefined;
      await report(sliceOfFailure(next, failedCaseOf(result, json instanceof WorkerFailure ? undefined : json)));
      origin = next;
    } else {
      suspect = { from: next, to: request.to, failure: result };
      next = origin;
    }
  }
}
