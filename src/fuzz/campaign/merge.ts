import { resolve } from 'node:path';
import { InputError } from '../../base/errors.js';
import { CampaignFolder } from './folder.js';
import type { FuzzReport } from './report.js';
import { CampaignResults } from './results.js';
import { joinRanges } from './rounds.js';
import { WHOLE } from './shard.js';
import { type CampaignState, emptyTally } from './tally.js';

function traitsOf({ seed, corpus, profile }: CampaignState): Record<string, unknown> {
  const { simulated, confined, firmware, partId, linkLayer, mtu, transports } = profile;
  return {
    seed,
    corpus,
    simulated,
    'real-card': confined,
    firmware,
    'part id': partId,
    'link layer': linkLayer,
    mtu,
    transports,
  };
}

/** Counts add up only over the same cases on the same kind of device. Its name may differ from host to host. */
export function requireSameCampaign(saved: CampaignState, other: CampaignState, path: string): void {
  const wanted = traitsOf(other);
  for (const [name, value] of Object.entries(traitsOf(saved))) {
    const [has, needs] = [value, wanted[name]].map((trait) => JSON.stringify(trait));
    if (has !== needs) throw new InputError(`${path} holds another campaign: its ${name} is ${has}, not ${needs}`);
  }
}

function partsIn(path: string): CampaignFolder[] {
  const folder = new CampaignFolder(path);
  const { shards } = folder;
  if (shards.length > 0) return shards;
  if (folder.hasState) return [folder];
  throw new InputError(`${path} holds no campaign and no shard of one`);
}

/**
 * Joins the shards of one campaign into `out`, which can be resumed like any campaign: it then runs what no shard did.
 * Each of `folders` is a shard's own, or one that holds shards.
 */
export function mergeCampaigns(folders: readonly string[], out: string): FuzzReport {
  const parts = [...new Map(folders.flatMap(partsIn).map((folder) => [resolve(folder.path), folder])).values()].map(
    (folder) => ({
      folder,
      state: folder.readState(),
    }),
  );
  const first = parts[0]?.state;
  if (!first) throw new InputError('name at least one folder to merge');
  for (const { folder, state } of parts) requireSameCampaign(state, first, folder.path);
  const done = joinRanges(parts.flatMap(({ state }) => state.done));
  if (!done) throw new InputError('some cases were run in more than one of these folders, and would be counted twice');

  const target = new CampaignFolder(out);
  if (target.hasState) {
    const saved = target.readState();
    requireSameCampaign(saved, first, out);
    const isCovered = saved.done.every(([from, to]) => done.some((range) => range[0] <= from && to <= range[1]));
    if (!isCovered) throw new InputError(`${out} has run cases that these folders lack: merge into a new folder`);
  }
  const contents = parts.map(({ folder, state }) => ({
    state,
    findings: folder.readFindings(),
    kept: folder.readKept(),
  }));
  const results = new CampaignResults({ ...first, shard: WHOLE, done: [], tally: emptyTally() }, target);
  for (const { state, findings, kept } of contents) {
    for (const finding of findings) results.addFinding(finding);
    results.addCases(state.done, state.tally, kept);
  }
  results.save();
  return results.report;
}
