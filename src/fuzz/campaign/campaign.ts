// Hands the rounds of a campaign to worker processes, and collects their counts and findings.
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { InputError } from '../../base/errors.js';
import { choice, integer } from '../../base/values.js';
import { fuzzTransports } from '../cases/case.js';
import type { FuzzFinding } from '../findings/finding.js';
import { Triage } from '../findings/triage.js';
import { CampaignFolder, shardFolderName } from './folder.js';
import { type JobHost, runAssignment } from './job.js';
import { requireSameCampaign } from './merge.js';
import { type FuzzOptions, hangTimeoutOf, MAX_CASES, MAX_JOBS, milliseconds, targetOf } from './options.js';
import type { FuzzReport } from './report.js';
import { CampaignResults } from './results.js';
import { assignments, shareOf } from './rounds.js';
import type { CorpusEntry, SessionOptions } from './session.js';
import { MAX_SHARDS, WHOLE } from './shard.js';
import { type CampaignState, emptyTally } from './tally.js';
import { Stopped, Worker } from './worker.js';

export interface FuzzResult {
  readonly report: FuzzReport;
  readonly findings: readonly FuzzFinding[];
  /** Where it was saved: `out`, or the shard's folder in it. */
  readonly folder: string | undefined;
  /** Cases that earlier runs had run. */
  readonly resumedAt: number;
}

const DEFAULT_CASES = 100_000;
const SAVE_INTERVAL_MS = 1000;
/** One fault can show under many rules and opcodes. Past this many, disagreements are only counted. */
const MAX_SIGNATURES = 256;

function inheritedFrom(corpus: string | undefined): CorpusEntry[] {
  const kept = corpus === undefined ? [] : new CampaignFolder(corpus).readKept();
  if (corpus !== undefined && kept.length === 0)
    throw new InputError(`${corpus} holds no kept inputs: name a campaign's folder`);
  return kept.sort((first, second) => first.combination - second.combination);
}

function sessionOptions(options: FuzzOptions, earlier: CampaignState | undefined): SessionOptions & { port: number } {
  const {
    seed = earlier?.seed ?? 1,
    transports = earlier?.profile.transports,
    port = earlier?.port,
    gidIndex = earlier?.gidIndex,
  } = options;
  if (transports?.length === 0) throw new RangeError('transports must not be empty');
  for (const transport of transports ?? []) choice('a transport', transport, fuzzTransports);
  return {
    ...targetOf({ ...options, device: options.device ?? earlier?.profile.device, port, gidIndex }),
    seed: integer('seed', seed, 0, Number.MAX_SAFE_INTEGER),
    transports,
    inherited: inheritedFrom(options.corpus),
  };
}

function hostFor(results: CampaignResults, options: FuzzOptions, stop: () => void): JobHost {
  const { state } = results;
  const triage = new Triage(state.profile, state.seed);
  const earliest = new Map<string, number>();
  const total = shareOf(state.shard, state.cases ?? Number.POSITIVE_INFINITY);
  let nextSave = 0;
  return {
    get wantsKept() {
      return results.wantsKept;
    },
    signatureOf: ({ disagreement }, json) => triage.signatureOf(disagreement, json),
    async accept(from, { next, tally, failedCases, kept }, worker) {
      const hasEnough = (): boolean => results.findings.size >= (options.maxFindings ?? Number.POSITIVE_INFINITY);
      for (const failedCase of failedCases) {
        const known = earliest.get(failedCase.signature);
        if (hasEnough() || (known === undefined ? earliest.size >= MAX_SIGNATURES : known < failedCase.caseNumber))
          continue;
        const finding = await triage.toFinding(failedCase, worker);
        const { isNew, path } = results.addFinding(finding);
        earliest.set(failedCase.signature, Math.min(failedCase.caseNumber, earliest.get(failedCase.signature) ?? next));
        if (isNew) options.onFinding?.(finding, path);
      }
      results.addCases([[from, next]], tally, kept);
      if (Date.now() >= nextSave) {
        results.save();
        nextSave = Date.now() + SAVE_INTERVAL_MS;
      }
      const { rules, pairs, gaps, answers, ...counts } = state.tally;
      options.onProgress?.({ ...counts, total, rulesHit: Object.keys(rules).length, findings: results.findings.size });
      if (hasEnough()) stop();
    },
  };
}

/** The first failure stops the other jobs, and is thrown once they have ended. */
async function runJobs(
  results: CampaignResults,
  workers: readonly Worker[],
  options: FuzzOptions,
  stop: () => void,
): Promise<void> {
  const { shard, cases = Number.POSITIVE_INFINITY, done } = results.state;
  const waiting = assignments(shard, cases, done);
  const host = hostFor(results, options, stop);
  const work = async (worker: Worker): Promise<void> => {
    try {
      for (let next = waiting.next(); !next.done; next = waiting.next()) await runAssignment(next.value, worker, host);
    } catch (error) {
      stop();
      if (!(error instanceof Stopped)) throw error;
    }
  };
  for (const result of await Promise.allSettled(workers.map(work)))
    if (result.status === 'rejected') throw result.reason;
}

/** Runs a campaign, or goes on with the one in `out`. Cases run in child processes, so a crash is only a finding. */
export async function fuzz(options: FuzzOptions = {}): Promise<FuzzResult> {
  const { shard = WHOLE, out, seconds, signal, jobs = 1, maxFindings = 1 } = options;
  integer('shard.index', shard.index, 0, integer('shard.count', shard.count, 1, MAX_SHARDS) - 1);
  integer('maxFindings', maxFindings, 1, Number.MAX_SAFE_INTEGER);
  const limitMs = seconds === undefined ? undefined : milliseconds('seconds', seconds);
  const folder =
    out === undefined ? undefined : new CampaignFolder(shard.count === 1 ? out : join(out, shardFolderName(shard)));
  const earlier = folder?.hasState ? folder.readState() : undefined;
  const cases =
    options.cases ??
    (seconds === undefined ? (earlier?.cases ?? (earlier?.tally.cases ?? 0) + DEFAULT_CASES) : earlier?.cases);
  if (cases !== undefined) integer('cases', cases, 0, MAX_CASES);
  const session = sessionOptions(options, earlier);

  const workers = Array.from(
    { length: integer('jobs', jobs, 1, MAX_JOBS) },
    () => new Worker(session, hangTimeoutOf(options)),
  );
  const stop = (): void => {
    for (const worker of workers) worker.close();
  };
  let timer: NodeJS.Timeout | undefined;
  try {
    const { seed, port, gidIndex, inherited } = session;
    const corpus = inherited.length === 0 ? '' : createHash('sha256').update(JSON.stringify(inherited)).digest('hex');
    const profile = await (workers[0] as Worker).open();
    const state = {
      seed,
      cases,
      shard,
      port,
      gidIndex,
      corpus,
      profile,
      done: earlier?.done ?? [],
      tally: earlier?.tally ?? emptyTally(),
    };
    if (earlier && folder) requireSameCampaign(earlier, state, folder.path);
    const resumedAt = state.tally.cases;
    const results = new CampaignResults(state, folder);
    results.save();
    signal?.addEventListener('abort', stop);
    if (limitMs !== undefined) timer = setTimeout(stop, limitMs);
    if (!signal?.aborted) await runJobs(results, workers, options, stop);
    results.save();
    const findings = [...results.findings.values()].sort((first, second) => first.caseNumber - second.caseNumber);
    return { report: results.report, findings, folder: folder?.path, resumedAt };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', stop);
    stop();
  }
}
