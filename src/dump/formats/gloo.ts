/** Gloo's ibverbs transport, which names a pair as `LID QPN PSN->LID QPN PSN`. */
import { find, type LogFormat } from '../format.js';

export const format: LogFormat = {
  program: 'Gloo',
  stems: [],
  signature: /gloo\/transport/i,
  details: (text) => ({ origin: { peer: find(/->LID:\s*([1-9]\d*)/i, text)?.replace(/^/, 'LID ') } }),
};
