import type { FuzzFinding } from '../findings/finding.js';
import { type CampaignFolder, MAX_KEPT } from './folder.js';
import { type FuzzReport, reportOf } from './report.js';
import { joinRanges, type Range } from './rounds.js';
import type { CorpusEntry } from './session.js';
import { addTally, type CampaignState, type Tally } from './tally.js';

/** A campaign's results so far, in memory and in its folder if it has one. */
export class CampaignResults {
  readonly findings = new Map<string, FuzzFinding>();
  readonly #combinations = new Set<number>();

  constructor(
    readonly state: CampaignState,
    private readonly folder: CampaignFolder | undefined,
  ) {
    for (const finding of folder?.readFindings() ?? []) this.findings.set(finding.id, finding);
    for (const { combination } of folder?.readKept() ?? []) this.#combinations.add(combination);
  }

  get wantsKept(): boolean {
    return this.folder !== undefined && this.#combinations.size < MAX_KEPT;
  }

  get report(): FuzzReport {
    return reportOf(this.state, this.findings.keys());
  }

  /** Of one kind the earliest case is kept, so that the order in which jobs and shards finish does not matter. */
  addFinding(finding: FuzzFinding): { isNew: boolean; path?: string | undefined } {
    const known = this.findings.get(finding.id);
    if (known && known.caseNumber <= finding.caseNumber) return { isNew: false };
    const path = this.folder?.saveFinding(finding);
    this.findings.set(finding.id, finding);
    return { isNew: !known, path };
  }

  /** The findings of these cases must have been added first. Gives false, and adds nothing, if any was counted before. */
  addCases(ranges: readonly Range[], tally: Tally, kept: readonly CorpusEntry[]): boolean {
    const done = joinRanges([...this.state.done, ...ranges]);
    if (!done) return false;
    const fresh = kept
      .filter(({ combination }) => !this.#combinations.has(combination))
      .slice(0, MAX_KEPT - this.#combinations.size);
    if (fresh.length > 0) this.folder?.appendKept(fresh);
    for (const { combination } of fresh) this.#combinations.add(combination);
    this.state.done = done;
    addTally(this.state.tally, tally);
    return true;
  }

  save(): void {
    this.folder?.saveState(this.state, this.findings.keys());
  }
}
