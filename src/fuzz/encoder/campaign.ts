// Feeds generated requests to somebody's encoder, and collects what it gets wrong.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { integer } from '../../base/values.js';
import { CampaignFolder } from '../campaign/folder.js';
import { MAX_CASES, milliseconds } from '../campaign/options.js';
import { wasKilledFromOutside } from '../campaign/worker.js';
import { Random } from '../cases/random.js';
import { Choices, draw, type Generate } from '../requests/choices.js';
import { Avoidance } from './avoidance.js';
import { type CaseSelection, type EncoderCase, encoderCases, runnableCases } from './cases.js';
import { type EncoderSource, Examiner, type JudgingOptions } from './examiner.js';
import type { EncoderFinding } from './finding.js';
import { findingOf, triage } from './triage.js';
import { type EncoderFault, faultId } from './verdict.js';

export interface EncoderReport {
  readonly format: 'wqekit-encoder-report';
  readonly version: 1;
  readonly seed: number;
  /** `agreed`, `skipped`, `failed` and `avoided` together. */
  readonly cases: number;
  readonly agreed: number;
  /** The encoder said that it does not support them. */
  readonly skipped: number;
  readonly failed: number;
  /** They were not sent, since they resemble many that crashed or hung the encoder. */
  readonly avoided: number;
  /** Those of the agreed that also ran on the software NIC. */
  readonly executed: number;
  readonly findings: number;
  /** There is no finding, and not every case was skipped. */
  readonly ok: boolean;
}

export interface EncoderFuzzOptions extends CaseSelection, JudgingOptions {
  /** The default is 1. */
  readonly seed?: number | undefined;
  /** The default is 100,000, or no limit when `seconds` is given. */
  readonly cases?: number | undefined;
  readonly seconds?: number | undefined;
  readonly maxFindings?: number | undefined;
  /** Findings are saved in its folder `findings`. With none, nothing is written. */
  readonly out?: string | undefined;
  /** Ends the campaign early. It still returns its report. */
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((report: EncoderReport) => void) | undefined;
  /** Called for each finding, after it is saved at `path`. */
  readonly onFinding?: ((finding: EncoderFinding, path: string | undefined) => void) | undefined;
}

export interface EncoderFuzzResult {
  readonly report: EncoderReport;
  readonly findings: readonly EncoderFinding[];
}

interface NumberedCase extends EncoderCase {
  readonly caseNumber: number;
}

export const DEFAULT_CASES = 100_000;
/** So many descriptions fit in a pipe, and the encoder can work on them while the next are drawn. */
const LARGEST_BATCH = 256;
/** One fault can show in many fields. Past this many findings, faults are only counted. */
const MAX_FINDINGS = 256;
/** An encoder that has hung on so many requests, or failed so many in any way, and answered none, will answer none. */
const MAX_SILENCES = 2;
const MAX_FAILED_STARTS = 16;

class EncoderCampaign {
  readonly findings = new Map<string, EncoderFinding>();
  readonly #counts = { agreed: 0, executed: 0, skipped: 0, failed: 0, avoided: 0 };
  readonly #generators: readonly Generate<EncoderCase>[];
  readonly #avoidance = new Avoidance();
  readonly #seed: number;
  readonly #maxFindings: number;
  readonly #deadline: number;
  #hangs = 0;

  constructor(
    private readonly examiner: Examiner,
    private readonly options: EncoderFuzzOptions,
  ) {
    const { seed = 1, maxFindings = MAX_CASES, seconds, run } = options;
    this.#seed = integer('seed', seed, 0, Number.MAX_SAFE_INTEGER);
    this.#maxFindings = integer('maxFindings', maxFindings, 1, Number.MAX_SAFE_INTEGER);
    this.#deadline = seconds === undefined ? Infinity : Date.now() + milliseconds('seconds', seconds);
    const anywhere = encoderCases(options);
    // No memory is as large as the edge cases, so every second request still goes without being run.
    this.#generators = run ? [runnableCases(options), anywhere] : [anywhere];
  }

  get report(): EncoderReport {
    const { executed, skipped, failed, avoided } = this.#counts;
    const agreed = this.#counts.agreed + executed;
    const findings = this.findings.size;
    const head = { format: 'wqekit-encoder-report', version: 1, seed: this.#seed } as const;
    const cases = agreed + skipped + failed + avoided;
    return { ...head, cases, agreed, skipped, failed, avoided, executed, findings, ok: findings === 0 && agreed > 0 };
  }

  async run(total: number): Promise<void> {
    let drawn = 0;
    // The first batch is one request, at which an encoder that does not flush its output shows.
    const drawBatch = (): NumberedCase[] =>
      Array.from({ length: Math.min(drawn + 1, LARGEST_BATCH, total - drawn) }, () => this.#draw(drawn++));
    for (let batch = drawBatch(); batch.length > 0 && !this.#isOver; ) {
      const judged = this.#runBatch(batch);
      batch = drawBatch();
      await judged;
      this.options.onProgress?.(this.report);
      // A function that answers at once would otherwise keep signals and timers waiting.
      await nextTurn();
    }
  }

  get #isOver(): boolean {
    const hasHadItsChance = this.#hangs >= MAX_SILENCES || this.#counts.failed >= MAX_FAILED_STARTS;
    const isSilent = hasHadItsChance && !this.examiner.hasAnswered;
    return (
      isSilent ||
      this.findings.size >= this.#maxFindings ||
      Date.now() >= this.#deadline ||
      !!this.options.signal?.aborted
    );
  }

  #generatorOf(caseNumber: number): Generate<EncoderCase> {
    return this.#generators[caseNumber % this.#generators.length] as Generate<EncoderCase>;
  }

  #draw(caseNumber: number): NumberedCase {
    const { request, expected, isRunnable } = this.#generatorOf(caseNumber)(
      new Choices(new Random(this.#seed, caseNumber)),
    );
    return { request, expected, isRunnable, caseNumber };
  }

  #isAvoided({ request }: NumberedCase): boolean {
    const isAvoided = this.#avoidance.avoids(request);
    if (isAvoided) this.#counts.avoided++;
    return isAvoided;
  }

  async #runBatch(batch: readonly NumberedCase[]): Promise<void> {
    for (let rest = batch; !this.#isOver; ) {
      rest = rest.filter((each) => !this.#isAvoided(each));
      if (rest.length === 0) return;
      const answers = await this.examiner.ask(rest, this.#hangs > 0);
      let { failure } = answers;
      let done = 0;
      for (const line of answers.lines) {
        const each = rest[done++] as NumberedCase;
        const judged = this.examiner.judge(each, line);
        const verdict = judged instanceof Promise ? await judged : judged;
        if (typeof verdict === 'string') this.#counts[verdict]++;
        else await this.#record(verdict, each);
        if (typeof verdict === 'string' || (verdict.kind !== 'rubbish' && !this.#isOver)) continue;
        failure = undefined;
        break;
      }
      rest = rest.slice(done);
      if (failure) rest = await this.#findCulprit(rest, failure);
    }
  }

  /** An encoder may die with earlier answers unsent, so the unanswered are asked one by one. Gives those left over. */
  async #findCulprit(suspects: readonly NumberedCase[], failure: EncoderFault): Promise<readonly NumberedCase[]> {
    const first = suspects[0] as NumberedCase;
    for (const [position, each] of suspects.entries()) {
      const isSettled = suspects.length === 1 && !wasKilledFromOutside(failure.cause);
      const verdict = isSettled ? failure : await this.examiner.examine(each, failure.kind === 'hang');
      if (typeof verdict === 'string') this.#counts[verdict]++;
      else await this.#record(verdict, each);
      if (this.#isOver || (typeof verdict !== 'string' && verdict.kind === failure.kind))
        return suspects.slice(position + 1);
    }
    // A hang that does not come back was a busy machine, and a kill somebody else's doing. A crash was a crash.
    if (failure.kind !== 'hang' && !wasKilledFromOutside(failure.cause))
      this.#add(findingOf(failure, { seed: this.#seed, caseNumber: first.caseNumber }, false));
    return [];
  }

  async #record(fault: EncoderFault, { request, caseNumber }: NumberedCase): Promise<void> {
    if (!this.findings.has(faultId(fault)) && this.findings.size < MAX_FINDINGS) {
      const generate = this.#generatorOf(caseNumber);
      const first = draw(generate, new Random(this.#seed, caseNumber));
      const finding = await triage(this.examiner, generate, first, fault, { seed: this.#seed, caseNumber });
      if (!finding) return void this.#counts.agreed++;
      this.#add(finding);
    }
    this.#counts.failed++;
    if (fault.kind === 'hang') this.#hangs++;
    if (this.examiner.encoder.isCostly(fault.kind)) this.#avoidance.note(fault, request);
  }

  #add(finding: EncoderFinding): void {
    if (this.findings.has(finding.id)) return;
    const { out, onFinding } = this.options;
    const path = out === undefined ? undefined : new CampaignFolder(out).saveFinding(finding);
    this.findings.set(finding.id, finding);
    onFinding?.(finding, path);
  }
}

/** Fuzzes an encoder: a function, or a program and its arguments. Without `run` it needs nothing native. */
export async function fuzzEncoder(
  encoder: EncoderSource,
  options: EncoderFuzzOptions = {},
): Promise<EncoderFuzzResult> {
  const total = integer(
    'cases',
    options.cases ?? (options.seconds === undefined ? DEFAULT_CASES : MAX_CASES),
    0,
    MAX_CASES,
  );
  const examiner = new Examiner(encoder, options);
  try {
    const campaign = new EncoderCampaign(examiner, options);
    await campaign.run(total);
    return { report: campaign.report, findings: [...campaign.findings.values()] };
  } finally {
    await examiner.close();
  }
}
