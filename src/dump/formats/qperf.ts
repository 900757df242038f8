/** qperf, which has words of its own for most statuses, and prints them after the name of its test. */
import type { StatusName } from '../../format/statuses.js';
import { type LogFormat, message } from '../format.js';
import { anyOf, keyOf } from '../general/prose.js';

const WORDS: Record<string, StatusName> = {
  'Local length error': 'loc_len_err',
  'Local QP operation failure': 'loc_qp_op_err',
  'Local protection error': 'loc_prot_err',
  'WR flush failure': 'wr_flush_err',
  'Bad response': 'bad_resp_err',
  'Local access failure': 'loc_access_err',
  'Remote invalid request': 'rem_inv_req_err',
  'Remote access failure': 'rem_access_err',
  'Remote operation failure': 'rem_op_err',
  'Retries exceeded': 'retry_exc_err',
  'RNR retry exceeded': 'rnr_retry_exc_err',
  'Remote abort': 'rem_abort_err',
  'Fatal error': 'fatal_err',
  'Responder timeout': 'resp_timeout_err',
  'General error': 'general_err',
};
const BY_KEY = new Map(Object.entries(WORDS).map(([words, status]) => [keyOf(words), status]));

export const format: LogFormat = {
  program: 'qperf',
  stems: ['bw failed', 'lat failed', 'mr failed', 'swap failed', 'add failed'],
  messages: [
    {
      isDeviceNeutral: true,
      start: message`\b(?:ver_)?(?:x?rc|u[cd])_\w{2,30} failed: (?<words>${anyOf(Object.keys(WORDS)).source})`,
      read: ({ words = '' }) => ({ status: BY_KEY.get(keyOf(words)) }),
    },
  ],
};
