/// <reference types="node" preserve="true" />
// `wqekit/fuzz`: campaigns and their findings. docs/guide/fuzzing.md and fuzzing-encoders.md describe them.
export { type FuzzResult, fuzz } from './campaign/campaign.js';
export { mergeCampaigns } from './campaign/merge.js';
export type { DeviceOptions, FuzzOptions, FuzzProgress } from './campaign/options.js';
export type { FuzzReport } from './campaign/report.js';
export { type Shard, shardFromEnvironment } from './campaign/shard.js';
export {
  type EncoderFuzzOptions,
  type EncoderFuzzResult,
  type EncoderReport,
  fuzzEncoder,
} from './encoder/campaign.js';
export type { EncoderRequest } from './encoder/cases.js';
export {
  type EncoderFinding,
  type EncoderReplay,
  explainEncoderFinding,
  parseEncoderFinding,
  replayEncoderFinding,
} from './encoder/finding.js';
export type { EncoderAnswer, EncoderFunction } from './encoder/function.js';
export { explainFinding, findingToC, findingToTest } from './findings/explain.js';
export { type FuzzFinding, parseFinding } from './findings/finding.js';
export { type Replay, replay } from './findings/replay.js';
