import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { InputError } from '../../base/errors.js';
import { type FuzzFinding, parseFinding, requirePostable } from '../findings/finding.js';
import { caseSchema, checked, objectIn, profileSchema, requireFormat, text, wholeNumber } from '../findings/schemas.js';
import { appendJsonLines, readTextFile, saveJson } from './files.js';
import { reportOf } from './report.js';
import { joinRanges } from './rounds.js';
import type { CorpusEntry } from './session.js';
import type { Shard } from './shard.js';
import { type CampaignState, countNames, tableNames } from './tally.js';

/** With more the corpus adds little, and memory would grow with the campaign. */
export const MAX_KEPT = 20_000;

const HEADER = { format: 'wqekit-campaign', version: 1 } as const;
const CORPUS_HEADER = { format: 'wqekit-corpus', version: 1 } as const;
const STATE_FILE = 'campaign.json';

const stateSchema = v.object({
  seed: wholeNumber(),
  cases: v.optional(wholeNumber()),
  shard: v.object({ index: wholeNumber(), count: wholeNumber() }),
  port: wholeNumber(),
  gidIndex: v.optional(wholeNumber()),
  corpus: text,
  profile: profileSchema,
  done: v.array(v.tuple([wholeNumber(), wholeNumber()])),
  tally: v.object({
    ...v.entriesFromList(countNames, wholeNumber()),
    ...v.entriesFromList(tableNames, v.record(v.pipe(v.string(), v.regex(/^[\w -]+$/)), wholeNumber())),
  }),
});
const keptSchema = v.intersect([v.object({ combination: v.number() }), caseSchema]);

export function shardFolderName({ index, count }: Shard): string {
  return `shard-${index}-of-${count}`;
}

/** Where a campaign, or one shard of it, keeps its state, its findings, its kept inputs and its report. */
export class CampaignFolder {
  constructor(readonly path: string) {}

  get hasState(): boolean {
    return existsSync(join(this.path, STATE_FILE));
  }

  get shards(): CampaignFolder[] {
    const names = this.#list('.').filter((name) => /^shard-\d+-of-\d+$/.test(name));
    return names.map((name) => new CampaignFolder(join(this.path, name))).filter((folder) => folder.hasState);
  }

  readState(): CampaignState {
    const path = join(this.path, STATE_FILE);
    const value = objectIn(readTextFile(path), path);
    requireFormat(value, HEADER.format, HEADER.version, path);
    const state = checked(stateSchema, value, path);
    const done = joinRanges(state.done);
    if (!done) throw new InputError(`${path}: its ranges of finished cases overlap`);
    return { ...state, done };
  }

  saveState(state: CampaignState, findings: Iterable<string>): void {
    saveJson(join(this.path, STATE_FILE), { ...HEADER, ...state });
    saveJson(join(this.path, 'report.json'), reportOf(state, findings));
  }

  /** Those of `fuzz encoder` may lie beside them, and are left out. */
  readFindings(): FuzzFinding[] {
    const paths = this.#list('findings')
      .filter((name) => name.endsWith('.json') && !name.startsWith('encoder-'))
      .map((name) => join(this.path, 'findings', name));
    return paths.map((path) => parseFinding(readTextFile(path), path));
  }

  /** Gives the file's path. */
  saveFinding(finding: Pick<FuzzFinding, 'id'>): string {
    const path = join(this.path, 'findings', `${finding.id}.json`);
    saveJson(path, finding);
    return path;
  }

  readKept(): CorpusEntry[] {
    const path = this.#corpusPath;
    const kept = new Map<number, CorpusEntry>();
    for (const [position, line] of existsSync(path)
      ? readTextFile(path)
          .split(/[\r\n]+/)
          .entries()
      : []) {
      const value = wholeJsonLine(line);
      if (value === undefined) continue;
      const name = `${path}, entry ${position}`;
      if ('format' in value) requireFormat(value, CORPUS_HEADER.format, CORPUS_HEADER.version, path);
      else {
        const entry = checked(keptSchema, value, name);
        requirePostable(entry, name);
        if (kept.size < MAX_KEPT && !kept.has(entry.combination)) kept.set(entry.combination, entry);
      }
    }
    return [...kept.values()];
  }

  appendKept(kept: readonly CorpusEntry[]): void {
    appendJsonLines(this.#corpusPath, existsSync(this.#corpusPath) ? kept : [CORPUS_HEADER, ...kept]);
  }

  get #corpusPath(): string {
    return join(this.path, 'corpus.jsonl');
  }

  #list(subfolder: string): string[] {
    const path = join(this.path, subfolder);
    try {
      return existsSync(path) ? readdirSync(path).sort() : [];
    } catch (error) {
      throw new InputError(`cannot read the folder ${path}: ${(error as Error).message}`);
    }
  }
}

/** Undefined for a blank line, or one that a kill or a full disk cut short. */
function wholeJsonLine(line: string): object | undefined {
  try {
    return line.trimStart().startsWith('{') ? (JSON.parse(line) as object) : undefined;
  } catch {
    return undefined;
  }
}
